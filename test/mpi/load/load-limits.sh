#!/usr/bin/env bash
# Past each limit of doc/limits.md there is an error, and soon, within 3 GiB of address space. Most of
# mpirun's are in system/launch/refusals.txt, and that of the boards in mpi/coll/collective-fallbacks.c.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"

build limits mpi/load/helpers/limits.c
ulimit -v $((3 << 20))

# Where the ranks have nothing to do with each other, one is enough.
alone() {
    last_job=$*
    timeout -k 5 30 ./limits "$@" >output 2>&1 || fail "exit status $?"
}

job ./limits communicators
job ./limits requests
for limit in persistent-requests error-codes info-texts tags sizes nesting packed-buffers ops; do
    alone "$limit"
done
# All kinds of handles have the one limit, but most would take gigabytes to get there.
for kind in ops errhandlers keyvals infos datatypes groups; do
    alone "$kind" 32
done

try_job MEP_UNRECEIVED_LIMIT=unlimited ./limits unreceived-messages && fail "the job went on"
expect_lines '.*out of memory.* with [0-9]+ MiB of messages .* from rank 0; .* lower MEP_UNRECEIVED_LIMIT.*'
try_job MEP_ENDPOINTS=65 ./limits tags && fail "the job went on"
expect_lines '.*MEP_ENDPOINTS.*65.* 1 to 64.*'

{ echo 'mep-tuning 1' && printf '#\n%.0s' {1..100000} && echo end; } >tuning
try_job MEP_TUNING_FILE=tuning ./limits tags && fail "the job went on"
expect_lines '.*tuning.* 100,?000 .*'
truncate -s 65M hosts
try_job -hostfile hosts ./limits tags && fail "the job went on"
expect_lines '.*hosts.* 64 MiB.*'
