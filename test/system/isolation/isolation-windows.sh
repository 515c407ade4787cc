#!/usr/bin/env bash
# One-sided operations reach only what a window exposes, while it does, on every path.
# shellcheck source-path=SCRIPTDIR source=isolation.bash
source "$(dirname "$0")/isolation.bash"

build range system/isolation/range.c
job ./range CMA
job MEP_SHM_LMT=shm ./range
job MEP_FABRICS=ofi ./range
job MEP_FABRICS=ofi MEP_OFI_RMA=0 ./range
job MEP_FABRICS=ucx ./range

# Where only the target can tell, it ends the job.
build detached system/isolation/detached.c
report='MEP: rank 0: MPI_ERR_RMA_RANGE: rank 1 asked for [0-9]+ bytes at .* not attached to the window'
for kind in 0 1 2 3 4; do
    for shape in 0 1 2; do
        expect_report "$report" MEP_SHM_LMT=shm ./detached $kind $shape
    done
done
for fabrics in ofi ucx; do
    expect_report "$report" MEP_FABRICS=$fabrics ./detached 0 0
    expect_report "$report" MEP_FABRICS=$fabrics ./detached 1 2
done
