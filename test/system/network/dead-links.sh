#!/usr/bin/env bash
# An interface that is down or leads nowhere is left out. If it is the only one, the job ends and
# says so. A rank that is only busy is waited for.
# shellcheck source-path=SCRIPTDIR source=links.bash
source "$(dirname "$0")/links.bash"

make_hosts
add_link veth1 198.51.100
ip -n "${namespaces[1]}" link set veth1 down
add_dead_end nowhere 203.0.113.1 203.0.113.2
add_dead_end bridge 198.18.0.1 198.18.0.1
build traffic system/network/traffic.c

# expect_refusal SETTINGS LINE
expect_refusal() {
    on_first_host "! $1 mpirun -np 2 -ppn 1 -hostfile hosts $PWD/traffic large"
    expect_lines "MEP: $2"
}

for driver in MEP_FABRICS=shm:ofi MEP_FABRICS=shm:ucx; do
    expect_shares $driver large 100
    expect_lines 'MEP: the network of nowhere is left out, since rank 0 cannot reach the next .*'
    (($(wc -l <output) == 1)) || fail "there is more than one line"
    expect_refusal "$driver MEP_NIC=veth1" '.*, MEP_NIC=veth1 names no NIC that is up; these .*'
done
expect_refusal 'MEP_NIC=nowhere MEP_CONNECT_TIMEOUT=2' \
    'rank .: rank . at 203.0.113.. cannot be reached through nowhere: .*'
expect_refusal 'FI_PROVIDER=tcp FI_TCP_IFACE=bridge MEP_CONNECT_TIMEOUT=2' \
    'rank .: rank . at 198.18.0.1 cannot be reached through bridge: Connection refused.*'
expect_refusal 'MEP_FABRICS=shm:ucx MEP_NIC=nowhere' \
    'rank .: a transfer with rank . failed on UCX .* \(nowhere\): .*'

for provider in net tcp; do
    across "FI_PROVIDER=$provider MEP_NIC=veth0 MEP_CONNECT_TIMEOUT=1" late
    [[ ! -s output ]] || fail "a busy rank was reported"
done
