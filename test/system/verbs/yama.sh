#!/usr/bin/env bash
# Under Yama's scope 1, ranks reach each other by CMA, also below wrappers that fork.
# shellcheck source-path=SCRIPTDIR source=verbs.bash
source "$(dirname "$0")/verbs.bash"

build transfer system/verbs/transfer.c
printf '%s\n' '#!/bin/sh' '"$@"' 'exit' >wrapper
chmod +x wrapper
export MEP_REPORT=1 MEP_SHM_LMT=direct MEP_TRACE=cma

ranks=1 job ./transfer 300000 : -np 1 ./wrapper ./wrapper ./transfer 300000
expect_lines 'MEP: +0 .* shm\+cma' 'MEP: +1 .* shm\+cma' '.* rank 0 cma: reading rank 1, .*: it works'
job -pmi-port ./wrapper ./transfer 300000
expect_lines 'MEP: +0 .* shm\+cma' 'MEP: +1 .* shm\+cma'

# Both name one process, and not the ancestor of all.
admitted=$(sed -nE 's/.*Yama admits the descendants of process //p' output | sort -u)
[[ $admitted =~ ^[0-9]+$ && $admitted != 1 ]] || fail "the ranks admit $admitted"
