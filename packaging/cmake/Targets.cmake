# How this project's own targets are declared.

# The build tree has the layout of an install, so the programs find their parts in both.
set(BULKHEAD_PRIVATE_DIR lib/bulkhead)
set(BULKHEAD_PRIVATE_OUTPUT "${PROJECT_BINARY_DIR}/${BULKHEAD_PRIVATE_DIR}")

set(CMAKE_UNITY_BUILD ${BULKHEAD_UNITY})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

add_library(bulkhead_warnings INTERFACE)
target_compile_options(bulkhead_warnings INTERFACE
  -Wall -Wextra -Wpedantic -Wno-missing-field-initializers $<$<BOOL:${BULKHEAD_WERROR}>:-Werror>
  $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>
  # GCC's standard library calls deprecated functions of its own.
  $<$<COMPILE_LANG_AND_ID:CXX,Clang>:-Wno-deprecated-declarations>)

# For all that runs in a program's own namespace. Code that is loaded into another namespace must
# not use it: a sanitizer's runtime cannot be loaded twice.
add_library(bulkhead_host INTERFACE)
target_include_directories(bulkhead_host INTERFACE "${PROJECT_SOURCE_DIR}")
target_link_libraries(bulkhead_host INTERFACE bulkhead_warnings fmt::fmt Threads::Threads)
target_link_options(bulkhead_host INTERFACE LINKER:--as-needed)
if(BULKHEAD_SANITIZE)
  target_compile_options(bulkhead_host INTERFACE
    -fsanitize=${BULKHEAD_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_link_options(bulkhead_host INTERFACE -fsanitize=${BULKHEAD_SANITIZE})
endif()

function(bulkhead_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_library(bulkhead_${name} STATIC ${arg_SOURCES})
  target_link_libraries(bulkhead_${name} PUBLIC bulkhead_host ${arg_USES})
endfunction()
