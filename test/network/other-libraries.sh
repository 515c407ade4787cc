#!/usr/bin/env bash
# The installation also works with libraries other than those that it was built against:
# conda-forge's libfabric 2 and UCX, and the psm3 provider of Intel's, which has psm2's rules.
# They are fetched once, into ~/.cache/mep-tests.
# shellcheck source-path=SCRIPTDIR source=links.bash
source "$(dirname "$0")/links.bash"

cache=${XDG_CACHE_HOME:-$HOME/.cache}/mep-tests
conda=$cache/libfabric-2.6-ucx-1.22 intel=$cache/impi-rt-2021.18.1
mkdir -p "$cache"
hash micromamba || skip "needs micromamba"
[[ -e $conda/lib/libucp.so.0 && -e $conda/lib/libfabric.so.1 ]] ||
    micromamba create -qy -p "$conda" -c conda-forge libfabric=2.6 ucx=1.22 ||
    skip "cannot fetch libfabric and UCX from conda-forge"

build traffic network/traffic.c
for program in stress one-sided spawn; do
    build $program mpi/$program.c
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

newer=LD_LIBRARY_PATH=$conda/lib
expect_in_use "  ofi: libfabric's provider tcp, .*" "$newer"
expect_in_use '  ucx: UCX 1\.22.*' "$newer"
for fabrics in ofi ucx; do
    expect_working "$newer" MEP_FABRICS=$fabrics
    job "$newer" MEP_FABRICS=$fabrics ./spawn
done

if [[ ! -e $intel/psm3/libpsm3-fi.so ]]; then
    { python3 -m venv "$intel" &&
        "$intel/bin/pip" install -q --no-deps --only-binary :all: impi-rt==2021.18.1; } ||
        skip "cannot fetch psm3 from PyPI"
    mkdir -p "$intel/psm3"
    cp "$intel/lib/libpsm3-fi.so" "$intel/psm3"
fi
psm3=("FI_PROVIDER_PATH=$intel/psm3" FI_PROVIDER=psm3 FI_PSM3_NAME_SERVER=0)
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
