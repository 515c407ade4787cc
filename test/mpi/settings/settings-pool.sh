#!/usr/bin/env bash
# The size of the endpoint pool follows the thread level, the OpenMP team and the settings.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"

# expect_pool LEAST MOST
expect_pool() {
    local pool
    expect_lines 'endpoints=[0-9]+'
    pool=$(sed -n 's/^endpoints=//p' output)
    ((pool >= $1 && pool <= $2)) || fail "expected $1 to $2 endpoints"
}

build describe support/programs/describe.c

job ./describe
expect_pool 8 64
expect_lines endpoint=1
job ./describe serialized
expect_lines endpoints=1 endpoint=0

job OMP_NUM_THREADS=20,2 ./describe
expect_pool 21 64
job MEP_THREAD_SPLIT=1 MEP_THREAD_RUNTIME=openmp OMP_NUM_THREADS=20 ./describe
expect_pool 21 64
job MEP_THREAD_SPLIT=1 MEP_THREAD_RUNTIME=openmp OMP_NUM_THREADS=100 ./describe
expect_lines endpoints=64

job MEP_ENDPOINTS=1 ./describe
expect_lines endpoints=1 endpoint=0 thread_id=0
job I_MPI_THREAD_MAX=3 ./describe
expect_lines endpoints=3
job I_MPI_THREAD_MAX=3 MEP_ENDPOINTS=5 ./describe
expect_lines endpoints=5
