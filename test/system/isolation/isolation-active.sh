#!/usr/bin/env bash
# An active message with a wrong field is reported, and touches nothing.
# shellcheck source-path=SCRIPTDIR source=isolation.bash
source "$(dirname "$0")/isolation.bash"

# The put must stay in shared memory until it has been altered.
export MEP_PROGRESS=off

# Where the fields of a put lie: see struct mep_opening, and MPICH's MPIDIG_put_msg_t.
handler=24 rank=32 window=40 request=48 displacement=56 count=64 type=72 lower_bound=80
type_bytes=88 data_bytes=96

# altered OFFSET VALUE REPORT
altered() {
    rm -f outside altered.done
    expect_report "MEP: rank [01]: $3" MEP_SHM_LMT=shm ./altered "$1" "$2"
}
damaged() {
    altered "$1" "$2" "a damaged packet came from rank 1: $3"
}

build altered system/isolation/altered.c
job MEP_SHM_LMT=shm ./altered $displacement 56
[[ $(tr -d '\0' <watched | wc -c) == 8 ]] || fail "a put that is right did not arrive"

damaged $handler 0 'its handler is unknown'
damaged $handler 4000000000 'its handler is unknown'
damaged $handler 5 'its handler is unknown' # MPICH's for partitions
damaged $handler 8 'it names no operation .*'  # the answer to a put
damaged $handler 13 'it names no operation .*' # and to a get
damaged $rank 0 'its sender is not that rank of the window'
damaged $rank -1 'its sender is not that rank of the window'
damaged $window 0 'its window does not exist.*'
damaged $window -1 'its window does not exist.*'
damaged $((count + 4)) -1 'its count is wrong'
damaged $count 1 'the length of its message is wrong'
damaged $type 0x8c00ffff 'its datatype is unknown'
damaged $type_bytes 4096 'its datatype is cut short'
damaged $data_bytes 64 'the length of its message is wrong'
outside='MPI_ERR_RMA_RANGE: rank 1 asked for .* outside the window'
altered $displacement 57 "$outside"
altered $((displacement + 4)) -1 "$outside"
altered $lower_bound 57 "$outside"
altered $count 17 "$outside"

# Whichever word of a flattened datatype changes, the put is refused or stays within the window,
# which is bytes 64 to 127 of the file.
type_start=104 type_length=168 refusals=0
for ((offset = type_start; offset < type_start + type_length; offset += 4)); do
    for value in 100 -8; do
        rm -f outside altered.done watched
        if ! try_job MEP_SHM_LMT=shm ./altered $offset $value $type_length; then
            expect_lines "MEP: rank 0: (a damaged packet came from rank 1: .*|$outside)"
            refusals=$((refusals + 1))
        fi
        [[ $({ head -c 64 watched && tail -c +129 watched; } | tr -d '\0' | wc -c) == 0 ]] ||
            fail "memory outside the window was changed"
    done
done
((refusals > 60 && refusals < 84)) || fail "$refusals of 84 were refused"

# The target does the put, and answers with the handle that it was given.
rm -f outside altered.done
try_job MEP_SHM_LMT=shm ./altered $request 77 && fail "the job went on"
expect_lines 'MEP: rank 1: a damaged packet came from rank 0: it names no operation .*'
