#!/usr/bin/env bash
# What the ranks of a node read from the process manager grows with their number, not its square.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"

build describe support/programs/describe.c

# reads RANKS NODES
reads() {
    job HYDRA_DEBUG=1 MPIR_CVAR_NUM_CLIQUES="$2" ./describe serialized \
        : -np $(($1 - 2)) ./describe serialized
    grep -c 'got pmi command (from [0-9]*): get$' output
}

for nodes in 1 2; do
    few=$(reads 4 $nodes) many=$(reads 24 $nodes)
    ((few >= 4 && many <= 7 * few)) || fail "$few reads for 4 ranks, and $many for 24"
done
