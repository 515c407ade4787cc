#!/usr/bin/env bash
# libfabric is loaded when a job needs the network, and only then.
# shellcheck source-path=SCRIPTDIR source=script.bash
source "$(dirname "$0")/script.bash"

on_node=(libfabric_loaded=0 fabric_endpoint=absent)
on_network=(libfabric_loaded=1 fabric_endpoint=1)

build describe mpi/helpers/describe.c

job ./describe
expect_lines "${on_node[@]}"
job MEP_FABRICS=ofi ./describe
expect_lines "${on_network[@]}"
job MPIR_CVAR_NUM_CLIQUES=2 ./describe
expect_lines "${on_network[@]}"
job I_MPI_FABRICS=ofi ./describe
expect_lines "${on_network[@]}"
job I_MPI_FABRICS=ofi MEP_FABRICS=shm:ofi ./describe
expect_lines "${on_node[@]}"
