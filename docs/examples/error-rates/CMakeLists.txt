cmake_minimum_required(VERSION 3.22)
project(error-rates LANGUAGES CXX)

find_package(Bulkhead REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2) # Debian: libre2-dev

bulkhead_add_plugin(rates rates.cpp)
target_link_libraries(rates PRIVATE PkgConfig::re2)
