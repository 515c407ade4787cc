#!/usr/bin/env bash
# Jobs on this host: what reaches the ranks, what comes back, and where they run.
# shellcheck source-path=SCRIPTDIR source=launch.bash
source "$(dirname "$0")/launch.bash"

build where system/launch/where.c
use_two_cpus

# shellcheck disable=SC2016 # the ranks' shells expand these
cat >cpus <<<'#!/bin/sh
echo "$PMI_RANK" "$(sed -n "s/Cpus_allowed_list:\t//p" /proc/self/status)"'
chmod +x cpus

# Prints a job's lines in order, with the two CPUs as A and B.
pinned() {
    mpirun "$@" 2>&1 | sort |
        sed -E "s/([ =])($first.$second|$second.$first)$/\1AB/; s/([ =])$first$/\1A/; s/([ =])$second$/\1B/"
}

# in_background MPIRUN_ARGUMENT...: starts a job whose two ranks make the files up0 and up1.
in_background() {
    rm -f up0 up1
    # Without job control, a shell makes it ignore SIGINT.
    env --default-signal=INT "$prefix/bin/mpirun" --timeout 30 "$@" >background 2>&1 &
    started=$!
    for _ in {1..3000}; do
        [[ -e up0 && -e up1 ]] && return
        sleep 0.01
    done
    return 1
}

# Sends a signal to mpirun, and prints what its ranks said of it.
signalled() {
    in_background -n 2 sh -c "trap 'echo got $1; exit 7' $1; touch up\$PMI_RANK; while sleep 0.1; do :; done"
    kill "-$1" "$started"
    wait "$started"
    echo "$? $(grep -c "^got $1" background)"
}

replay <"$tests/system/launch/jobs.txt"
