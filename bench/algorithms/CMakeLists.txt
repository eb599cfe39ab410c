# The programs behind the picture and the table in docs/algorithms.md.
foreach(name picture window_error)
    add_executable(bench_${name} ${name}.c)
    set_target_properties(bench_${name} PROPERTIES OUTPUT_NAME ${name})
    target_link_libraries(bench_${name} PRIVATE headgate_limit)
endforeach()
