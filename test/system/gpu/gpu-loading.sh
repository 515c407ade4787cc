#!/usr/bin/env bash
# MEP notices a driver that is loaded late, loads none unasked, and says whether it has one.
# shellcheck source-path=SCRIPTDIR source=cuda.bash
source "$(dirname "$0")/cuda.bash"

build_on_device late
job "$driver" ./late
job "$driver" TEST_PAUSE=1 MEP_FABRICS=ofi ./late
job "$driver" TEST_LOADER=1 ./late
job "$driver" ./late threads

job "$driver" ./late ask
expect_lines 'cuda=1 hip=0'
job "$driver" PSM2_CUDA=1 ./late ask
expect_lines 'cuda=1 hip=0'
job "$driver" PSM2_CUDA=0 ./late ask
expect_lines 'cuda=0 hip=0'
job "$stand_in" STAND_IN_NO_DEVICE=1 ./late ask
expect_lines 'cuda=0 hip=0'

# UCX hooks the calls that move the heap's end.
build heap system/gpu/heap.c
job "$driver" MEP_FABRICS=ucx ./heap

mkdir old broken
cc -shared -x c /dev/null -o old/libcuda.so.1
job "LD_LIBRARY_PATH=$PWD/old:${LD_LIBRARY_PATH:-}" ./late ask
expect_lines 'cuda=0 hip=0' '.*libcuda.so.1 has no cu.*: use CUDA 11 or later'

# The machine may have a driver, so this hides it.
touch broken/libcuda.so.1
job "LD_LIBRARY_PATH=$PWD/broken:${LD_LIBRARY_PATH:-}" PSM2_CUDA=1 ./late ask
expect_lines 'cuda=0 hip=0' '.*PSM2_CUDA is on, but all buffers are taken for host memory: .*'
