#!/usr/bin/env bash
# The installation also works with the libraries of libraries.bash. This is the short form of
# test/run's TEST_NETWORKS, and adds two hosts with two links.
# shellcheck source-path=SCRIPTDIR source=links.bash
source "$(dirname "$0")/links.bash"
# shellcheck source-path=SCRIPTDIR source=libraries.bash
source "$tests/system/network/libraries.bash"

fetch_newer || skip "cannot fetch libfabric and UCX from conda-forge with micromamba"
build traffic system/network/traffic.c
for program in p2p/stress rma/one-sided dynamic/spawn; do
    build "${program#*/}" mpi/$program.c
done

# expect_working K=V...
expect_working() {
    job "$@" ./stress
    job "$@" ./one-sided
    job "$@" ./traffic threads
    job "$@" ./traffic large
    [[ ! -s output ]] || fail "the library has complained"
}

# expect_in_use LINE K=V...
expect_in_use() {
    env FI_TCP_IFACE=lo UCX_NET_DEVICES=lo "${@:2}" "$prefix/bin/mepinfo" transports >output
    expect_lines "$1"
}

expect_in_use "  ofi: libfabric's provider tcp, .*" "$newer"
expect_in_use '  ucx: UCX 1\.22.*' "$newer"
for fabrics in ofi ucx; do
    expect_working "$newer" MEP_FABRICS=$fabrics
    job "$newer" MEP_FABRICS=$fabrics ./spawn
done

fetch_psm3 || skip "cannot fetch psm3 from PyPI"
expect_in_use "  ofi: libfabric's provider psm3, .*" "${psm3[@]}" PSM3_DEVICES=self,shm
expect_working "${psm3[@]}" PSM3_DEVICES=self,shm MEP_FABRICS=ofi

# Its sockets refuse loopback. They are slower than tcp, which is chosen before them.
make_hosts
add_link veth1 198.51.100
on_first_host "$newer ${psm3[0]} mepinfo transports"
expect_lines "  ofi: libfabric's provider tcp, .*"
for settings in "$newer" "$newer MEP_FABRICS=shm:ucx" "${psm3[*]} PSM3_DEVICES=self,nic"; do
    expect_shares "$settings" large 50
    expect_shares "$settings" threads 50
done
