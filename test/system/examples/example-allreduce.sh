#!/usr/bin/env bash
# The example is right with any number of threads, and spreads its bytes over the endpoints.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"

array_bytes=$((1048576 * 4))

# expect_report THREADS ENDPOINTS
expect_report() {
    local first="2 ranks x $1 threads: [0-9]+\.[0-9]{3} ms per allreduce, result correct"
    local share='endpoint [0-9]+: ([0-9]+) bytes sent per allreduce' shares bytes
    expect_lines "$first"
    mapfile -t shares < <(sed -nE "s/^$share$/\1/p" output)
    ((${#shares[@]} == $2)) || fail "expected $2 endpoints"
    # Between two ranks, any algorithm has each send between half the array and twice the array.
    for bytes in "${shares[@]}"; do
        ((2 * bytes * $2 >= array_bytes && bytes * $2 <= 2 * array_bytes)) ||
            fail "$bytes bytes is not an even share"
    done
}

build allreduce ../examples/allreduce.c

for fabrics in shm ofi; do
    for endpoints in 1 2 4; do
        job MEP_FABRICS=$fabrics MEP_ENDPOINTS=$endpoints OMP_NUM_THREADS=4 ./allreduce
        expect_report 4 $endpoints
    done
done

job OMP_NUM_THREADS=1 ./allreduce
expect_report 1 1
job OMP_NUM_THREADS=3 MEP_THREAD_SPLIT=1 MEP_THREAD_RUNTIME=openmp ./allreduce
expect_report 3 3
