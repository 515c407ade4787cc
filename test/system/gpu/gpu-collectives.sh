#!/usr/bin/env bash
# Collectives on device buffers, on one node and on two.
# shellcheck source-path=SCRIPTDIR source=cuda.bash
source "$(dirname "$0")/cuda.bash"

build_on_device collectives
job "$driver" ./collectives : -np 1 ./collectives
job "$driver" MPIR_CVAR_NUM_CLIQUES=2 MEP_GDRCOPY=0 ./collectives : -np 1 ./collectives
