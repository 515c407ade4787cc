#!/usr/bin/env bash
# Wherever descriptors, address space or locked memory run out, the job goes on or ends with the
# remedy. TEST_SWEEP=N tries N times as many values of each limit.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"
# shellcheck source-path=SCRIPTDIR source=short.bash
source "$tests/system/faults/short.bash"

# judge LIMIT, which counts the job in `went` or `ended`
judge() {
    ((status != 124 && status != 137)) || fail "it hung"
    grep -qiE 'segmentation|bus error|signal (6|7|11)|expected' output && fail "it crashed"
    [[ -z $(sed -n 's/^MEP: warning: rank [0-9]*//p' output | sort | uniq -d) ]] ||
        fail "it warned twice"
    if ((status == 0)); then
        expect_lines 'all is right'
        went=$((went + 1))
    else
        grep -v '^MEP: warning' output | grep -qE "^MEP: .*(raise|room under) ulimit $1" ||
            fail "it gave no remedy"
        ended=$((ended + 1))
    fi
}

# sweep TRANSPORT VICTIMS WHEN LIMIT FIRST LAST STEPS. The limit is set at the start, or else that
# much is left to the victims then. The range must hold jobs that go on.
sweep() {
    local steps=$(($7 * ${TEST_SWEEP:-1})) step value previous=
    went=0 ended=0
    for ((step = 0; step <= steps; step++)); do
        value=$(($5 + ($6 - $5) * step * step / (steps * steps)))
        [[ $value != "$previous" ]] || continue
        previous=$value
        if [[ $3 == start ]]; then
            run "$1" "$2" "ulimit $4 $value; exec"
        else
            run "$1" "$2" 'ulimit -v 16000000; exec' "$3" "$4" "$value"
        fi
        judge "$4"
    done
    echo "$*: $went went on, $ended ended"
    ((went > 0)) || fail "no job went on"
}

# A rank that has few descriptors, among ranks that have many, and none loses anything.
for transport in ofi ucx mixed; do
    run $transport 1 'ulimit -n 48; exec'
    went_on 'is short of descriptors, so threads share endpoints; raise ulimit -n'
    run $transport '*' 'ulimit -Sn 24; exec'
    went_on
done
for transport in shm ofi ucx; do
    run $transport 3 'ulimit -v 130000; exec'
    went_on 'is short of address space, so threads share endpoints; raise ulimit -v'
done

# The background thread could accept the connection before the descriptors are gone.
run ofi 1 'MEP_PROGRESS=off exec' early -n 0
expect_lines 'MEP: rank 1: cannot accept a connection from another rank; .* ulimit -n, which is 512'
run ucx 1 'ulimit -v 16000000; exec' early abort
expect_lines 'MEP: rank 1: the process has aborted; address space is short: raise ulimit -v, .*'

for transport in shm ofi ucx mixed; do
    sweep $transport 1 start -n 10 48 3
    sweep $transport 1 early -n 1 60 1
    sweep $transport 2 midway -n 0 60 1
    sweep $transport 1 start -v 30000 120000 3
    sweep $transport 1 early -v 0 60000 3
    sweep $transport 2 midway -v 0 60000 2
done

# shellcheck source-path=SCRIPTDIR source=../network/strict.bash
source "$tests/system/network/strict.bash"
export STRICT_LOCKS=1 STRICT_PROVIDERS='verbs;ofi_rxm'
sweep ofi 1 start -l 0 8192 4
sweep ofi 2 midway -l 0 8192 3
run ofi 1 'ulimit -l 4000; exec'
went_on 'was refused another of the network.s endpoints.*ulimit -l'
STRICT_PROVIDERS=cxi run ofi '[12]' 'ulimit -l 64; exec'
went_on 'cannot register memory.*raise ulimit -l'
