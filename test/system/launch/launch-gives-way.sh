#!/usr/bin/env bash
# The report tells that mpirun has given way to another job, and does not ask for pinning.
# shellcheck source-path=SCRIPTDIR source=launch.bash
source "$(dirname "$0")/launch.bash"

[[ ${TEST_IS_APART:-} ]] || skip "other jobs cannot be hidden without a network namespace"
use_two_cpus
build describe support/programs/describe.c
export MEP_REPORT=1 OMP_NUM_THREADS=1

job ./describe
! grep -q 'did not pin' output || fail "there is no other job"

# shellcheck disable=SC2016 # the ranks expand it
mpirun -n 2 sh -c 'touch "up$PMI_RANK"; until [ -e over ]; do sleep 0.1; done' </dev/null &
await test -e up0 -a -e up1 || fail "the first job has not started"
try_job ./describe || true
touch over
wait
expect_lines 'MEP: advice for ranks 0-1: mpirun did not pin, since another job .*'
! grep -q 'pin them apart' output || fail "it asks for what mpirun has declined"
