#!/usr/bin/env bash
# MEP_REPORT gives one table, and advice exactly where something costs speed.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"

export OMP_WAIT_POLICY=passive

expect_none() {
    ! grep -qE -- "$1" output || fail "a line matches '$1'"
}

build describe support/programs/describe.c
build share support/programs/share.c
build without-cma support/programs/without-cma.c
host=$(uname -n)
cpu=$(sed -nE 's/^Cpus_allowed_list:\s*([0-9]+).*/\1/p' /proc/self/status)

job ./share own
expect_none MEP

job I_MPI_DEBUG=5 MEP_ENDPOINTS=3 OMP_NUM_THREADS=2 MEP_SHM_LMT=shm taskset -c "$cpu" ./share own
expect_lines 'MEP: rank +host +CPUs +threads +endpoints +NIC +transport' \
    "MEP: +0 +$host +$cpu +2 +3 +- +shm" "MEP: +1 +$host +$cpu +2 +3 +- +shm" \
    'MEP: setting: MEP_REPORT=1, from I_MPI_DEBUG' 'MEP: setting: MEP_ENDPOINTS=3' \
    "MEP: advice for ranks 0-1: more threads than CPUs \(4 on 1 of $host\);.*"
expect_none 'shared|promise|CMA'

# One rank's wish is enough.
job MEP_FABRICS=ofi ./describe : -np 1 -env MEP_REPORT 1 ./describe
expect_lines "MEP: +2 +$host .* lo +ofi:(net|tcp).*" 'MEP: advice for ranks 0-2: .*through the network;.*'

job MEP_REPORT=1 ./without-cma ./describe
expect_lines 'MEP: +0 .* shm' 'MEP: advice for ranks 0-1: CMA is denied.*'
if "$prefix/bin/mepinfo" cma | grep -q 'state: works'; then
    job MEP_REPORT=1 ./describe
    expect_lines 'MEP: +0 .* shm\+cma'
    expect_none 'CMA is denied'
fi

job MEP_REPORT=1 MEP_ENDPOINTS=1 ./share own
expect_lines 'MEP: advice for ranks 0-1: threads shared endpoint 0, .*; set MEP_ENDPOINTS=3'
job MEP_REPORT=1 ./share one
expect_lines 'MEP: advice for ranks 0-1: threads shared a communicator, and so endpoint 1;.*'
expect_none promise

job MEP_REPORT=1 MEP_THREAD_SPLIT=1 ./share one
expect_lines 'MEP: advice for ranks 0-1: the promise of thread split was broken: .* on endpoint 1 .*'
job MEP_REPORT=1 MEP_THREAD_SPLIT=1 ./share own
expect_none 'shared|promise'
# One thread at a time keeps the promise, though it still costs speed.
job MEP_REPORT=1 MEP_THREAD_SPLIT=1 ./share turns
expect_lines 'MEP: advice for ranks 0-1: threads shared a communicator.*'
expect_none promise

for split in 0 1; do
    job MEP_REPORT=1 MEP_THREAD_SPLIT=$split ./share progress
    expect_lines 'MEP: advice for ranks 0-1: a thread that only waits or tests kept taking endpoint 0 .*'
    expect_none 'shared|promise'
done

if unshare -Ur true 2>/dev/null; then
    job MEP_REPORT=1 unshare -Ur ./describe
    expect_lines 'MEP: advice for ranks 0-1: CMA is denied between different user namespaces,.*'
    expect_none yama
fi
