#!/usr/bin/env bash
# The report names a rank whose CPUs lie on two NUMA nodes.
# shellcheck source-path=SCRIPTDIR source=verbs.bash
source "$(dirname "$0")/verbs.bash"

build empty ../bench/empty.c
ranks=3 job MEP_REPORT=1 MEP_PIN_PROCESSOR_LIST=0:1-2:3 OMP_NUM_THREADS=1 ./empty
expect_lines "MEP: advice for rank 1: a rank's CPUs lie on NUMA nodes 0-1, .*"
