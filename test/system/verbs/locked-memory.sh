#!/usr/bin/env bash
# Under a low ulimit -l, threads and long messages go on, or the job names the limit at its start.
# shellcheck source-path=SCRIPTDIR source=verbs.bash
source "$(dirname "$0")/verbs.bash"

build registered system/verbs/registered.c

# expect_going_on MOST_PINNED_KIB
expect_going_on() {
    expect_lines 'MEP: warning: rank . is short of locked memory, .*; raise ulimit -l' \
        'MEP: warning: rank . cannot register memory .*; raise ulimit -l'
    awk -v most="$1" '$1 == "pinned:" && ($2 == 0 || $2 > most) { exit 1 }' output ||
        fail "a rank pins more than $1 KiB, or nothing"
}

memlock=8192 job MEP_FABRICS=ucx ./registered threads 2
expect_going_on 8192
# Of this, rxm's two pools take 33 MiB.
memlock=43000 job MEP_FABRICS=ofi ./registered threads 4
expect_going_on 38000
# UCX's pool for sends would grow past the limit.
ranks=3 memlock=8192 job MEP_FABRICS=ucx MEP_ENDPOINTS=1 ./registered bursts
# Where rxm's pools do not fit, rxd's may. Its two NICs are on different subnets.
memlock=32768 job MEP_FABRICS=ofi MEP_CONNECT_TIMEOUT=100 ./registered star
expect_lines 'MEP: warning: the job uses .*verbs;ofi_rxd: .* raise ulimit -l.*'
# With a queue for each, the eighth peer would need another pool.
ranks=9 memlock=43000 job MEP_FABRICS=ofi MEP_ENDPOINTS=1 ./registered star
job MEP_FABRICS=ofi MEP_OFI_RMA=1 MEP_TRACE=memory ./registered atomics
expect_lines '.* are not registered: .*'

memlock=8192 try_job MEP_FABRICS=ofi 'FI_PROVIDER=verbs;ofi_rxm' ./registered start && fail "the job started"
expect_lines 'MEP: .*an endpoint of .*verbs.* pins [0-9]+ KiB or more: raise ulimit -l, which is 8192.*'
