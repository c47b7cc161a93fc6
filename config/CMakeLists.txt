bulkhead_library(config
  SOURCES bundle_spec.cpp classes.cpp component.cpp cron.cpp daemon_settings.cpp declared_keys.cpp
          diagnostics.cpp drawing.cpp graph.cpp limits.cpp mapping.cpp merge.cpp multilang.cpp
          node.cpp node_json.cpp ordering.cpp pipeline.cpp plan.cpp resources.cpp secrets.cpp sources.cpp
          substitution.cpp targets.cpp topology.cpp yaml.cpp
          aggregate_settings.cpp derived_fields.cpp join_settings.cpp json_decode_settings.cpp
          key_order.cpp tenant_settings.cpp changelog_rules.cpp partition_plan.cpp properties.cpp
          firings.cpp text_file.cpp
  USES ${CCTZ} Boost::headers nlohmann_json::nlohmann_json PkgConfig::yaml)

# The readers of YAML files are an object of their own, so that no worker links yaml-cpp.
get_target_property(config_sources bulkhead_config SOURCES)
set_target_properties(bulkhead_config PROPERTIES UNITY_BUILD_MODE GROUP)
set_source_files_properties(${config_sources} PROPERTIES UNITY_GROUP definitions)
set_source_files_properties(
  daemon_settings.cpp drawing.cpp merge.cpp properties.cpp sources.cpp targets.cpp
  tenant_settings.cpp yaml.cpp
  PROPERTIES UNITY_GROUP files)
