#!/usr/bin/env bash
# Each procedure of mpi_f08 that takes a buffer does with an array section what it does with a
# contiguous copy, on one node and over the network.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"

"$tests/mpi/fortran/f08/generate-calls" "$prefix"/include/{mpi_proto,mpio}.h >calls.f90
procedures=$(grep -c '^call compare' calls.f90)
((procedures > 250)) || fail "the headers have only $procedures such functions"
"$prefix/bin/mpifort" -O0 -g -ffree-line-length-none "$tests/mpi/fortran/f08/harness.f90" calls.f90 -o calls \
    >output 2>&1 || fail "the calls do not compile"

for fabrics in shm ofi; do
    job MEP_FABRICS=$fabrics ./calls : -np 1 ./calls
    expect_lines "$procedures procedures agree"
done
