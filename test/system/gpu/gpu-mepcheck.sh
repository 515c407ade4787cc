#!/usr/bin/env bash
# mepcheck tries each GPU within a host and between hosts, and names the host that has lost its GPUs.
# shellcheck source-path=SCRIPTDIR source=cuda.bash
source "$(dirname "$0")/cuda.bash"
# shellcheck source-path=SCRIPTDIR source=../tools/mepcheck.bash
source "$tests/system/tools/mepcheck.bash"
mepcheck=("$prefix/bin/mepcheck" --time 1 gpu)

check sound "$stand_in" "${mepcheck[@]}"
expect_rows 'gpu0 1 1'
check broken "$stand_in" MPIR_CVAR_NUM_CLIQUES=3 "${mepcheck[@]}" : \
    -np 1 env STAND_IN_NO_DEVICE=1 "${mepcheck[@]}"
expect_rows 'gpu0 2 2' 'gpu0/net 1 1'
expect_lines 'broken: gpu0 is missing or down on [^,]*:2: the driver says .*' 'broken hosts: [^,]*:2'
