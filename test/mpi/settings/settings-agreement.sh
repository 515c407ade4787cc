#!/usr/bin/env bash
# Ranks that differ in a setting on which they must agree do not start, and one of them says why.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"

build describe support/programs/describe.c

try_job ./describe : -np 2 -env I_MPI_FABRICS shm ./describe && fail "the job ran"
expect_lines 'MEP: MEP_FABRICS must be the same on all ranks, but is auto on rank 0 and shm on rank 2'
(($(grep -c MEP: output) == 1)) || fail "expected one message"

try_job MEP_FABRICS=shm ./describe : -np 1 -env MEP_FABRICS ofi ./describe && fail "the job ran"
expect_lines 'MEP: MEP_FABRICS must be the same on all ranks, but is shm on rank 0 and ofi on rank 2'
try_job MEP_FABRICS=shm MPIR_CVAR_NUM_CLIQUES=2 ./describe && fail "the job ran"
expect_lines 'MEP: MEP_FABRICS=shm serves one node, but the job has 2: use shm:ofi'

job ./describe : -np 1 -env MEP_FABRICS ' AUTO' -env MEP_WAIT sleep ./describe
