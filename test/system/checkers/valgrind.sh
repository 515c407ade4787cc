#!/usr/bin/env bash
# valgrind is quiet on a correct program, and finds each mistake of a wrong one.
# shellcheck source-path=SCRIPTDIR source=checkers.bash
source "$(dirname "$0")/checkers.bash"

hash valgrind 2>/dev/null || skip "valgrind is not installed"
memcheck=(valgrind -q --leak-check=full --error-exitcode=9)
job_seconds=150
compile -O1

quiet_job "${memcheck[@]}" ./correct
# A peer that runs alone must not write where valgrind cannot see it.
for fabrics in shm ofi ucx; do
    quiet_job MEP_FABRICS=$fabrics ./correct : -np 1 "${memcheck[@]}" ./correct
done

mistakes=(short alloc-mem derived sum freed early unfilled leak)
! try_job "${memcheck[@]}" ./mistakes "${mistakes[@]}" || fail "it succeeded"
expect_blame "${mistakes[@]}"
