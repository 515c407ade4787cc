# What the test scripts share. Source it with the installation's prefix in $1: it moves into a
# scratch directory that is removed on exit, unless test/run owns it.
set -euo pipefail

prefix=$(realpath "$1")
tests=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
scratch=${TEST_SCRATCH:-$(mktemp -d)}
remove_scratch() {
    [[ ${TEST_SCRATCH:-} ]] || rm -rf "$scratch"
}
trap remove_scratch EXIT
cd "$scratch"
touch output
job_seconds=30

# Ends the test, showing the last job's output.
fail() {
    cat output
    echo "${last_job:+$last_job: }$*"
    exit 1
}

skip() {
    echo "$*"
    exit 77
}

# build PROGRAM SOURCE..., with the sources named from the test directory
build() {
    local sources=("${@:2}")
    "$prefix/bin/mpicc" -std=c11 -O2 -Wall -Wextra -Werror -fopenmp \
        "${sources[@]/#/$tests/}" -o "$1"
}

# try_job [K=V...] PROGRAM [ARGUMENT...]: two ranks on this host, their output in the file "output"
try_job() {
    local settings=(FI_TCP_IFACE=lo FI_NET_IFACE=lo "UCX_TLS=tcp,self" UCX_NET_DEVICES=lo HYDRA_IFACE=lo)
    last_job=$*
    while [[ $1 == *=* ]]; do
        settings+=("$1")
        shift
    done
    env "${settings[@]}" timeout -k 5 "$job_seconds" "$prefix/bin/mpirun" -np 2 "$@" \
        </dev/null >output 2>&1
}

# The same, for a job that must succeed.
job() {
    try_job "$@" || fail "exit status $?"
}

# Each argument, an extended regular expression, matches a whole line of the last job's output.
expect_lines() {
    local line
    for line; do
        grep -qxE -- "$line" output || fail "no line '$line'"
    done
}
