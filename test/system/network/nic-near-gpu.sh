#!/usr/bin/env bash
# What a NIC moves to or from a GPU takes the NIC nearest to that, which here is not the rank's.
# shellcheck source-path=SCRIPTDIR source=../gpu/cuda.bash
source "$(dirname "$0")/../gpu/cuda.bash"
# shellcheck source-path=SCRIPTDIR source=strict.bash
source "$tests/system/network/strict.bash"

taskset -c 0 true || skip "needs CPU 0"
build_on_device path
build_on_device messages
"$tests/system/network/make-sysfs" host
export STRICT_PROVIDERS=cxi STRICT_HMEM=1 STRICT_TRAFFIC=counts STRICT_NICS=mlx5_0,mlx5_3

# run [K=V...] PROGRAM [ARGUMENT...]
run() {
    rm -f counts
    job taskset -c 0 env "HWLOC_FSROOT=$PWD/host" \
        "LD_LIBRARY_PATH=$PWD/stand-in:$LD_LIBRARY_PATH" "$@"
    cat counts >>output
}

# Rank 0 sends twice so much from its GPU.
run MEP_GDRCOPY=0 ./path 30000
expect_lines '0 cxi mlx5_3 60000' '1 cxi mlx5_3 0' 'receiver copies=0 .*'
# These are sent from the host's memory, and only received by the NIC.
run MEP_GPUDIRECT_SEND_THRESH=30000 ./path 1000000
expect_lines '1 cxi mlx5_3 0' 'receiver copies=0 .*'
grep -q '^0 cxi mlx5_3' counts && fail "the sender has opened the NIC of its GPU"
run MEP_NIC=mlx5_0 ./path 30000
grep -q mlx5_3 counts && fail "a NIC is used that MEP_NIC does not name"

run MEP_GDRCOPY=0 MEP_GPUDIRECT_SEND_THRESH=3M STRICT_NICS=mlx5_0,mlx5_1,mlx5_3 ./messages
run STRICT_PROVIDERS='verbs;ofi_rxm' ./messages
