#!/usr/bin/env bash
# UCX is told the job's size, by which it chooses transports that scale.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"

build describe support/programs/describe.c
job MEP_FABRICS=shm:ucx MPIR_CVAR_NUM_CLIQUES=2 UCX_LOG_LEVEL=debug ./describe : -np 3 ./describe
expect_lines '.* estimated number of endpoints is 3' '.* estimated number of endpoints per node is 3'
