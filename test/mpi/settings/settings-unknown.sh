#!/usr/bin/env bash
# Variables that have no effect are mentioned once for the whole job, whichever ranks have them.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"

build describe support/programs/describe.c

job I_MPI_DAPL_UD=1 MV2_USE_XRC=0 I_MPI_ROOT=/opt ./describe : -np 2 -env MEP_WIAT spin ./describe
expect_lines 'MEP: MEP_WIAT is not a setting and has no effect; the nearest is MEP_WAIT' \
    'MEP: variables of other MPI libraries that have no effect here:( I_MPI_DAPL_UD| MV2_USE_XRC){2}'
(($(grep -c '^MEP' output) == 2)) || fail "expected two lines"
