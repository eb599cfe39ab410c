cmake_minimum_required(VERSION 3.20)
project(headgate VERSION 0.1.0 DESCRIPTION "A rate-limiting API gateway" LANGUAGES C)

option(HEADGATE_TESTS "Build the tests" OFF)
option(HEADGATE_FUZZ "Build the fuzzers with libFuzzer (needs clang)" OFF)
option(HEADGATE_BENCH "Build the benchmark's programs" OFF)
set(HEADGATE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
include(cmake/compiler.cmake)
include(cmake/module.cmake)

file(GLOB modules CONFIGURE_DEPENDS src/*/CMakeLists.txt)
foreach(module IN LISTS modules)
    get_filename_component(folder ${module} DIRECTORY)
    add_subdirectory(${folder})
endforeach()

if(HEADGATE_TESTS OR HEADGATE_FUZZ)
    enable_testing()
    add_subdirectory(tests)
endif()

if(HEADGATE_BENCH)
    add_subdirectory(bench)
endif()
