cmake_minimum_required(VERSION 3.22)
project(connector LANGUAGES CXX)

find_package(Bulkhead REQUIRED)
find_package(PostgreSQL REQUIRED)

bulkhead_add_plugin(line-table line_table.cpp)
target_link_libraries(line-table PRIVATE PostgreSQL::PostgreSQL)
