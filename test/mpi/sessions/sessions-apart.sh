#!/usr/bin/env bash
# A session begins, and a communicator is made, without the ranks that have no part in it.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"

build latecomer support/programs/latecomer.c

# three [K=V...] [OPTION...] MODE, in a directory of its own, so that the jobs can run side by side
three() {
    local settings=() program=$PWD/latecomer
    while [[ $1 == *=* ]]; do
        settings+=("$1")
        shift
    done
    cd "$(mktemp -dp .)"
    job "${settings[@]}" "${@:1:$#-1}" "$program" "${@: -1}" : -np 1 "$program" "${@: -1}"
}

side_by_side() {
    local way jobs=() job
    for way; do
        # shellcheck disable=SC2086
        three $way &
        jobs+=($!)
    done
    for job in "${jobs[@]}"; do
        wait "$job"
    done
}

side_by_side never missed session init waits after '-pmi-port session'
side_by_side 'MEP_FABRICS=ofi session' 'MEP_FABRICS=ucx init' 'MPIR_CVAR_NUM_CLIQUES=2 waits'

(three MEP_STATS=ipm never && expect_lines 'MEP: warning: no profile is written, since rank 2 .*')
(three MEP_STATS=ipm session && { grep -q MPI_Allreduce stats.ipm || fail "no profile"; })
