cmake_minimum_required(VERSION 3.22)
project(@NAME@ LANGUAGES CXX)

find_package(Bulkhead REQUIRED HINTS [[@PREFIX@]])

# Whatever it links travels with it: target_link_libraries(filter PRIVATE ...)
bulkhead_add_plugin(filter filter.cpp)

enable_testing()
add_executable(filter_test filter_test.cpp filter.cpp)
target_link_libraries(filter_test PRIVATE Bulkhead::sdk)
target_compile_features(filter_test PRIVATE cxx_std_17)
add_test(NAME filter COMMAND filter_test)
