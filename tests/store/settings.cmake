target_sources(headgate_store_test_support PRIVATE ${CMAKE_CURRENT_LIST_DIR}/../limit/rig.c)
