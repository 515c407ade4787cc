#!/usr/bin/env bash
# The libraries export every name of abi-exports.txt and its profiling twin, also under Debian's
# file names, and mpi.h declares every MPI_ function among them.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"
export LC_ALL=C

# listed SECTION
listed() {
    awk -v section="[$1]" '/^\[/ { inside = $1 == section; next } inside && !/^#/' \
        "$tests/mpi/abi/abi-exports.txt" | tr -s ' ' '\n' | grep .
}

# expect_exported LIBRARY, with the names on the standard input
expect_exported() {
    sort -u >wanted
    nm -D --defined-only "$prefix/lib/$1" | awk '{ print $3 }' | sort -u | comm -23 wanted - >output
    [[ ! -s output ]] || fail "$1 lacks the names above"
}

for library in libmpi.so.12 libmpich.so.12; do
    { listed c | sed 'p; s/^/P/'; listed c-other; } | expect_exported $library
done
for library in libmpicxx.so.12 libmpichcxx.so.12; do
    listed c++ | expect_exported $library
done
for library in libmpifort.so.12 libmpichfort.so.12; do
    {
        listed fortran | awk '{ print $0 "_\np" $0 "\np" $0 "_\np" $0 "__\nP" toupper($0) }'
        listed fortran-2008 | sed -E 's/$/_/p; s/^(mpix?)/p\1r/'
        listed fortran-other
    } | expect_exported $library
done

{
    echo '#include <mpi.h>'
    listed c | sed -nE 's/^MPI_.*/void (*uses_&[])(void) = {(void (*)(void))&, (void (*)(void))P&};/p'
    echo 'int main(void) { return 0; }'
} >declared.c
for compiler in "mpicc" "mpicxx -x c++"; do
    # shellcheck disable=SC2086 # the second has options
    "$prefix"/bin/$compiler declared.c -o declared >output 2>&1 || fail "$compiler: not all declared"
done
