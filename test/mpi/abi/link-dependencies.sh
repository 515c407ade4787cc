#!/usr/bin/env bash
# The library brings in neither an OpenMP runtime, which is the application's choice, nor libfabric
# or UCX.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"

# ldd also lists what the dependencies depend on.
ldd "$prefix/lib/libmpi.so" >output
expect_lines '\s*libc\.so.*'
if grep -qE 'lib(gomp|omp|iomp5|fabric|ucp)[.-]' output; then
    fail "libmpi.so depends on a library that it should find at run time"
fi
