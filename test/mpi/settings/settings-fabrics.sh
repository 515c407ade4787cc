#!/usr/bin/env bash
# libfabric or UCX is loaded when a job needs the network, and only then.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"

on_node=(libfabric_loaded=0 ucx_loaded=0 fabric_endpoint=absent)
on_network=(libfabric_loaded=1 ucx_loaded=0 fabric_endpoint=1 signals_taken=0)
on_ucx=(libfabric_loaded=0 ucx_loaded=1 fabric_endpoint=1 signals_taken=0)

build describe support/programs/describe.c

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

job MEP_FABRICS=shm:ucx ./describe
expect_lines "${on_node[@]}"
job MEP_FABRICS=ucx ./describe
expect_lines "${on_ucx[@]}"
job MEP_FABRICS=shm:ucx MPIR_CVAR_NUM_CLIQUES=2 ./describe
expect_lines "${on_ucx[@]}"
if grep -q ' UCX ' output; then
    fail "UCX has complained"
fi
try_job MEP_FABRICS=ucx UCX_TLS=none ./describe && fail "the job started"
expect_lines 'MEP: UCX .* cannot start \(UCX_TLS=none, UCX_NET_DEVICES=lo\): .*'
