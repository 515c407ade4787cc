#!/usr/bin/env bash
# MPI-IO on device buffers.
# shellcheck source-path=SCRIPTDIR source=cuda.bash
source "$(dirname "$0")/cuda.bash"

build_on_device files
job "$driver" ./files
