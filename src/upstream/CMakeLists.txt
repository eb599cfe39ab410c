headgate_module(upstream USES http)
target_link_libraries(headgate_upstream PUBLIC m)
