# Each folder here with a CMakeLists.txt builds programs for scripts/bench into bench/bin.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)

file(GLOB programs CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(program IN LISTS programs)
    get_filename_component(folder ${program} DIRECTORY)
    add_subdirectory(${folder})
endforeach()
