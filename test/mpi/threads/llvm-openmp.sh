#!/usr/bin/env bash
# The OpenMP hooks work with LLVM's runtime as they do with GCC's.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"

clang -fopenmp -x c - -o empty <<<$'#include <omp.h>\nint main(void) { return 0; }' ||
    skip "needs clang and its OpenMP runtime"

export MPICH_CC=clang
build endpoint-openmp mpi/threads/endpoint-openmp.c
build threads-sharing mpi/threads/threads-sharing.c
build describe support/programs/describe.c
ldd endpoint-openmp >output
expect_lines '\s*libomp[.-].*'

# By default libomp's idle threads spin for 200 ms, on CPUs that the other rank needs.
split=(MEP_THREAD_SPLIT=1 MEP_THREAD_RUNTIME=openmp KMP_BLOCKTIME=0)
job "${split[@]}" ./endpoint-openmp
job "${split[@]}" ./threads-sharing
job "${split[@]}" OMP_NUM_THREADS=100 ./describe
expect_lines endpoints=64 thread=1
