#!/usr/bin/env bash
# MPI's copies do not overtake the program's.
# shellcheck source-path=SCRIPTDIR source=cuda.bash
source "$(dirname "$0")/cuda.bash"

build_on_device ordering
job "$driver" ./ordering
job "$driver" MEP_FABRICS=ofi MEP_GDRCOPY=0 ./ordering
