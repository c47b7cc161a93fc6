# find_package(Bulkhead) gives the targets Bulkhead::sdk and Bulkhead::bulkhead, and the functions
# of BulkheadFunctions.cmake.

if(NOT TARGET Bulkhead::sdk)
  get_filename_component(_bulkhead_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
  get_filename_component(_bulkhead_prefix "${_bulkhead_prefix}/../../.." ABSOLUTE)
  add_library(Bulkhead::sdk INTERFACE IMPORTED)
  set_target_properties(Bulkhead::sdk PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${_bulkhead_prefix}/include")
  add_executable(Bulkhead::bulkhead IMPORTED)
  set_target_properties(Bulkhead::bulkhead PROPERTIES
    IMPORTED_LOCATION "${_bulkhead_prefix}/bin/bulkhead")
  unset(_bulkhead_prefix)
endif()

include("${CMAKE_CURRENT_LIST_DIR}/BulkheadFunctions.cmake")
