#!/usr/bin/env bash
# Array sections of mpi_f08 under threads, and the memory that they take.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"

"$prefix/bin/mpifort" -O2 -g -fopenmp "$tests/mpi/fortran/f08/threads.f90" -o threads >output 2>&1 ||
    fail "the program does not compile"
for fabrics in shm ofi; do
    job MEP_FABRICS=$fabrics OMP_WAIT_POLICY=passive ./threads
    expect_lines 'done'
done
