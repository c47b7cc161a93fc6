# Apart from the rest of the engine, since the daemon reads dead letters.
file(GLOB engine_data CONFIGURE_DEPENDS engine/data/*.cpp)
file(GLOB engine_rest CONFIGURE_DEPENDS engine/*/*.cpp)
list(REMOVE_ITEM engine_rest ${engine_data})
bulkhead_library(engine_data SOURCES ${engine_data} USES bulkhead_sdk)
bulkhead_library(engine SOURCES ${engine_rest} USES bulkhead_config bulkhead_engine_data bulkhead_wrappers)
target_compile_options(bulkhead_engine PRIVATE $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-mprfchw>)

bulkhead_library(scheduler
  SOURCES scheduler/planner.cpp scheduler/runner.cpp
  USES bulkhead_config bulkhead_wrappers)

# Apart from the rest, so that no worker loads libarchive or OpenSSL.
bulkhead_library(classes SOURCES bundle/classes.cpp USES bulkhead_config bulkhead_wrappers)

bulkhead_library(bundle
  SOURCES bundle/archive.cpp bundle/companions.cpp bundle/contents.cpp bundle/digest.cpp
          bundle/gather.cpp bundle/installed_tree.cpp bundle/manifest.cpp bundle/opened_files.cpp bundle/owners.cpp
          bundle/project.cpp bundle/references.cpp bundle/runtime_files.cpp bundle/scan.cpp
          bundle/travel_rule.cpp
  USES bulkhead_classes bulkhead_closure OpenSSL::Crypto PkgConfig::archive)

bulkhead_library(protocol
  SOURCES protocol/advice.cpp protocol/installation.cpp protocol/json_codec.cpp
          protocol/wire.cpp
  USES bulkhead_config)
target_compile_definitions(bulkhead_protocol PRIVATE
  BOOST_DLL_USE_STD_FS BULKHEAD_PRIVATE_DIR="${BULKHEAD_PRIVATE_DIR}"
  BULKHEAD_VERSION="${PROJECT_VERSION}")

file(GLOB changelog_sources CONFIGURE_DEPENDS changelog/*.cpp)
bulkhead_library(changelog SOURCES ${changelog_sources} USES bulkhead_engine bulkhead_storage)

add_executable(bulkhead-worker
  worker/bolt_inputs.cpp worker/streams.cpp
  worker/call_watch.cpp worker/component_environment.cpp worker/config_check.cpp
  worker/deadlocks.cpp worker/disk_state.cpp worker/memory_advice.cpp worker/faults.cpp
  worker/hosted_pipelines.cpp worker/hosted_topology.cpp worker/loaded_code.cpp worker/main.cpp
  worker/report.cpp worker/shell_setup.cpp worker/uplink.cpp
  worker/component_factory.cpp)
target_link_libraries(bulkhead-worker PRIVATE
  bulkhead_changelog bulkhead_classes bulkhead_closure bulkhead_engine bulkhead_protocol bulkhead_scheduler
  bulkhead_storage bulkhead_multilang)

# A library of its own, so that libdw is loaded only after a crash.
add_library(bulkhead-symbolizer MODULE worker/symbolizer.cpp)
target_link_libraries(bulkhead-symbolizer PRIVATE
  bulkhead_host Boost::headers nlohmann_json::nlohmann_json PkgConfig::dw)
set_target_properties(bulkhead-symbolizer PROPERTIES
  CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY "${BULKHEAD_PRIVATE_OUTPUT}")
install(TARGETS bulkhead-symbolizer DESTINATION ${BULKHEAD_PRIVATE_DIR})

# A library of its own, so that RocksDB is loaded only where state is on disk.
add_library(bulkhead-rocksdb MODULE
  rocksdb/patient_file_system.cpp rocksdb/rocks_store.cpp rocksdb/tuning.cpp
  ../isolation/posix/descriptor.cpp)
target_link_libraries(bulkhead-rocksdb PRIVATE bulkhead_host ${ROCKSDB})
set_target_properties(bulkhead-rocksdb PROPERTIES
  CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY "${BULKHEAD_PRIVATE_OUTPUT}")

add_executable(bulkhead-state
  state_reader/main.cpp state_reader/query.cpp state_reader/saved_state.cpp)
target_link_libraries(bulkhead-state PRIVATE bulkhead_engine bulkhead_storage)
set_target_properties(bulkhead-state PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${BULKHEAD_PRIVATE_OUTPUT}")
install(TARGETS bulkhead-rocksdb bulkhead-state DESTINATION ${BULKHEAD_PRIVATE_DIR})

file(GLOB file_builtins CONFIGURE_DEPENDS builtins/files/*.cpp)
file(GLOB window_builtins CONFIGURE_DEPENDS builtins/windows/*.cpp)
add_library(bulkhead-builtins MODULE
  ${file_builtins} ${window_builtins}
  builtins/log.cpp builtins/rows.cpp ../isolation/posix/path_pattern.cpp)
target_link_libraries(bulkhead-builtins PRIVATE ZLIB::ZLIB)
# A library of its own, so that librdkafka is loaded only where it may be needed.
add_library(bulkhead-kafka MODULE
  builtins/kafka/acking_writer.cpp builtins/kafka/assignment.cpp builtins/kafka/client.cpp
  builtins/kafka/commit_marker.cpp builtins/kafka/consumer.cpp builtins/kafka/offset_committer.cpp
  builtins/kafka/group_guard.cpp builtins/kafka/partition_reader.cpp builtins/kafka/partition_sources.cpp
  builtins/kafka/positions.cpp builtins/kafka/producer.cpp
  builtins/kafka/record.cpp builtins/kafka/record_format.cpp
  builtins/kafka/settings.cpp builtins/kafka/sink.cpp
  builtins/kafka/spout.cpp builtins/kafka/start.cpp builtins/kafka/topic_rules.cpp
  builtins/kafka/transactional_writer.cpp builtins/kafka/two_phase_output.cpp builtins/rows.cpp)
target_link_libraries(bulkhead-kafka PRIVATE ${CCTZ})
target_include_directories(bulkhead-kafka PRIVATE "${PROJECT_SOURCE_DIR}")
# The worker's own Kafka clients, which it loads only for a topology with a changelog.
file(GLOB kafka_clients CONFIGURE_DEPENDS kafka/*.cpp)
add_library(bulkhead-kafka-clients MODULE ${kafka_clients}
  builtins/kafka/record.cpp builtins/kafka/record_format.cpp builtins/kafka/start.cpp builtins/rows.cpp)
target_link_libraries(bulkhead-kafka-clients PRIVATE
  ${CCTZ} bulkhead_host bulkhead_sdk nlohmann_json::nlohmann_json)
set_target_properties(bulkhead-kafka-clients PROPERTIES
  CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY "${BULKHEAD_PRIVATE_OUTPUT}")
install(TARGETS bulkhead-kafka-clients DESTINATION ${BULKHEAD_PRIVATE_DIR})
set(BULKHEAD_RDKAFKA "" CACHE PATH "A prefix with a librdkafka to use in place of the system's")
foreach(target bulkhead-kafka bulkhead-kafka-clients)
  if(BULKHEAD_RDKAFKA)
    target_include_directories(${target} SYSTEM PRIVATE "${BULKHEAD_RDKAFKA}/include")
    target_link_libraries(${target} PRIVATE "${BULKHEAD_RDKAFKA}/lib/librdkafka.so")
    set_target_properties(${target} PROPERTIES INSTALL_RPATH "${BULKHEAD_RDKAFKA}/lib")
  else()
    target_link_libraries(${target} PRIVATE PkgConfig::rdkafka)
  endif()
endforeach()
# Likewise for simdjson.
file(GLOB json_builtins CONFIGURE_DEPENDS builtins/json/*.cpp)
add_library(bulkhead-json MODULE ${json_builtins})
target_link_libraries(bulkhead-json PRIVATE simdjson::simdjson)
target_include_directories(bulkhead-builtins PRIVATE "${PROJECT_SOURCE_DIR}")
file(GLOB postgres_builtins CONFIGURE_DEPENDS builtins/postgres/*.cpp)
add_library(bulkhead-postgres MODULE ${postgres_builtins} builtins/rows.cpp)
target_link_libraries(bulkhead-postgres PRIVATE PkgConfig::pq)
file(GLOB http_builtins CONFIGURE_DEPENDS builtins/http/*.cpp)
add_library(bulkhead-http MODULE ${http_builtins} builtins/rows.cpp)
target_link_libraries(bulkhead-http PRIVATE PkgConfig::curl)
foreach(target bulkhead-builtins bulkhead-http bulkhead-json bulkhead-kafka bulkhead-postgres)
  target_link_libraries(${target} PRIVATE bulkhead_sdk bulkhead_warnings nlohmann_json::nlohmann_json)
  set_target_properties(${target} PROPERTIES
    CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY "${BULKHEAD_PRIVATE_OUTPUT}")
endforeach()

bulkhead_library(logs
  SOURCES logs/console.cpp logs/entry.cpp logs/filter.cpp logs/log_file.cpp logs/log_reader.cpp
          logs/throttle.cpp
  USES bulkhead_config bulkhead_posix spdlog::spdlog PkgConfig::systemd)

bulkhead_library(repository
  SOURCES repository/aws_profile_file.cpp repository/folder_store.cpp repository/repository.cpp
          repository/s3_account.cpp repository/s3_attempt.cpp repository/s3_multipart.cpp
          repository/s3_session.cpp repository/s3_signature.cpp
          repository/s3_store.cpp repository/upload.cpp
  USES bulkhead_bundle bulkhead_logs Boost::headers)
target_include_directories(bulkhead_repository SYSTEM PRIVATE ${curl_INCLUDE_DIRS})
target_compile_definitions(bulkhead_repository PRIVATE BOOST_DLL_USE_STD_FS)

bulkhead_library(storage
  SOURCES storage/catalog.cpp storage/checkpoint_files.cpp storage/checkpoint_head.cpp
          storage/checkpoint_links.cpp storage/savepoint_file.cpp storage/tenant_tables.cpp
          storage/database.cpp storage/dead_letter_file.cpp storage/run_log.cpp
          storage/backfill_tables.cpp storage/dead_letter_json.cpp
  USES bulkhead_config bulkhead_engine_data bulkhead_posix bulkhead_wrappers SQLite::SQLite3 ZLIB::ZLIB)

# Apart from the rest of the supervisor, whose event loop cannot be built for ThreadSanitizer.
bulkhead_library(restart_policy
  SOURCES supervisor/attempt.cpp supervisor/liveness.cpp supervisor/restart_policy.cpp
  USES bulkhead_protocol)

bulkhead_library(supervisor
  SOURCES supervisor/confinement.cpp supervisor/control_group.cpp supervisor/deployment.cpp
          supervisor/event_loop.cpp supervisor/fault_report.cpp supervisor/job.cpp
          supervisor/status.cpp supervisor/worker.cpp supervisor/worker_pool.cpp
          supervisor/sandbox.cpp supervisor/system_paths.cpp supervisor/tenancy.cpp
          supervisor/worker_process.cpp
  USES bulkhead_landlock bulkhead_repository bulkhead_restart_policy bulkhead_storage)

bulkhead_library(node
  SOURCES node/changes.cpp node/dead_letters.cpp node/disk.cpp node/environment_vault.cpp
          node/input_files.cpp node/input_watch.cpp
          node/killing.cpp node/node.cpp node/pending_change.cpp node/recovery.cpp
          node/replaced_outputs.cpp node/repository_care.cpp node/runs.cpp node/service_manager.cpp
          node/state_dir.cpp node/state_pinning.cpp node/state_reader.cpp node/undo.cpp
          node/audit_log.cpp node/ownership.cpp node/tenant_limits.cpp node/backfills.cpp
          node/tokens.cpp node/version_states.cpp
          node/state_folders.cpp node/status_answer.cpp node/status_record.cpp node/steering.cpp
          node/submission.cpp node/tap.cpp node/token.cpp node/trash.cpp node/uploads.cpp
          node/library_versions.cpp node/metrics_history.cpp node/version_listing.cpp
  USES bulkhead_engine_data bulkhead_supervisor ZLIB::ZLIB)

if(Boost_VERSION VERSION_LESS 1.82)
  add_library(bulkhead_url STATIC api/url_library.cpp)
  target_link_libraries(bulkhead_url PUBLIC Boost::headers)
  target_compile_options(bulkhead_url PRIVATE -Og)
else()
  find_package(Boost REQUIRED CONFIG COMPONENTS url)
  add_library(bulkhead_url INTERFACE)
  target_link_libraries(bulkhead_url INTERFACE Boost::url)
endif()

add_subdirectory(ui)

bulkhead_library(api
  SOURCES api/address.cpp api/admission.cpp api/client.cpp api/dead_letters.cpp api/exchange.cpp
          api/metrics.cpp api/observing.cpp api/routes.cpp api/routing.cpp api/server.cpp api/tls.cpp
          api/access_routes.cpp api/gatekeeper.cpp api/saved_state.cpp
          api/browser_policy.cpp api/inspecting.cpp api/login_codes.cpp api/page_routes.cpp
          api/pipeline_routes.cpp
  USES bulkhead_node bulkhead_ui bulkhead_url OpenSSL::SSL)

file(GLOB commands CONFIGURE_DEPENDS cli/*.cpp)
add_executable(bulkhead ${commands})
target_link_libraries(bulkhead PRIVATE bulkhead_api CLI11::CLI11)

# Loading two words at once has to wait if they have just been stored one by one.
foreach(target bulkhead_engine bulkhead_engine_data bulkhead-builtins bulkhead-json)
  target_compile_options(${target} PRIVATE -fno-tree-slp-vectorize)
endforeach()

# No tuple passes through these, and optimising their templates would double the time to build.
foreach(target bulkhead bulkhead_api bulkhead_node bulkhead_supervisor)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Og>)
endforeach()

# Nor through these, which are most of an idle worker's memory.
foreach(target bulkhead-worker bulkhead_classes bulkhead_closure bulkhead_config bulkhead_protocol
               bulkhead_scheduler)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Os>)
endforeach()
target_link_options(bulkhead-worker PRIVATE LINKER:--gc-sections)

set_target_properties(bulkhead bulkhead-worker PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
add_dependencies(bulkhead
  bulkhead-http bulkhead-postgres
  bulkhead-builtins bulkhead-json bulkhead-kafka bulkhead-keeper bulkhead-runtime bulkhead-worker)
add_dependencies(bulkhead
  bulkhead-kafka-clients bulkhead-rocksdb bulkhead-sandbox bulkhead-state bulkhead-symbolizer)
install(TARGETS bulkhead bulkhead-worker DESTINATION bin)
install(TARGETS bulkhead-builtins bulkhead-http bulkhead-json bulkhead-kafka bulkhead-postgres
  DESTINATION ${BULKHEAD_PRIVATE_DIR})
