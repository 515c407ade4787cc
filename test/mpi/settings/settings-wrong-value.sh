#!/usr/bin/env bash
# A wrong value stops the job with one message: the variable, the value and what is allowed.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"

# expect_refused VARIABLE VALUE [ALLOWED...]
expect_refused() {
    local status=0 message word
    try_job "$1=$2" ./describe || status=$?
    ((status != 0)) || fail "the job ran"
    ((status != 124)) || fail "the job hung"
    (($(grep -c -- "$1" output) == 1)) || fail "expected one message that names $1"
    message=$(grep -- "$1" output)
    for word in "${@:2}"; do
        grep -qw -- "$word" <<<"$message" || fail "the message lacks '$word'"
    done
}

build describe support/programs/describe.c

expect_refused MEP_SHM_LMT fast auto direct shm off
expect_refused I_MPI_SHM_LMT fast auto direct shm off
expect_refused MEP_THREAD_RUNTIME fibres generic openmp
expect_refused MEP_EAGER_THRESHOLD plenty
