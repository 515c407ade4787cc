#!/usr/bin/env bash
# The halo exchange is right on any grid and with any number of threads, which share no endpoint.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"

export OMP_WAIT_POLICY=passive
"$prefix/bin/mpicc" -std=c11 -O2 -Wall -Wextra -Werror -fopenmp "$tests/../examples/halo.c" \
    -o halo -lm

job OMP_NUM_THREADS=4 MEP_REPORT=1 MEP_THREAD_SPLIT=1 ./halo
expect_lines '2 x 1 x 1 x 1 ranks, 4 threads exchanging: .* result correct'
! grep -qE 'shared|promise' output || fail "threads got in each other's way"

job OMP_NUM_THREADS=10 MEP_FABRICS=ofi ./halo
expect_lines '2 x 1 x 1 x 1 ranks, 8 threads exchanging: .* result correct'

# With three ranks along a dimension, the two neighbours differ.
job OMP_NUM_THREADS=3 ./halo : -np 4 -env OMP_NUM_THREADS 2 ./halo
expect_lines '3 x 2 x 1 x 1 ranks, [23] threads exchanging: .* result correct'
