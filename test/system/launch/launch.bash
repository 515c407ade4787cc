# What the launcher's tests share. Source it instead of ../../support/script.bash, which it includes.

# Ranks give way to other jobs on their host, and a network namespace hides those.
if [[ ! ${TEST_IS_APART:-} ]] && unshare --net ip link set lo up 2>/dev/null; then
    # shellcheck disable=SC2016 # the inner shell expands it
    TEST_IS_APART=1 exec unshare --net sh -c 'ip link set lo up && exec bash "$0" "$@"' "$0" "$@"
fi

# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "${BASH_SOURCE[0]}")/../../support/script.bash"

# The tests may themselves run in a batch job, or for a user with habits.
unset "${!SLURM_@}" "${!PBS_@}" "${!LSB_@}" "${!MV2_@}" "${!OMP_@}" "${!HWLOC_@}" PE_HOSTFILE
export PATH=$prefix/bin:$PATH HOME=$scratch LC_ALL=C

mpirun() {
    timeout -k 5 30 "$prefix/bin/mpirun" "$@"
}

# Runs one command of a transcript, and compares. "cat FILE" makes the file if there is none.
replay_command() {
    local status=0
    last_job=$1
    if [[ $1 =~ ^cat\ ([a-z.]+)$ && ! -e ${BASH_REMATCH[1]} ]]; then
        printf %s "$2" >"${BASH_REMATCH[1]}"
    fi
    eval "$1" </dev/null >output 2>&1 || status=$?
    ((status == 0)) || echo "[status $status]" >>output
    sed -i -E "s/\b$HOSTNAME\b/here/g" output
    diff -u <(printf %s "$2") output >difference || { mv difference output && fail "wrong output"; }
    replayed=$((replayed + 1))
}

# replay <TRANSCRIPT: each line that starts with "$ " is a command, and the lines up to the next
# command, comment or empty line are its output. This host's name reads as "here".
replay() {
    local line command='' expected='' replayed=0 lines
    mapfile -t lines
    for line in "${lines[@]}" ''; do
        if [[ $command && $line && $line != '$ '* && $line != '## '* ]]; then
            expected+=$line$'\n'
            continue
        fi
        [[ ! $command ]] || replay_command "$command" "$expected"
        command='' expected=''
        [[ $line != '$ '* ]] || command=${line#'$ '}
    done
    ((replayed)) || fail "the transcript has no command"
}

# Keeps the test to two CPUs, whose numbers become $first and $second.
use_two_cpus() {
    local cpus
    mapfile -t cpus < <(MEP_PIN_PROCESSOR_LIST=all mpirun --dry-run -n 2 | cut -d' ' -f3 | uniq)
    ((${#cpus[@]} == 2)) || skip "needs two CPUs"
    first=${cpus[0]} second=${cpus[1]}
    taskset -pc "$first,$second" $$ >/dev/null
}

# await COMMAND...: until it succeeds, for 30 s at most.
await() {
    for _ in {1..1500}; do
        "$@" && return
        sleep 0.02
    done
    return 1
}
