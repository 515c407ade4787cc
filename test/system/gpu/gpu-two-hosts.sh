#!/usr/bin/env bash
# A command line written for Open MPI on Omni-Path moves device buffers between two hosts.
# shellcheck source-path=SCRIPTDIR source=../hosts/namespaces.bash
source "$(dirname "$0")/../hosts/namespaces.bash"
# shellcheck source-path=SCRIPTDIR source=cuda.bash
source "$tests/system/gpu/cuda.bash"

make_hosts
build_on_device messages
on_first_host "env ${driver@Q} mpirun -np 2 --map-by ppr:1:node -host ${hosts[0]},${hosts[1]} \
-x PSM2_CUDA=1 -x PSM2_GPUDIRECT=1 -x HFI_UNIT=1 ./messages"
