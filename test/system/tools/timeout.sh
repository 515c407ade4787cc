#!/usr/bin/env bash
# MEP_TIMEOUT ends a job that hangs, and each thread that waits says where and for what.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"

expect_ended() {
    local status=0
    try_job "$@" || status=$?
    ((status != 0 && status != 124)) || fail "exit status $status"
    (($(grep -c 'has waited longer than .*TIMEOUT=2 allows' output) == 1)) ||
        fail "expected one closing line"
}

# expect_wait RANK CALL WHAT
expect_wait() {
    expect_lines "MEP: rank $1, tid [0-9]+: on .*, ([0-9.]+ s|polls) in $2 \(called at \./hang\+0x[0-9a-f]+\)$3"
}

"$prefix/bin/mpicc" -g -O1 -fopenmp "$tests/support/programs/hang.c" -o hang

# Only ranks 0 and 1 reach their limit, and rank 10 has none, so the others speak because the alarm
# has reached them. The profile puts other entry points in front of the calls.
for variant in MEP_STATS=ipm MPIR_CVAR_NUM_CLIQUES=3; do
    expect_ended "$variant" -env MEP_TIMEOUT 2 ./hang calls \
        : -np 8 -env MEP_TIMEOUT 600 ./hang calls : -np 1 ./hang calls
    expect_wait 0 MPI_Recv '; waits for rank 1 with tag 7 on MPI_COMM_WORLD'
    expect_wait 1 MPI_Send '; waits to send to rank 0 \(world rank 10\) with tag 9 on reversed'
    expect_wait 2 MPI_Wait '; waits for any rank with any tag on communicator [0-9]+ of size 11'
    expect_wait 3 MPI_Waitany '; waits for rank 0 with tag 2 on MPI_COMM_WORLD'
    expect_wait 4 MPI_Probe '; waits for rank 3 with tag 4 on MPI_COMM_WORLD'
    expect_wait 5 MPI_Allreduce '; waits for .*rank.* in a collective on reversed'
    expect_wait 6 MPI_Wait '; waits for rank [0-9]+ in a collective on communicator [0-9]+ of size 11'
    expect_wait 7 MPI_Test '; waits for rank 0 with tag 5 on MPI_COMM_WORLD'
    expect_wait 8 MPI_Win_fence '; waits for .*rank.* in a collective on communicator .*'
    expect_wait 10 MPI_Finalize ''
    expect_lines 'MEP: rank 3, tid [0-9]+: waits to send to rank 4 with tag 3 on MPI_COMM_WORLD' \
        'MEP: rank 1, tid [0-9]+: has not received a message that came from rank 0 with tag 8 on MPI_COMM_WORLD'
    (($(grep -c '^MEP: rank 3,.* waits ' output) == 2)) || fail "rank 3 waits for two requests"
    ! grep -q '^MEP: rank 9,' output || fail "rank 9 is outside MPI"
done

address=$(sed -nE 's/.* in MPI_Probe .*hang\+(0x[0-9a-f]+).*/\1/p' output)
line=$(grep -n MPI_Probe "$tests/support/programs/hang.c" | cut -d: -f1)
addr2line -e hang "$address" | grep -qE "hang\.c:$line\b" || fail "$address is not in line $line"

expect_ended MPIR_CVAR_PROGRESS_TIMEOUT=2 ./hang threads
for rank in 0 1; do
    for thread in 0 1; do
        expect_lines "MEP: rank $rank, .*, OpenMP thread $thread, .* in MPI_Recv .*; waits for rank $((1 - rank)) with tag 1$thread on communicator .*"
    done
done

# The limit is on each wait, not on their sum.
job MEP_TIMEOUT=2 ./hang slow
