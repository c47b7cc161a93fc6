# bulkhead_add_plugin(NAME SOURCE...)
#
# Builds libNAME.so. Its symbols are hidden, so that two plugins of one topology may each have a
# class of the same C++ name. With no build type and no -O flag, it is optimised and has debug
# information.
function(bulkhead_add_plugin name)
  add_library(${name} SHARED ${ARGN})
  # Not target_link_libraries, which would tie the caller to one of that command's two forms.
  set_target_properties(${name} PROPERTIES
    LINK_LIBRARIES Bulkhead::sdk
    C_VISIBILITY_PRESET hidden
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)
  if(CMAKE_CXX_COMPILER_LOADED)
    target_compile_features(${name} PRIVATE cxx_std_17)
  endif()
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES
     AND NOT "${CMAKE_C_FLAGS} ${CMAKE_CXX_FLAGS}" MATCHES "-O")
    target_compile_options(${name} BEFORE PRIVATE -O2 -g)
  endif()
  set_property(GLOBAL APPEND PROPERTY BULKHEAD_PLUGINS ${name})
endfunction()

# bulkhead_add_bundle(NAME [TOPOLOGY file] [OUTPUT file.zip] [SET key=value...] [DEPENDS target...])
#
# Packs TOPOLOGY (default topology.yaml) to OUTPUT (default NAME.zip in the build folder) as part of
# the build, after every plugin that has been added so far, and again whenever an input changes.
# Under `bundle`, the topology can write the build folder as ${build}.
function(bulkhead_add_bundle name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TOPOLOGY;OUTPUT" "SET;DEPENDS")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "bulkhead_add_bundle: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  if(NOT arg_TOPOLOGY)
    set(arg_TOPOLOGY topology.yaml)
  endif()
  if(NOT arg_OUTPUT)
    set(arg_OUTPUT ${name}.zip)
  endif()
  get_filename_component(topology "${arg_TOPOLOGY}" ABSOLUTE)
  get_filename_component(output "${arg_OUTPUT}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")
  set(depfile "${CMAKE_CURRENT_BINARY_DIR}/${name}.bundle.d")
  list(TRANSFORM arg_SET PREPEND "--set=")
  get_property(plugins GLOBAL PROPERTY BULKHEAD_PLUGINS)

  add_custom_command(OUTPUT "${output}"
    COMMAND Bulkhead::bulkhead pack "${topology}" -o "${output}" --depfile "${depfile}"
            "--set=build=${CMAKE_CURRENT_BINARY_DIR}" ${arg_SET}
    DEPENDS "${topology}" ${plugins} ${arg_DEPENDS}
    DEPFILE "${depfile}"
    VERBATIM)
  if(TARGET ${name})
    set(name ${name}-bundle)
  endif()
  add_custom_target(${name} ALL DEPENDS "${output}")
endfunction()
