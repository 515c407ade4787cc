#!/usr/bin/env bash
# A program built with -fsanitize=thread is quiet if it is correct, and its races are found.
# shellcheck source-path=SCRIPTDIR source=checkers.bash
source "$(dirname "$0")/checkers.bash"

job_seconds=150
compile -O1 -fsanitize=thread
sanitized
for fabrics in shm ofi ucx; do
    quiet_job MEP_FABRICS=$fabrics ./sanitized ./correct
done

for mistake in race send-race; do
    ! try_job ./sanitized ./mistakes $mistake || fail "it succeeded"
    expect_lines 'SUMMARY: ThreadSanitizer: data race .*'
    expect_blame $mistake
done
