#!/usr/bin/env bash
# A program built with -fsanitize=address is quiet if it is correct, and stops at each mistake.
# shellcheck source-path=SCRIPTDIR source=checkers.bash
source "$(dirname "$0")/checkers.bash"

compile -O1 -fsanitize=address
sanitized
for fabrics in shm ofi ucx; do
    quiet_job MEP_FABRICS=$fabrics ./sanitized ./correct
done

for mistake in short:overflow alloc-mem:overflow derived:overflow sum:overflow freed:after-free \
    early:after-free leak:leaked; do
    ! try_job ./sanitized ./mistakes "${mistake%:*}" || fail "it succeeded"
    expect_lines "SUMMARY: AddressSanitizer: .*${mistake#*:}.*"
    expect_blame "${mistake%:*}"
done
! try_job MEP_FABRICS=ofi ./sanitized ./mistakes leak || fail "it succeeded"
expect_blame leak
