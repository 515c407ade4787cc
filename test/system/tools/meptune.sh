#!/usr/bin/env bash
# meptune shows its progress and writes a file that jobs then follow.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"
build algorithms support/programs/algorithms.c
meptune=("$prefix/bin/meptune" --time 1 --max-bytes 512)

# A damaged file from before must not stand in the way of making a new one.
echo damaged >mep.tuning
job MEP_TUNING_FILE=mep.tuning MPIR_CVAR_SCAN_INTRA_ALGORITHM=nb "${meptune[@]}"
expect_lines '\[1/18, . s\] eager thresholds' '\[18/18, [0-9]+ s\] exscan on 1 x 2 ranks'
cp mep.tuning output
expect_lines 'mep-tuning 1' 'set MEP_SHM_EAGER_THRESHOLD [0-9]+K' 'barrier +1 +2 +\* .*' end
best=$(awk '$1 == "bcast" { print $5; exit }' mep.tuning)
job MEP_TUNING_FILE=mep.tuning ./algorithms 8
expect_lines "8 $best"

# Two nodes, of two ranks and of one.
job MPIR_CVAR_NUM_CLIQUES=2 "${meptune[@]}" -a -o 'two nodes' bcast allreduce thresholds : \
    -np 1 "${meptune[@]}" -a -o 'two nodes' bcast allreduce thresholds
cp 'two nodes' output
expect_lines 'set MEP_EAGER_THRESHOLD [0-9]+K' 'thyme +2 +2 .*' 'allreduce +2 +1 .*' 'bcast +1 +2 .*'
MEP_TUNING_FILE='two nodes' "$prefix/bin/mepinfo" host >output 2>&1 || fail "mepinfo refuses the file"

for arguments in '-o missing/file' --fast bcst '-m 1X' -o; do
    # shellcheck disable=SC2086 # several words
    ! try_job "${meptune[@]}" $arguments || fail "it went on"
    [[ $(grep -c 'meptune: ' output) == 1 ]] || fail "not one message"
done
! timeout 30 "${meptune[@]}" >output 2>&1 || fail "it ran on one rank"
expect_lines '.*there is only one rank.*'
! compgen -G '*.part' >output || fail "drafts are left"
