#!/usr/bin/env bash
# Which way a message takes, by its length and the settings. Only the stand-in can tell.
# shellcheck source-path=SCRIPTDIR source=cuda.bash
source "$(dirname "$0")/cuda.bash"
# shellcheck source-path=SCRIPTDIR source=paths.bash
source "$tests/system/gpu/paths.bash"

by_ipc='copies=2 pinned=0 overlapped=0 waits=0 opens=1 mapped=0'
bounced=${by_ipc/opens=1/opens=0}

path "$mapped" "$mapped" 32
path "$copied" "$mapped" 33
path "$one_segment" "$mapped" MEP_FABRICS=ofi MEP_EAGER_THRESHOLD=1K 64000
path "$one_segment" "$one_segment" MEP_FABRICS=ofi MEP_EAGER_THRESHOLD=1K 64001
path "$mapped" "$copied" PSM2_GDR_COPY_SEND_THRESH=1K PSM2_GDR_COPY_RECV_THRESH=999 1000
path "$copied" "$copied" PSM2_GDRCPY=0 8
path "$copied" "$copied" STAND_IN_NO_GDRDRV=1 MEP_GDRCOPY=1 8
expect_lines '.*MEP_GDRCOPY is on, but .*gdrdrv'

# Five windows of 2 MiB and one byte. Nobody waits for a copy, and several are under way at once.
pipelined='copies=12 pinned=12 overlapped=[1-9][0-9]* waits=0 opens=0 mapped=0'
path "$pipelined" "$pipelined" STAND_IN_DELAY_US=100000 MEP_FABRICS=ofi $((10 * 1024 * 1024 + 1))

# A bounce buffer is mapped once, whatever becomes of the program's memory.
for mode in '' anew pool virtual; do
    path "$bounced" "$by_ipc" 100000 $mode
done
# Five chunks of 4 MiB and one byte share the sender's four.
path "${bounced/copies=2/copies=12}" "${by_ipc/copies=2/copies=12}" $((20 * 1024 * 1024 + 1))

keep=(MEP_CUDA_IPC=keep STAND_IN_FREE_MAPPED=1)
path "$nothing" "$by_ipc" "${keep[@]}" 5000000
path "$nothing" "${by_ipc/opens=1/opens=2}" "${keep[@]}" 100000 anew
path "${bounced/copies=2/copies=4}" "${by_ipc/copies=2/copies=4}" "${keep[@]}" 5000000 pool

path "$one_segment" "$one_segment" MEP_CUDA_IPC=0 100000
path "$one_segment" "$one_segment" STAND_IN_ALLOCATIONS=1 100000
# A mapping that is refused is tried once.
path "${one_segment/copies=2/copies=3}" "${one_segment/opens=0/opens=1}" STAND_IN_NO_IPC=1 100000
path 'copies=2 .* opens=1 mapped=0' 'copies=0 .* opens=0 mapped=0' 100000 put

try_job "$stand_in" ./path 100000 short && fail "a receive overran its allocation"
expect_lines '.*may be shorter than its count and datatype say: CUDA_ERROR_INVALID_VALUE.*'
