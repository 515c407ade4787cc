#!/usr/bin/env bash
# What users stored with an earlier release still opens, and what reads their profiles reads today's.
# shellcheck source-path=SCRIPTDIR source=profile.bash
source "$(dirname "$0")/profile.bash"

build algorithms support/programs/algorithms.c
job "MEP_TUNING_FILE=$tests/released/tuning-1" ./algorithms 1023 1024 65536 65537
expect_lines '1023 binomial' '1024 shm' '65536 shm' '65537 knary'
MEP_TUNING_FILE=$tests/released/tuning-1 "$prefix/bin/mepinfo" >output 2>&1 || fail "mepinfo refuses it"
expect_lines ' *MEP_EAGER_THRESHOLD=49152 .*' ' *MEP_SHM_EAGER_THRESHOLD=12288 .*'

# No list is empty in this job, so every field of version 1 is compared with the sample's.
build jobs system/profile/jobs.c
job MEP_STATS=json ./jobs threads
show stats.json 0 functions sizes threads endpoints peers
expect_lines 'MPI_Sendrecv [0-9]+ [0-9]+' 'MPI_Sendrecv [0-9]+-[0-9]+ .+' 'thread .+' 'endpoint .+' 'to .+'
