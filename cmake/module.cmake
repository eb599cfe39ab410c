# headgate_module(NAME [USES module...] [PACKAGES pkg-config-name...])
#
# Builds the C files of the current folder under src/ as the static library headgate_NAME.
function(headgate_module name)
    cmake_parse_arguments(PARSE_ARGV 1 module "" "" "USES;PACKAGES")
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
    list(FILTER sources EXCLUDE REGEX "/main\\.c$")
    add_library(headgate_${name} STATIC ${sources})
    target_include_directories(
        headgate_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
    list(TRANSFORM module_USES PREPEND headgate_)
    target_link_libraries(headgate_${name} PUBLIC ${module_USES})
    if(module_PACKAGES)
        pkg_check_modules(${name}_packages REQUIRED IMPORTED_TARGET GLOBAL ${module_PACKAGES})
        target_link_libraries(headgate_${name} PUBLIC PkgConfig::${name}_packages)
    endif()
endfunction()
