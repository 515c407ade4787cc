#!/usr/bin/env bash
# MEP_ADJUST_, a tuning file and MEP's own table choose an algorithm, in that order.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"
build algorithms support/programs/algorithms.c

job ./algorithms 8 1000000
expect_lines '8 shm' '1000000 adaptive'
job 'I_MPI_ADJUST_BCAST=1:0-100@2-4;3:101-999;2:1000@3-9' ./algorithms 100 101 1000
expect_lines '100 binomial' '101 knary' '1000 shm'
job I_MPI_ADJUST_BCAST=1 MEP_ADJUST_BCAST=CMA ./algorithms 8
expect_lines '8 cma'
job MPIR_CVAR_BCAST_INTRA_ALGORITHM=binomial ./algorithms 8
expect_lines '8 binomial'
job MEP_FABRICS=ofi MEP_ADJUST_BCAST='shm;flat:8' ./algorithms 8 9
expect_lines '8 flat' '9 (leader|flat|kn).*'

printf '%s\n' 'mep-tuning 1' 'set MEP_EAGER_THRESHOLD 3K' 'bcast 1 2 0-9 shm_tree' \
    'thyme 2 1 * knary/k=3' end >site.tuning
job MEP_TUNING_FILE=site.tuning MEP_ADJUST_BCAST=cma:8 ./algorithms 8 9 10
expect_lines '8 cma' '9 shm_tree' '10 shm'
job MEP_TUNING_FILE=site.tuning MEP_FABRICS=ofi ./algorithms 8
expect_lines '8 knary/k=3'
MEP_TUNING_FILE=site.tuning "$prefix/bin/mepinfo" MEP_EAGER_THRESHOLD >output
expect_lines ' *MEP_EAGER_THRESHOLD=3072 +\(from MEP_TUNING_FILE\)'

# refused MESSAGE JOB...
refused() {
    ! try_job "${@:2}" || fail "the job started"
    [[ $(grep -cF -- "$1" output) == 1 ]] || fail "not one line with '$1'"
}

refused 'I_MPI_ADJUST_BCAST=99 is not valid: bcast has no algorithm "99"; use auto, shm' \
    I_MPI_ADJUST_BCAST=99 ./algorithms 8
refused 'MEP_TUNING_FILE=absent cannot be read' MEP_TUNING_FILE=absent ./algorithms 8
sed 's/shm_tree/shm_tre/' site.tuning >damaged.tuning
refused 'damaged.tuning, line 3: bcast has no algorithm' MEP_TUNING_FILE=damaged.tuning ./algorithms 8
refused 'MEP_TUNING_FILE must say the same on all ranks' \
    ./algorithms 8 : -np 1 -env MEP_TUNING_FILE site.tuning ./algorithms 8
refused 'MEP_ADJUST_BCAST must be the same on all ranks' \
    ./algorithms 8 : -np 1 -env MEP_ADJUST_BCAST cma ./algorithms 8
