#!/usr/bin/env bash
# The launcher takes ranks back for a session after MPI_Finalize or for another program, however
# they are connected, and ends the job if one stays away or dies.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"

build restart support/programs/restart.c
job -pmi-port ./restart nothing
expect_lines 'nothing: 1'
job sh -c './restart nothing; true'
expect_lines 'nothing: 1'
job MEP_STATS=ipm MEP_REPORT=1 MEP_TIMEOUT=25 ./restart nothing
expect_lines 'nothing: 1'
job ./restart spawn
expect_lines 'spawn: 1' 'nothing: 0'

for way in MEP_FABRICS=shm MEP_FABRICS=ofi -pmi-port; do
    job "$way" sh -c './restart first && ./restart spawn && ./restart last'
    expect_lines 'first: 1' 'spawn: 1' 'nothing: 0' 'last: 1'
done
job ./restart script
expect_lines 'script: 1' 'child: 0' 'orphan: 0'
job ./restart nests
expect_lines 'nests: 1' 'MEP: the connection to the launcher .* is closed: .*'

FI_TCP_IFACE=lo timeout 30 ./restart spawn >output 2>&1 || fail "without mpirun: exit status $?"
expect_lines 'spawn: 0' 'nothing: 0'

! try_job ./restart leaves || fail "the job succeeded"
expect_lines '.*rank 1 of the job is in the group, but has ended .*'
! try_job ./restart dies || fail "the job succeeded"
expect_lines 'MEP: rank 1 on .* exited with status 3 .*'
