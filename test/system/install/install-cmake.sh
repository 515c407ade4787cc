#!/usr/bin/env bash
# CMake's FindMPI finds C, C++ and Fortran, given only MPI_HOME.
# shellcheck source-path=SCRIPTDIR source=install.bash
source "$(dirname "$0")/install.bash"
need cmake

run env MPI_HOME="$prefix" cmake -S "$project" -B build
expect_lines "-- MPIEXEC_EXECUTABLE $at/bin/mpiexec" \
    '-- MPI_Fortran_HAVE_'{F77_HEADER,F90_MODULE,F08_MODULE}' TRUE'
run cmake --build build --verbose
expect_no_leak
expect_sums build/sum-{c,cxx,fortran}
