bulkhead_library(engine
  SOURCES engine/bolt_task.cpp engine/channel.cpp engine/engine.cpp engine/lane.cpp
          engine/network.cpp engine/spout_task.cpp engine/state_store.cpp engine/task.cpp
          engine/values.cpp
  USES bulkhead_config bulkhead_wrappers)

bulkhead_library(bundle
  SOURCES bundle/archive.cpp bundle/contents.cpp bundle/digest.cpp bundle/gather.cpp
          bundle/manifest.cpp bundle/project.cpp bundle/scan.cpp
  USES bulkhead_closure bulkhead_config bulkhead_wrappers OpenSSL::Crypto PkgConfig::archive)
