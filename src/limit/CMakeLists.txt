headgate_module(limit USES base)

# Pairing two fresh 8-byte stores into one 16-byte load stalls the processor on every decision.
target_compile_options(headgate_limit PRIVATE $<$<C_COMPILER_ID:GNU>:-fno-tree-slp-vectorize>)

file(GLOB script_parts CONFIGURE_DEPENDS redis/lua/*.lua)
set_source_files_properties(
    redis/script.c PROPERTIES OBJECT_DEPENDS "${script_parts}" COMPILE_OPTIONS -fno-lto)
