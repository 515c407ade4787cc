#!/usr/bin/env bash
# With no settings but the library's name, the RDMA devices carry a job's data, and sockets do not.
# shellcheck source-path=SCRIPTDIR source=verbs.bash
source "$(dirname "$0")/verbs.bash"

build transfer system/verbs/transfer.c
bytes=$((8 << 20)) mtu=4096

for fabrics in ofi ucx; do
    job MEP_FABRICS=$fabrics ./transfer $bytes
    (($(sent rdma) >= 2 * bytes / mtu)) || fail "too few packets for $bytes bytes each way"
    (($(sent lo) < bytes / 8)) || fail "sockets carried data"
done
