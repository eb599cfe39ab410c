headgate_module(cli USES gateway service admin replay)

add_executable(headgate main.c)
target_link_libraries(headgate PRIVATE headgate_cli)
set_target_properties(headgate PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS headgate)
