bulkhead_library(config
  SOURCES bundle_spec.cpp daemon_settings.cpp diagnostics.cpp graph.cpp limits.cpp mapping.cpp
          node.cpp node_json.cpp substitution.cpp topology.cpp yaml.cpp
  USES nlohmann_json::nlohmann_json PkgConfig::yaml)
