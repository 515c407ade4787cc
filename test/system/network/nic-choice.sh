#!/usr/bin/env bash
# Ranks and endpoints take the NICs that they should, on a stored topology: see unit/nic-test.c.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"
# shellcheck source-path=SCRIPTDIR source=strict.bash
source "$tests/system/network/strict.bash"

{ taskset -c 0 true && taskset -c 1 true; } || skip "needs CPUs 0 and 1"
build traffic system/network/traffic.c
"$tests/system/network/make-sysfs" host
export STRICT_PROVIDERS=efa STRICT_TRAFFIC=counts STRICT_NICS=mlx5_0,mlx5_1,mlx5_2,mlx5_3

# run CPU_OF_RANK_0 CPU_OF_RANK_1 CASE [K=V...]
run() {
    rm -f counts
    # shellcheck disable=SC2016 # the rank's shell expands it
    try_job "${@:4}" bash -c 'exec taskset -c "${@:PMI_RANK + 1:1}" env "$3" ./traffic "$4"' - \
        "$1" "$2" "HWLOC_FSROOT=$PWD/host" "$3"
}

# expect_nics RANK LEAST_BYTES NIC...: those of the rank's ports that moved so much, oldest first
expect_nics() {
    local found
    found=$(tac counts | awk -v rank="$1" -v least="$2" '$1 == rank && $4 >= least { print $3 }')
    [[ ${found//$'\n'/ } == "${*:3}" ]] || fail "rank $1 used" "$found"
}

# Each sends 8 MiB.
run 0 0 large || fail "exit status $?"
expect_nics 0 4000000 mlx5_0 mlx5_1
expect_nics 1 4000000 mlx5_1 mlx5_0
# The rank with two NICs asks for stripes only if its peer's buffer is not there to be read.
run 1 0 large MEP_OFI_RMA=0 || fail "exit status $?"
expect_nics 0 0 mlx5_2
expect_nics 1 0 mlx5_0 mlx5_1
run 0 0 large STRICT_PROVIDERS=strictest || fail "exit status $?"
expect_nics 0 0 mlx5_0

run 0 1 threads || fail "exit status $?"
sort -k 3 -r -o counts counts
expect_nics 0 800000 mlx5_0 mlx5_0 mlx5_1 mlx5_1
expect_nics 1 800000 mlx5_2 mlx5_2 mlx5_2 mlx5_2

run 0 1 large STRICT_NICS=~mlx5_0,mlx5_1,-mlx5_2,mlx5_3 || fail "exit status $?"
expect_nics 0 0 mlx5_1
expect_nics 1 0 mlx5_1

run 0 0 large HFI_UNIT=3 || fail "exit status $?"
expect_nics 0 0 mlx5_3
run 0 0 large HFI_UNIT=3 MEP_NIC=mlx5_2,0 || fail "exit status $?"
expect_nics 0 4000000 mlx5_0 mlx5_2
run 1 1 large HFI_UNIT=7 || fail "exit status $?"
expect_nics 0 0 mlx5_2

run 0 0 large MEP_NIC=mlx5_1 STRICT_NICS=mlx5_0,-mlx5_1 && fail "the job started"
expect_lines 'MEP: .* efa, MEP_NIC=mlx5_1 names no NIC that is up; these are: mlx5_0'
run 0 0 large STRICT_NICS=-mlx5_0 && fail "the job started"
expect_lines 'MEP: .* efa finds every NIC down: mlx5_0'
