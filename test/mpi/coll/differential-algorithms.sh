#!/usr/bin/env bash
# The differential tests pass with every algorithm that mepinfo lists, in every form, on one to four
# nodes.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"

ALGORITHMS=$("$prefix/bin/mepinfo" algorithms | sed -nE 's/\([0-9,]*\)//g; /^  [a-z_]+:/p')
export ALGORITHMS FI_TCP_IFACE=lo HYDRA_IFACE=lo
for form in blocking nonblocking persistent; do
    awk -v form=$form '{ sub(":", ""); for (i = 2; i <= NF; i++) print $1, $i, form }' <<<"$ALGORITHMS"
done | sort >listed
(($(wc -l <listed) > 300)) || fail "mepinfo lists too few algorithms"

for program in barrier:2 moves:24 reductions:20; do
    build program "mpi/coll/differential-${program%:*}.c"
    # NODES:RANKS. Over eight on a node work in levels, and seven are uneven on any number of nodes.
    for layout in 1:5 1:12 2:5 2:19 3:7 4:7; do
        last_job="$program on $layout"
        MPIR_CVAR_NUM_CLIQUES=${layout%:*} MPIR_CVAR_CLIQUES_BY_BLOCK=1 ROUNDS=${program#*:} \
            SEED=${SEED:-}${layout/:/} timeout -k 5 100 "$prefix/bin/mpirun" -np "${layout#*:}" ./program \
            </dev/null >>served 2>output || fail "exit status $?"
    done
done

last_job=
sort -u served | comm -23 listed - >output
[[ ! -s output ]] || fail "the algorithms above served no call"
