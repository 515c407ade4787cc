#!/usr/bin/env bash
# Between two hosts, mepcheck tries each NIC by itself, and outlives one that leads nowhere.
# shellcheck source-path=SCRIPTDIR source=links.bash
source "$(dirname "$0")/links.bash"
# shellcheck source-path=SCRIPTDIR source=../tools/mepcheck.bash
source "$tests/system/tools/mepcheck.bash"

make_hosts
add_link veth1 198.51.100
add_dead_end bridge0 203.0.113.1 203.0.113.1
# The second link's ends no longer find each other.
ip -n "${namespaces[0]}" route add prohibit 198.51.100.2/32
ip -n "${namespaces[1]}" route add prohibit 198.51.100.1/32

on_first_host 'mpirun -np 2 -ppn 1 -hostfile hosts mepcheck --time 1 --timeout 15 ofi; [[ $? == 1 ]]'
expect_rows 'ofi 1 1' 'ofi/veth0 1 1' 'ofi/veth1 1 0'
expect_lines 'broken: ofi/veth1 between .* and .*: .*' 'verdict: BROKEN'
! grep '^ofi/bridge0' output || fail "it has tried a NIC that is private to each host"
