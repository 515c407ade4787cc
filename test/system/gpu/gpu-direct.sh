#!/usr/bin/env bash
# A NIC that can reach device memory moves messages itself, within the thresholds.
# shellcheck source-path=SCRIPTDIR source=cuda.bash
source "$(dirname "$0")/cuda.bash"
# shellcheck source-path=SCRIPTDIR source=paths.bash
source "$tests/system/gpu/paths.bash"
# shellcheck source-path=SCRIPTDIR source=../network/strict.bash
source "$tests/system/network/strict.bash"
stand_in=LD_LIBRARY_PATH=$PWD/stand-in:$LD_LIBRARY_PATH
export STRICT_PROVIDERS=cxi STRICT_HMEM=1

path "$mapped" "$mapped" 32
path "$nothing" "$mapped" 33
path "$nothing" "$nothing" MEP_GDRCOPY=0 30000
path "$copied" "$copied" MEP_GDRCOPY=0 30001
path 'copies=6 pinned=6 .*' "$nothing" 5000000
path "$nothing" "$one_segment" PSM2_GPUDIRECT_SEND_THRESH=1M PSM2_GPUDIRECT_RECV_THRESH=99999 100000
path "$one_segment" "$one_segment" PSM2_GPUDIRECT=0 100000
path "$one_segment" "$one_segment" STRICT_HMEM=refuse 100000

build_on_device messages
job "$stand_in" STRICT_PROVIDERS='verbs;ofi_rxm' MEP_GDRCOPY=0 ./messages
job "$stand_in" STRICT_PROVIDERS=opx STRICT_NICS=nic0,nic1 MEP_GPUDIRECT_SEND_THRESH=3M ./messages

export MEP_FABRICS=ucx UCX_TLS=tcp UCX_NET_DEVICES=lo
path "$one_segment" "$one_segment" 200000
# The real library has the stand-in's name, so the dependency is on its path.
cc -shared -x c /dev/null -Wl,-soname,"$(realpath "$(cc -print-file-name=libucp.so)")" -o real-ucp.so
cc "${cuda_flags[@]}" -shared -fPIC "$tests/system/gpu/stand-in-ucx.c" -Wl,--no-as-needed real-ucp.so \
    -o stand-in/libucp.so.0
path "$nothing" "$nothing" MEP_GDRCOPY=0 30000
path 'copies=6 pinned=6 .*' "$nothing" 5000000
