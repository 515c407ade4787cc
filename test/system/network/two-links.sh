#!/usr/bin/env bash
# Between hosts with two links, stripes and endpoints use both, unless a setting names one.
# shellcheck source-path=SCRIPTDIR source=links.bash
source "$(dirname "$0")/links.bash"

make_hosts
add_link veth1 198.51.100
build traffic system/network/traffic.c

for driver in MEP_FABRICS=shm:ofi FI_PROVIDER=tcp MEP_FABRICS=shm:ucx; do
    expect_shares $driver large 50
    expect_shares $driver gaps 50
    expect_shares $driver threads 50
    expect_shares "$driver MEP_NIC=veth1" large 0
done
across MEP_REPORT=1 large
expect_lines 'MEP: +0 .* (veth0,veth1|veth1,veth0) +ofi:.*'
expect_shares HFI_UNIT=1 threads 0
expect_shares FI_TCP_IFACE=veth0 large 100
expect_shares 'MEP_FABRICS=shm:ucx UCX_NET_DEVICES=veth0' large 100
