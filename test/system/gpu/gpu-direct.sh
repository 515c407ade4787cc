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
path "$nothing" "$nothing" 5000000
path 'copies=6 pinned=6 .*' "$nothing" MEP_GPUDIRECT_SEND_THRESH=1M 5000000
# Only Omni-Path has a limit of its own.
path "$nothing" "$nothing" STRICT_PROVIDERS=opx MEP_GDRCOPY=0 30000
path "$copied" "$copied" STRICT_PROVIDERS=opx MEP_GDRCOPY=0 30001
path "$nothing" "$one_segment" PSM2_GPUDIRECT_SEND_THRESH=1M PSM2_GPUDIRECT_RECV_THRESH=99999 100000
path "$one_segment" "$one_segment" PSM2_GPUDIRECT=0 100000
path "$one_segment" "$one_segment" STRICT_HMEM=refuse 100000

# The network is open before the driver is loaded. A program that cannot load it is spared FI_HMEM.
build_on_device late
job "$stand_in" MEP_TRACE=provider TEST_DIRECT=1 ./late
expect_lines '.*the program may use libcuda.so.1'
job "$stand_in" MEP_TRACE=provider python3 -c "import ctypes
mpi = ctypes.CDLL('$prefix/lib/libmpi.so')
exit(mpi.MPI_Init(None, None) or mpi.MPI_Finalize())"
expect_lines '.*the program may use libcuda.so.1'
build on-host system/gpu/on-host.c
job "$stand_in" MEP_TRACE=provider ./on-host
expect_lines '.*the program gets no GPUDirect .*'

build_on_device messages
job "$stand_in" STRICT_PROVIDERS='verbs;ofi_rxm' MEP_GDRCOPY=0 ./messages
job "$stand_in" STRICT_PROVIDERS=opx STRICT_NICS=nic0,nic1 MEP_GPUDIRECT_SEND_THRESH=3M ./messages
# A registration may fail after its trial has passed.
job "$stand_in" STRICT_FULL=40 MEP_GDRCOPY=0 MEP_TRACE=protocol ./messages
expect_lines '.* are copied: they are not registered'

export MEP_FABRICS=ucx UCX_TLS=tcp UCX_NET_DEVICES=lo
path "$one_segment" "$one_segment" 200000
# The real library has the stand-in's name, so the dependency is on its path.
cc -shared -x c /dev/null -Wl,-soname,"$(realpath "$(cc -print-file-name=libucp.so)")" -o real-ucp.so
cc "${cuda_flags[@]}" -shared -fPIC "$tests/system/gpu/stand-in-ucx.c" -Wl,--no-as-needed real-ucp.so \
    -o stand-in/libucp.so.0
path "$nothing" "$nothing" MEP_GDRCOPY=0 30000
path "$nothing" "$nothing" 5000000
path 'copies=6 pinned=6 .*' "$nothing" MEP_GPUDIRECT_SEND_THRESH=1M 5000000
