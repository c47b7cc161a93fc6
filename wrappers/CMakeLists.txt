add_library(bulkhead_sdk INTERFACE)
target_include_directories(bulkhead_sdk INTERFACE sdk)
install(DIRECTORY sdk/bulkhead DESTINATION include)

bulkhead_library(wrappers
  SOURCES host/discovery.cpp host/host_calls.cpp host/native_component.cpp
  USES bulkhead_sdk bulkhead_namespace)
