#!/usr/bin/env bash
# Long collectives load and store device buffers in chunks, as their algorithms go along.
# shellcheck source-path=SCRIPTDIR source=cuda.bash
source "$(dirname "$0")/cuda.bash"

build_on_device overlap
job "$stand_in" ./overlap node
job "$stand_in" MEP_FABRICS=ofi MPIR_CVAR_NUM_CLIQUES=2 ./overlap

# A copy that ends late shows a load that is not awaited, and a prompt one a store that is too early.
build_on_device collectives
job "$driver" ./collectives long : -np 1 ./collectives long
job "$driver" MPIR_CVAR_NUM_CLIQUES=2 ./collectives long : -np 1 ./collectives long
job "$driver" MPIR_CVAR_NUM_CLIQUES=2 STAND_IN_PROMPT=1 MEP_ADJUST_ALLTOALL=brucks \
    MEP_ADJUST_ALLGATHER=ring MEP_ADJUST_ALLREDUCE=recursive_halving MEP_ADJUST_GATHER=leader \
    ./collectives long : -np 1 ./collectives long
