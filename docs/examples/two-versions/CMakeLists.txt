cmake_minimum_required(VERSION 3.22)
project(two_versions LANGUAGES CXX)

find_package(Bulkhead REQUIRED)

# Two builds of libunits.so.1 that disagree on a struct's layout, and a plugin for each.
foreach(release 1 2)
  add_library(units${release} SHARED units.cpp)
  target_compile_definitions(units${release} PUBLIC UNITS_RELEASE=${release})
  set_target_properties(units${release} PROPERTIES
    OUTPUT_NAME units SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY release${release})

  bulkhead_add_plugin(measure${release} measure.cpp)
  target_link_libraries(measure${release} PRIVATE units${release})
endforeach()
