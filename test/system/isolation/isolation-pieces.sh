#!/usr/bin/env bash
# A one-sided packet with a wrong field is reported, and touches nothing.
# shellcheck source-path=SCRIPTDIR source=isolation.bash
source "$(dirname "$0")/isolation.bash"

# The put must stay in shared memory until it has been altered.
export MEP_PROGRESS=off

# Where the fields of a put lie: see rma/format.h.
kind=0 window=4 rank=8 action=16 bytes=20 place=32

# altered OFFSET VALUE REPORT
altered() {
    rm -f outside altered.done
    expect_report "MEP: rank [01]: $3" MEP_SHM_LMT=shm ./altered "$1" "$2"
}
damaged() {
    altered "$1" "$2" "a damaged packet came from rank 1: $3"
}

build altered system/isolation/altered.c
job MEP_SHM_LMT=shm ./altered $place 56
[[ $(tr -d '\0' <watched | wc -c) == 8 ]] || fail "a put that is right did not arrive"

damaged $kind $((4 | 1 << 26)) 'its flags are unknown'
damaged $kind $((4 | 1 << 21)) 'it answers what was not asked'
damaged $rank 0 'its sender is not that rank of the window'
damaged $rank -1 'its sender is not that rank of the window'
damaged $window 0 'its window does not exist.*'
damaged $window -1 'its window does not exist.*'
damaged $action 5 'its operation does not fit its data' # an accumulate, of no datatype
damaged $action 200 'its operation does not fit its data'
damaged $action $((1 | 9 << 16)) 'it is cut short'
damaged $bytes 64 'it is cut short'
damaged $bytes -1 'it is cut short'
outside='MPI_ERR_RMA_RANGE: rank 1 asked for .* outside the window'
altered $place 57 "$outside"
altered $((place + 4)) -1 "$outside"

# Whichever word of its four runs changes, the put is refused or stays within the window, which is
# bytes 64 to 127 of the file. Only the strides do not matter, since each run has one block.
runs_start=40 runs_length=96 refusals=0
for ((offset = runs_start; offset < runs_start + runs_length; offset += 4)); do
    for value in 100 -8; do
        rm -f outside altered.done watched
        if ! try_job MEP_SHM_LMT=shm ./altered $offset $value $runs_length; then
            expect_lines "MEP: rank 0: (a damaged packet came from rank 1: .*|$outside)"
            refusals=$((refusals + 1))
        fi
        [[ $({ head -c 64 watched && tail -c +129 watched; } | tr -d '\0' | wc -c) == 0 ]] ||
            fail "memory outside the window was changed"
    done
done
((refusals == 32)) || fail "$refusals of 48 were refused"
