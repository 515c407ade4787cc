#!/usr/bin/env bash
# Jobs that stay on their host listen only to that host, also if they spawn there or do without
# shared memory, unless they name a NIC.
# shellcheck source-path=SCRIPTDIR source=../network/links.bash
source "$(dirname "$0")/../network/links.bash"

make_hosts
build family system/hosts/family.c
build traffic system/network/traffic.c

# expect_listening ADDRESS COMMAND: so do all sockets of the host, while the children live
expect_listening() {
    on_first_host "unset HYDRA_IFACE HYDRA_LAUNCHER; $2 'ss -Hltn'"
    [[ $(awk '$1 == "LISTEN" { sub(/(%.*)?:[0-9]+$/, "", $4); print $4 }' output | sort -u) == "$1" ]] ||
        fail "not all sockets listen on $1"
}

for fabrics in shm:ofi shm:ucx ofi ucx; do
    expect_listening 127.0.0.1 "MEP_FABRICS=$fabrics mpirun -np 2 ./family"
    expect_listening 127.0.0.1 "MEP_FABRICS=$fabrics ./family"
done
for settings in MEP_NIC=veth0 'MEP_FABRICS=ofi MEP_NIC=veth0' 'MEP_FABRICS=ucx UCX_NET_DEVICES=veth0'; do
    on_first_host "$settings mpirun -np 2 ./family 'ss -Hltn'"
    expect_lines "LISTEN .* ${hosts[0]}:[0-9]+ .*"
done

# Ranks that the launcher takes for one host may have a loopback interface each.
on_first_host "MEP_FABRICS=ofi mpirun -np 1 ./traffic large : -np 1 ip netns exec ${namespaces[1]} ./traffic large"

# Another host that is given such a port learns why it cannot connect.
on_first_host "./family 'cat port' >name"
on_first_host "! unshare --uts bash -c 'hostname other && ./family name'"
expect_lines '.*listens only to its own host.*MEP_NIC.*'
