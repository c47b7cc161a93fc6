cmake_minimum_required(VERSION 3.22)
project(enrich LANGUAGES CXX)

find_package(Bulkhead REQUIRED)
find_package(CURL REQUIRED)

bulkhead_add_plugin(enrich enrich.cpp)
target_link_libraries(enrich PRIVATE CURL::libcurl)
