include(CMakePackageConfigHelpers)
write_basic_package_version_file(BulkheadConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/BulkheadConfig.cmake cmake/BulkheadFunctions.cmake
              "${CMAKE_CURRENT_BINARY_DIR}/BulkheadConfigVersion.cmake"
        DESTINATION lib/cmake/Bulkhead)
install(DIRECTORY template DESTINATION share/bulkhead)
install(FILES openapi.yaml topology.schema.json DESTINATION share/bulkhead)
