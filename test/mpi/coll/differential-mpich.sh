#!/usr/bin/env bash
# The differential tests pass with those of MPICH's algorithms that have scratch buffers and that
# only a variable selects.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"

# try PROGRAM SEED COLLECTIVE=ALGORITHM...
try() {
    local choice settings=()
    for choice in "${@:3}"; do
        settings+=("MPIR_CVAR_${choice/=/_INTRA_ALGORITHM=}")
    done
    last_job="$*"
    env "${settings[@]}" SEED="$2" ROUNDS=12 MPIR_CVAR_NUM_CLIQUES=2 FI_TCP_IFACE=lo HYDRA_IFACE=lo \
        timeout -k 5 70 "$prefix/bin/mpirun" -np 4 "./$1" </dev/null >output 2>&1 ||
        fail "exit status $?"
}

build reductions mpi/coll/differential-reductions.c
build moves mpi/coll/differential-moves.c
try reductions 3 IALLREDUCE=tsp_ring IREDUCE=tsp_tree ISCAN=tsp_recursive_doubling \
    IREDUCE_SCATTER=tsp_recexch IREDUCE_SCATTER_BLOCK=tsp_recexch
try reductions 4 IALLREDUCE=tsp_recexch_multiple_buffer IREDUCE=sched_smp ISCAN=sched_smp \
    IREDUCE_SCATTER=sched_pairwise IREDUCE_SCATTER_BLOCK=sched_noncommutative
try moves 5 IALLTOALLW=tsp_inplace IALLTOALL=tsp_brucks IALLGATHER=tsp_brucks \
    IALLGATHERV=tsp_ring IGATHER=tsp_tree ISCATTER=tsp_tree
