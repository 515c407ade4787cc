#!/usr/bin/env bash
# Peers that end as they may cause no complaint, from MEP or from the network's library.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"

build children system/network/children.c
for fabrics in ofi ucx; do
    job MEP_FABRICS=$fabrics ./children
    [[ ! -s output ]] || fail "something has complained"
done
