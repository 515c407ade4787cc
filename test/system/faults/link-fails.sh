#!/usr/bin/env bash
# A link that drops packets or is cut for a while loses no data. One that stays cut ends the job
# with a line that names the peer, and a peer that is only busy does not.
# shellcheck source-path=SCRIPTDIR source=deaths.bash
source "$(dirname "$0")/deaths.bash"

hash tc || skip "needs tc, from iproute2"
build talker system/faults/talker.c
# mpirun's own connection takes veth0.
add_link veth1 198.51.100
for namespace in "${namespaces[@]}"; do
    ip -n "$namespace" link add sink type veth peer name sink-end
done
declare -A drivers=([net]=FI_PROVIDER=net [tcp]=FI_PROVIDER=tcp [ucx]=MEP_FABRICS=shm:ucx)

# drop INTERFACE MASK: a packet that arrives vanishes if its IP checksum has none of these bits
drop() {
    for namespace in "${namespaces[@]}"; do
        tc -n "$namespace" qdisc add dev "$1" ingress || skip "this kernel has no ingress qdisc"
        tc -n "$namespace" filter add dev "$1" ingress protocol all u32 match u16 0 "$2" at 10 \
            action mirred egress redirect dev sink || skip "this kernel cannot drop packets"
    done
}

mend() {
    for namespace in "${namespaces[@]}"; do
        tc -n "$namespace" qdisc delete dev "$1" ingress
    done
}

# start_all SETTINGS MODE...: a job for each mode and driver, all at once to share the waits
start_all() {
    local mode driver name
    rm -f stop ./*.up
    names=()
    for mode in "${@:2}"; do
        for driver in "${!drivers[@]}"; do
            names+=("$mode-$driver")
            start "$mode-$driver" "${drivers[$driver]} $1" -ppn 1 -f hosts ./talker "$mode" "$mode-$driver"
        done
    done
    for name in "${names[@]}"; do
        within 30 "$name is up" test -e "$name.up"
    done
}

expect_all_well() {
    touch stop
    for name in "${names[@]}"; do
        finish "$name" 0
        [[ ! -s output ]] || fail "it should have been silent"
    done
}

resent() {
    ip netns exec "${namespaces[0]}" sed -nE 's/^Tcp:( -?[0-9]+){12}.*/\1/p' /proc/net/snmp
}

has_resent() {
    (($(resent) >= $1))
}

start_all MEP_NIC=veth0 stream listen
drop veth0 0x000f
within 30 "packets are lost" has_resent $(($(resent) + 30))
mend veth0
drop veth0 0
sleep 2
mend veth0
sleep 1
ip -n "${namespaces[1]}" link set veth0 down
sleep 1
ip -n "${namespaces[1]}" link set veth0 up
expect_all_well

# Longer than the ranks' limit and than mpirun's, which is 7 s.
start_all 'MEP_NIC=veth1 MEP_LINK_TIMEOUT=2' listen flood
start pager MEP_LINK_TIMEOUT=2 -H "${hosts[1]}" -outfile-pattern paged sh -c \
    'touch pager.up; sleep 0.5; head -c 30000000 /dev/zero'
within 30 "it is up" test -e pager.up
kill -STOP "${jobs_by_name[pager]}"
sleep 9
kill -CONT "${jobs_by_name[pager]}"
names+=(pager)
expect_all_well

# expect_all_cut LINK ADDRESS_PATTERN
expect_all_cut() {
    local began
    began=$(now_ms)
    for name in "${names[@]}"; do
        finish "$name" 1
        sed -i "/^MEP: rank 1: the link to rank 0 at $2.1 through $1 has been dead for 2 s;/d" output
        [[ ! -s output && $name == stream* && $1 == veth1 ]] ||
            expect_only "MEP: rank 0: the link to rank 1 at $2.2 through $1 has been dead for 2 s; .*"
    done
    (($(now_ms) - began < 10000)) || fail "that took too long"
}

start_all 'MEP_NIC=veth1 MEP_LINK_TIMEOUT=2' stream listen
drop veth1 0
expect_all_cut veth1 198.51.100
expect_nothing_left 0

# The other host is on its own then. In the last job, no rank is in MPI to notice.
start_all 'MEP_NIC=veth0 MEP_LINK_TIMEOUT=2' stream listen
start asleep MEP_LINK_TIMEOUT=2 -H "${hosts[1]}" sh -c 'touch asleep.up; sleep 60'
within 30 "it is up" test -e asleep.up
drop veth0 0
expect_all_cut veth0 192.0.2
finish asleep 255
expect_only "MEP: the job has lost its ranks on ${hosts[1]}: that host has stopped answering"
expect_nothing_left 10
