#!/usr/bin/env bash
# mepcheck tries each transport, and names the host that damages data, crashes or hangs.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"
# shellcheck source-path=SCRIPTDIR source=mepcheck.bash
source "$tests/system/tools/mepcheck.bash"
mepcheck=("$prefix/bin/mepcheck" --time 1)
"$prefix/bin/mpicc" -shared -fPIC "$tests/system/tools/faulty-host.c" -o faulty.so

check sound OMP_NUM_THREADS=2 -bind-to none "${mepcheck[@]}" shm memory threads ofi ucx
expect_rows 'shm 1 1' 'shm/copy 1 1' 'memory 1 1' 'ofi 1 1'
expect_lines '\[1/[0-9]+, [0-9]+ s\] shm' 'report: mepcheck.txt' '# verdict: BADLY PINNED.*' \
    "bad pinning: on .*: ranks may run on each other's CPUs.*" '(ucx +1 +1|note: ucx is missing) .*' \
    '(threads +1 +1|note: .* threads are not) .*'
"$prefix/bin/mepcheck" --judge mepcheck.txt >verdict || true
sed -n '1,/^end$/d; s/^# \?//p' mepcheck.txt | diff - verdict || fail "the report has another verdict"

# Three hosts, of which the last is faulty.
check broken MPIR_CVAR_NUM_CLIQUES=3 "${mepcheck[@]}" ofi all : -np 1 \
    env LD_PRELOAD="$PWD/faulty.so" TEST_FAULT=flip "${mepcheck[@]}" ofi all
expect_rows 'ofi 3 1' 'all 1 0'
expect_lines 'broken hosts: [^,]*:2' 'verdict: BROKEN' \
    'broken: ofi on .*:2, with every partner: wrong data: .*:2 says: after MPI_Sendrecv, byte 4194306 .*'

check broken LD_PRELOAD="$PWD/faulty.so" TEST_FAULT=crash "${mepcheck[@]}" ofi memory
expect_rows 'memory 1 1'
expect_lines 'broken: ofi on .*: failure: .*'
check broken LD_PRELOAD="$PWD/faulty.so" TEST_FAULT=stop "${mepcheck[@]}" --timeout 3 ofi
expect_lines 'broken: (probe/)?ofi on .*: (no end in time|failure: .*TIMEOUT).*'

for arguments in '-o missing/file' nic '-t 0' '-t 9000'; do
    status=0
    # shellcheck disable=SC2086 # several words
    try_job "${mepcheck[@]}" $arguments || status=$?
    [[ $status == 2 && $(grep -c 'mepcheck: ' output) == 1 ]] || fail "not refused in one message"
done
! timeout 30 "${mepcheck[@]}" >output 2>&1 || fail "it ran on one rank"
expect_lines '.*there is only one rank.*'
