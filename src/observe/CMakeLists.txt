headgate_module(observe USES base)
target_link_libraries(headgate_observe PUBLIC Threads::Threads m)
