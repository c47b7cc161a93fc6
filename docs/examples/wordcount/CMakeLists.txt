cmake_minimum_required(VERSION 3.22)
project(wordcount LANGUAGES CXX)

find_package(Bulkhead REQUIRED)

bulkhead_add_plugin(wordcount wordcount.cpp)
bulkhead_add_bundle(wordcount) # build/wordcount.zip
