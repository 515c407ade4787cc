#!/usr/bin/env bash
# MEP_TIMEOUT on each transport: every rank and thread of a deadlock names its call and its peer.
# shellcheck source-path=SCRIPTDIR source=deaths.bash
source "$(dirname "$0")/deaths.bash"

build deadlock system/faults/deadlock.c

# expect_wait RANK CALL WHAT
expect_wait() {
    expect_lines "MEP: rank $1, tid [0-9]+: on .* in $2 \(called at [^ ]*\); $3"
}

expect_one_ending() {
    (($(grep -c 'has waited longer than' output) == 1)) || fail "expected one closing line"
}

# hang CASE RANKS_PER_HOST SETTINGS: over two hosts, unless there are no settings
hang() {
    local where=(-ppn "$2" -f hosts)
    [[ $3 ]] || where=(-np $((2 * $2)))
    start job "MEP_TIMEOUT=3 $3" "${where[@]}" ./deadlock "$1"
    finish job 1
    expect_one_ending
}

for settings in '' MEP_FABRICS=ofi MEP_FABRICS=shm:ucx; do
    hang calls 6 "$settings"
    expect_wait 0 MPI_Sendrecv 'has a receive pending from rank 2 with tag 3 on fresh'
    expect_wait 1 MPI_Mprobe 'waits for rank 2 with tag 4 on fresh'
    # Over the network, a lock goes with the first call that needs it.
    [[ $settings == MEP_FABRICS=ofi ]] && waits=flush || waits=lock
    expect_wait 2 "MPI_Win_$waits" 'waits for rank 1 on window table'
    expect_wait 3 "MPI_Win_${waits}_all" 'waits for rank 1 on window table'
    expect_wait 4 MPI_Win_start 'waits for rank 0 on window table'
    expect_wait 5 MPI_Win_wait 'waits for rank 1 on window table'
    expect_wait 6 MPI_Waitall 'waits for rank 0 with tag 20 on MPI_COMM_WORLD'
    expect_wait 7 MPI_Waitsome 'waits for rank 0 with tag 20 on MPI_COMM_WORLD'
    expect_wait 8 MPI_Bcast 'waits for rank [0-9]+ in a collective on tuned'
    expect_wait 9 MPI_Comm_dup 'waits for rank [0-9]+ in a collective on fresh'
    expect_wait 10 MPI_Wait 'waits for rank 0 with tag 6 on fresh'
    expect_wait 11 MPI_Ssend 'waits to send to rank 0 with tag 7 on fresh'
    expect_lines 'MEP: rank 6, .*: has a receive pending from rank 0 with tag 2'{1,2}' on .*' \
        'MEP: rank 7, .*: waits for 4 more requests'
done

# expect_threads RANKS
expect_threads() {
    local rank thread
    for ((rank = 0; rank < $1; rank++)); do
        for thread in 0 1 2 3; do
            echo "$rank $thread $(((rank + 1) % $1)) $thread $((thread == 1 ? 0 : thread))"
        done
    done >wanted
    sed -nE 's/^MEP: rank (.*), tid .* thread (.), .* MPI_Recv .* rank (.*) with tag (.) on comm/\1 \2 \3 \4 /p' \
        output | sort -n -k1 -k2 | diff - wanted >difference || fail "$(<difference)"
}

hang threads 20 ''
expect_threads 40
hang threads 4 FI_PROVIDER=tcp
expect_threads 8

# The name needs no symbols, and no time limit of the rank's own. A profile does not hide it.
strip -o libmpi.so.12 "$prefix/lib/libmpi.so.12"
start job "LD_PRELOAD=$PWD/libmpi.so.12 MEP_STATS=on" -np 1 env MEP_TIMEOUT=1 ./deadlock threads : \
    -np 1 ./deadlock threads
finish job 1
expect_threads 2

# Loops of tests speak once, and go on.
has_both_lines() {
    (($(grep -c 'has polled' job) == 2))
}
start job MEP_TIMEOUT=1 -ppn 1 -f hosts ./deadlock polls
within 30 "both ranks have spoken" has_both_lines
sleep 1.5
kill -KILL "${jobs_by_name[job]}"
finish job 137
has_both_lines || fail "a loop spoke twice"
expect_wait 0 MPI_Iprobe 'waits for rank 1 with tag 5 on MPI_COMM_WORLD'
expect_wait 1 MPI_Testall 'waits for rank 0 with tag 20 on MPI_COMM_WORLD'
