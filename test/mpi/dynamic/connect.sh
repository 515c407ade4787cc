#!/usr/bin/env bash
# Two jobs that were started apart meet through a port, and a wrong port is an MPI error.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"

build port support/programs/port.c
for fabrics in shm:ofi ofi shm:ucx ucx; do
    mkdir "$fabrics"
    (cd "$fabrics" && job MEP_FABRICS="$fabrics" ../port accept "$scratch/$fabrics.name") &
    server=$!
    job MEP_FABRICS="shm:${fabrics#shm:}" ./port connect "$fabrics.name"
    wait "$server"
done
