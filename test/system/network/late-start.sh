#!/usr/bin/env bash
# MEP gives the libraries their variables without moving the environment under other threads.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"

build late-start system/network/late-start.c
job MEP_FABRICS=shm:ofi ./late-start
job MEP_FABRICS=shm:ucx ./late-start
