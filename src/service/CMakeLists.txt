headgate_module(service USES runtime resp PACKAGES libprotobuf-c)

# Generated while configuring, so that the linter finds the header without a build.
find_program(PROTOC_C protoc-c REQUIRED)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS grpc/envoy.proto)
execute_process(
    COMMAND ${PROTOC_C} --c_out=${generated} envoy.proto
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/grpc COMMAND_ERROR_IS_FATAL ANY)
target_sources(headgate_service PRIVATE ${generated}/envoy.pb-c.c)
set_source_files_properties(${generated}/envoy.pb-c.c PROPERTIES COMPILE_OPTIONS -w)
target_include_directories(headgate_service SYSTEM PUBLIC ${generated})
