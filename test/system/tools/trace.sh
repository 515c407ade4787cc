#!/usr/bin/env bash
# MEP_TRACE logs the subjects that it names, and nothing for a short message.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"

build transfer system/verbs/transfer.c
from() {
    echo "MEP: [0-9]{2}:[0-9]{2}:[0-9]{2}\.[0-9]{6} $(uname -n) rank $1"
}

job ./transfer 300000
[[ ! -s output ]] || fail "it is on by default"

job MEP_TRACE=1 MEP_SHM_LMT=direct ./transfer 300000
expect_lines "$(from 0) peer: endpoint 0 reaches rank 1 through shared memory" \
    "$(from 1) cma: reading rank 0, process [0-9]+: .*"

job 'MEP_TRACE= CMA, retry' MEP_SHM_LMT=direct ./transfer 300000
expect_lines "$(from 0) cma: .*"
! grep -v ' cma: ' output || fail "other subjects are on"

try_job MEP_TRACE=nic,peers ./transfer 8 && fail "a wrong subject passes"
expect_lines 'MEP: MEP_TRACE=nic,peers is not valid: use 0, 1 or some of provider,nic,.*'

for fabrics in shm ofi ucx; do
    job MEP_TRACE=1 MEP_FABRICS=$fabrics ./transfer 8 1000
    (($(wc -l <output) < 200)) || fail "short messages are logged"
    [[ $fabrics == shm ]] ||
        expect_lines "$(from 0) provider: .* is chosen" "$(from 0) port: port 0 on lo is open" \
            "$(from 1) peer: endpoint 0 reaches rank 0 through .*" "$(from 1) wireup: .*"
done
