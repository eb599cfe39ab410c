# It links the shared library, as a user's program would. A build for the linters has none.
add_executable(bench_library main.c)
set_target_properties(bench_library PROPERTIES OUTPUT_NAME library)
target_include_directories(bench_library PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(bench_library PRIVATE $<TARGET_NAME_IF_EXISTS:headgate_shared> Threads::Threads)
