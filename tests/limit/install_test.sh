#!/usr/bin/env bash
# Builds and installs the library alone, then builds the example in each way that a user would.
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp --directory)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export CC=cc CMAKE_GENERATOR=Ninja PKG_CONFIG_PATH=$scratch/prefix/lib/pkgconfig

check_example() {
    diff <("$1" | sed -E "s|retry in 3[56][0-9]{2} s|retry in N s|") - <<END
alice, cost 15: allowed, 5 left
alice, cost 10: refused, retry in N s
bob, cost 1: allowed, 19 left
bob, cost 21: refused for good
carol, cost 1: allowed, 16 left
END
}

# FetchContent builds it once, and that build is also the one installed.
mkdir fetching
cat >fetching/CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.20)
project(fetching LANGUAGES C)
include(FetchContent)
FetchContent_Declare(headgate SOURCE_DIR "$root")
FetchContent_MakeAvailable(headgate)
add_executable(example "$root/examples/library/example.c")
target_link_libraries(example PRIVATE headgate::static)
END
cmake -S fetching -B fetched -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON
cmake --build fetched
check_example fetched/example
cmake --install fetched --prefix prefix

cmake -S "$root/examples/library" -B found -DCMAKE_PREFIX_PATH="$scratch/prefix"
cmake --build found
check_example found/example

read -ra flags < <(pkg-config --cflags --libs headgate)
cc -std=c99 -Wall -Wextra -Werror -pedantic "$root/examples/library/example.c" "${flags[@]}" -o shared
check_example ./shared
cc -static "$root/examples/library/example.c" "${flags[@]}" -o static
check_example ./static
c++ -Wall -Wextra -Werror -fsyntax-only -x c++ prefix/include/headgate.h

exported() {
    nm --defined-only --extern-only --format=just-symbols "$@" | grep --invert-match -E '^$|:$' | sort
}
declared=$(grep --only-matching -P '^\w+ \*?\Khg_\w+(?=\()' prefix/include/headgate.h | sort)
diff <(exported --dynamic prefix/lib/libheadgate.so) - <<<"$declared"
diff <(exported prefix/lib/libheadgate.a) - <<<"$declared"
diff <(objdump --private-headers prefix/lib/libheadgate.so | awk '$1 == "NEEDED" && $2 !~ /^ld-/ { print $2 }') - <<<libc.so.6
