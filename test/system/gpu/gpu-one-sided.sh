#!/usr/bin/env bash
# One-sided operations on device buffers, by CUDA IPC and by messages.
# shellcheck source-path=SCRIPTDIR source=cuda.bash
source "$(dirname "$0")/cuda.bash"

build_on_device one-sided
job "$driver" ./one-sided
job "$driver" MEP_CUDA_IPC=0 MEP_GDRCOPY=0 ./one-sided
job "$driver" MEP_FABRICS=ofi ./one-sided
