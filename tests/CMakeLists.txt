# tests/MODULE/NAME_test.c is a cmocka program and tests/MODULE/NAME_fuzz.c a libFuzzer target, each
# linked with that module. Other C files in the folder are helpers that all of them may use, and a
# settings.cmake there adds what one program needs beyond that.

pkg_check_modules(test_packages REQUIRED IMPORTED_TARGET cmocka jansson libcrypto)

function(add_test_program target source module)
    add_executable(${target} ${source})
    target_link_libraries(${target} PRIVATE headgate_${module}_test_support)
endfunction()

file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true *)
foreach(folder IN LISTS folders)
    get_filename_component(module ${folder} NAME)
    if(NOT TARGET headgate_${module})
        continue()
    endif()

    set(support headgate_${module}_test_support)
    file(GLOB helpers CONFIGURE_DEPENDS ${folder}/*.c)
    list(FILTER helpers EXCLUDE REGEX "_(test|fuzz)\\.c$")
    add_library(${support} STATIC ${helpers} support/outside_data.c)
    target_include_directories(${support} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
    target_compile_definitions(${support} PUBLIC PROJECT_ROOT="${PROJECT_SOURCE_DIR}")
    target_link_libraries(
        ${support} PUBLIC headgate_${module} PkgConfig::test_packages Threads::Threads m)

    if(HEADGATE_TESTS)
        file(GLOB tests CONFIGURE_DEPENDS ${folder}/*_test.c)
        foreach(source IN LISTS tests)
            get_filename_component(name ${source} NAME_WE)
            add_test_program(${module}_${name} ${source} ${module})
            add_test(NAME ${module}_${name} COMMAND ${module}_${name})
            set_tests_properties(${module}_${name} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77)
        endforeach()
    endif()

    if(HEADGATE_FUZZ)
        file(GLOB fuzzers CONFIGURE_DEPENDS ${folder}/*_fuzz.c)
        foreach(source IN LISTS fuzzers)
            get_filename_component(name ${source} NAME_WE)
            string(REGEX REPLACE "_fuzz$" "" subject ${name})
            add_test_program(${module}_${name} ${source} ${module})
            target_link_options(${module}_${name} PRIVATE -fsanitize=fuzzer)
            # A short seeded run; new inputs go to the first folder, so the seeds stay as they are.
            set(corpus ${CMAKE_CURRENT_BINARY_DIR}/corpus/${module}_${subject})
            file(MAKE_DIRECTORY ${corpus})
            add_test(NAME ${module}_${name} COMMAND ${module}_${name} -seed=1 -runs=20000
                     -max_total_time=5 ${corpus} ${folder}/seeds/${subject})
        endforeach()
    endif()

    include(${folder}/settings.cmake OPTIONAL)
endforeach()
