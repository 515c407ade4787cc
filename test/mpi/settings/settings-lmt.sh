#!/usr/bin/env bash
# The setting for large messages on the node chooses their path, under either name.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"

build copy-path support/programs/copy-path.c

job MEP_SHM_LMT=direct ./copy-path
if grep -qx path=denied output; then
    skip "cross-memory attach is denied here"
fi
expect_lines path=direct

# Memory from MPI_Alloc_mem is copied with no system call.
job MEP_SHM_LMT=direct ./copy-path allocated
expect_lines path=shm

for value in shm off; do
    job MEP_SHM_LMT=$value ./copy-path
    expect_lines path=shm
done

job I_MPI_SHM_LMT=direct ./copy-path
expect_lines path=direct
job I_MPI_SHM_LMT=shm ./copy-path
expect_lines path=shm
job I_MPI_SHM_LMT=direct MEP_SHM_LMT=shm ./copy-path
expect_lines path=shm
