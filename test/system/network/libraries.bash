# Network libraries other than those that MEP was built against: conda-forge's libfabric 2 and UCX,
# the psm3 provider of Intel's, which has psm2's rules, and the strict provider (see strict.h). The
# first three are fetched once, into ~/.cache/mep-tests. Each function fails if its library is missing.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/mep-tests
conda=$cache/libfabric-2.6-ucx-1.22 intel=$cache/impi-rt-2021.18.1
newer=LD_LIBRARY_PATH=$conda/lib
psm3=("FI_PROVIDER_PATH=$intel/psm3" FI_PROVIDER=psm3 FI_PSM3_NAME_SERVER=0)

fetch_newer() {
    [[ -e $conda/lib/libucp.so.0 && -e $conda/lib/libfabric.so.1 ]] && return
    mkdir -p "$cache" && micromamba create -qy -p "$conda" -c conda-forge libfabric=2.6 ucx=1.22
}

fetch_psm3() {
    [[ -e $intel/psm3/libpsm3-fi.so ]] && return
    python3 -m venv "$intel" &&
        "$intel/bin/pip" install -q --no-deps --only-binary :all: impi-rt==2021.18.1 &&
        install -D -t "$intel/psm3" "$intel/lib/libpsm3-fi.so"
}

# build_strict DIRECTORY
build_strict() {
    mkdir -p "$1"
    cc -std=gnu11 -D_GNU_SOURCE -O1 -g -Wall -Wextra -Werror -shared -fPIC -fvisibility=hidden \
        -DREAL_LIBRARY="\"$(realpath "$(cc -print-file-name=libfabric.so)")\"" \
        "${tests:?}"/system/network/strict-*.c -o "$1/libfabric.so.1"
}

# network_settings NAME: prints the settings that put all of a job's messages on that network
network_settings() {
    case $1 in
    rxm) echo 'MEP_FABRICS=ofi FI_PROVIDER=tcp;ofi_rxm' ;;
    net) echo MEP_FABRICS=ofi FI_PROVIDER=net ;;
    tcp-2.6) fetch_newer >&2 && echo MEP_FABRICS=ofi FI_PROVIDER=tcp "$newer" ;;
    psm3) fetch_psm3 >&2 && echo MEP_FABRICS=ofi "${psm3[@]}" PSM3_DEVICES=self,shm ;;
    strict) build_strict "${scratch:?}/strict" && echo MEP_FABRICS=ofi "LD_LIBRARY_PATH=$scratch/strict" ;;
    strict-*) echo "STRICT_PROVIDERS=${1#*-} $(network_settings strict)" ;;
    ucx) echo MEP_FABRICS=ucx ;;
    ucx-1.22) fetch_newer >&2 && echo MEP_FABRICS=ucx "$newer" ;;
    *) echo "there are rxm, net, tcp-2.6, psm3, strict, strict-PROVIDER, ucx and ucx-1.22" >&2 && false ;;
    esac
}
