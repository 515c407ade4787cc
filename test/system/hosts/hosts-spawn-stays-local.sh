#!/usr/bin/env bash
# Jobs that spawn on their own host listen only to that host, unless MEP_NIC names a NIC.
# shellcheck source-path=SCRIPTDIR source=../network/links.bash
source "$(dirname "$0")/../network/links.bash"

make_hosts
build family system/hosts/family.c

# expect_listening ADDRESS COMMAND: so do all sockets of the host, while the children live
expect_listening() {
    on_first_host "unset HYDRA_IFACE HYDRA_LAUNCHER; $2 'ss -Hltn'"
    [[ $(awk '$1 == "LISTEN" { sub(/(%.*)?:[0-9]+$/, "", $4); print $4 }' output | sort -u) == "$1" ]] ||
        fail "not all sockets listen on $1"
}

for fabrics in shm:ofi shm:ucx; do
    expect_listening 127.0.0.1 "MEP_FABRICS=$fabrics mpirun -np 2 ./family"
    expect_listening 127.0.0.1 "MEP_FABRICS=$fabrics ./family"
done
on_first_host "MEP_NIC=veth0 mpirun -np 2 ./family 'ss -Hltn'"
expect_lines "LISTEN .* ${hosts[0]}:[0-9]+ .*"

# Another host that is given such a port learns why it cannot connect.
on_first_host "./family 'cat port' >name"
on_first_host "! unshare --uts bash -c 'hostname other && ./family name'"
expect_lines '.*listens only to its own host.*MEP_NIC.*'
