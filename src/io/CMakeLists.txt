headgate_module(io USES base PACKAGES liburing openssl libcares)
target_link_libraries(headgate_io PUBLIC Threads::Threads)
