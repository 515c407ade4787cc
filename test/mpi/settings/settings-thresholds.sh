#!/usr/bin/env bash
# The eager thresholds take effect to the byte, under either name.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"

build threshold support/programs/threshold.c

for bytes in 0 100 100000; do
    job MEP_SHM_EAGER_THRESHOLD=$bytes ./threshold $bytes
    job MEP_FABRICS=ofi MEP_EAGER_THRESHOLD=$bytes ./threshold $bytes
done

# The node's threshold is by default the network's, and has no effect on it.
job MEP_EAGER_THRESHOLD=3K ./threshold 3072
job MEP_EAGER_THRESHOLD=3K MEP_SHM_EAGER_THRESHOLD=500 ./threshold 500
job MEP_EAGER_THRESHOLD=3K MEP_SHM_EAGER_THRESHOLD=500 MEP_FABRICS=ofi ./threshold 3072

job I_MPI_INTRANODE_EAGER_THRESHOLD=700 ./threshold 700
job I_MPI_INTRANODE_EAGER_THRESHOLD=700 MEP_SHM_EAGER_THRESHOLD=500 ./threshold 500
job MEP_FABRICS=ofi I_MPI_EAGER_THRESHOLD=700 ./threshold 700
job MEP_FABRICS=ofi I_MPI_EAGER_THRESHOLD=700 MEP_EAGER_THRESHOLD=500 ./threshold 500
