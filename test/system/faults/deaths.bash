# For jobs that are to end badly, on the hosts of ../network/links.bash, which this includes. The
# test has a /dev/shm and System V memory of its own, so whatever is there comes from its jobs.
if [[ ! ${TEST_IS_APART:-} ]]; then
    unshare --mount --ipc true || { echo "may not create namespaces" && exit 77; }
    TEST_IS_APART=1 exec unshare --mount --ipc bash "$0" "$@"
fi
# shellcheck source-path=SCRIPTDIR source=../network/links.bash
source "$(dirname "${BASH_SOURCE[0]}")/../network/links.bash"
mount -t tmpfs none /dev/shm
make_hosts
unset FI_TCP_IFACE FI_NET_IFACE UCX_TLS
ulimit -c 0

declare -A jobs_by_name commands

now_ms() {
    echo $((${EPOCHREALTIME/[.,]/} / 1000))
}

# start NAME 'K=V...' MPIRUN_ARGUMENT...: in the background, with its output in the file NAME
start() {
    commands[$1]="$2 mpirun ${*:3}"
    # shellcheck disable=SC2086 # several settings
    ip netns exec "${namespaces[0]}" env --default-signal=INT LC_ALL=C HYDRA_IFACE=$interface \
        HYDRA_LAUNCHER=ssh HYDRA_LAUNCHER_EXEC="$hosts_directory/ssh-stand-in" $2 \
        "$prefix/bin/mpirun" --timeout 60 "${@:3}" </dev/null >"$1" 2>&1 &
    jobs_by_name[$1]=$!
}

# finish NAME STATUS: it becomes the last job
finish() {
    local status=0
    last_job=${commands[$1]}
    wait "${jobs_by_name[$1]}" 2>/dev/null || status=$?
    cp "$1" output
    ((status == $2)) || fail "exit status $status, not $2"
}

# within SECONDS WHAT COMMAND...
within() {
    local deadline=$(($(now_ms) + 1000 * $1))
    until "${@:3}"; do
        (($(now_ms) < deadline)) || fail "after $1 s, still not so: $2"
        sleep 0.02
    done
}

# The output is just these lines, as extended expressions.
expect_only() {
    local wanted
    wanted=$(printf '%s\n' "$@")
    [[ $(<output) =~ ^$wanted$ && $(wc -l <output) == "$#" ]] || fail "expected only: $wanted"
}

hosts_are_idle() {
    [[ ! $(ip netns pids "${namespaces[0]}")$(ip netns pids "${namespaces[1]}") ]]
}

# expect_nothing_left SECONDS
expect_nothing_left() {
    within "$1" "no process is left" hosts_are_idle
    [[ ! $(ls -A /dev/shm) ]] || fail "left in /dev/shm: $(ls -A /dev/shm)"
    (($(wc -l </proc/sysvipc/shm) == 1)) || fail "System V memory is left"
}
