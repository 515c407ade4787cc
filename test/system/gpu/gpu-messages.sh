#!/usr/bin/env bash
# Point-to-point on device buffers, in each way that the data can take.
# shellcheck source-path=SCRIPTDIR source=cuda.bash
source "$(dirname "$0")/cuda.bash"

build_on_device messages
job "$driver" ./messages
job "$driver" MEP_CUDA_IPC=0 MEP_GDRCOPY=0 MEP_SHM_LMT=direct ./messages
job "$driver" MEP_CUDA_IPC=keep STAND_IN_FREE_MAPPED=1 MEP_SHM_EAGER_THRESHOLD=0 ./messages
job "$driver" MEP_SHM_LMT=off STAND_IN_PROMPT=1 ./messages
job "$driver" STAND_IN_NO_IPC=1 ./messages
job "$driver" MEP_FABRICS=ofi ./messages
job "$driver" MEP_FABRICS=ofi MEP_OFI_RMA=1 MEP_EAGER_THRESHOLD=1K ./messages

build_on_device flood
job "$driver" MEP_UNRECEIVED_LIMIT=4M ./flood
job "$driver" MEP_UNRECEIVED_LIMIT=4M MEP_FABRICS=ofi ./flood
