# Servers on the hosts of namespaces.bash, which this includes. Each host also gets a name, node1
# and node2, and its own view of /etc/hosts and /run. The machine's files stay as they are.
# shellcheck source-path=SCRIPTDIR source=namespaces.bash
source "$(dirname "${BASH_SOURCE[0]}")/namespaces.bash"

names=(node1 node2)
holders=()
PATH=$PATH:/usr/sbin

fail_with_logs() {
    tail -n 4 ./*.log >output || true
    fail "$*"
}

# eventually WHAT COMMAND...
eventually() {
    for _ in {1..600}; do
        "${@:2}" &>/dev/null && return
        sleep 0.05
    done
    fail_with_logs "waited in vain for $1"
}

# on_host INDEX COMMAND...
on_host() {
    nsenter --target "${holders[$1]}" --net --uts --mount --wd="$PWD" "${@:2}"
}

# A sleeping process holds each host's namespaces. remove_hosts ends it, and all that joined it.
make_named_hosts() {
    local h
    make_hosts
    printf '%s\n' '127.0.0.1 localhost' "${hosts[0]} ${names[0]}" "${hosts[1]} ${names[1]}" >etc-hosts
    for h in "${!hosts[@]}"; do
        # shellcheck disable=SC2016 # the inner shell expands it
        ip netns exec "${namespaces[h]}" unshare --uts --mount sh -c '
            hostname "$0" && mount --bind etc-hosts /etc/hosts && mount -t tmpfs none /run &&
            touch "$0.up" && exec sleep 600' "${names[h]}" &>"${names[h]}.log" &
        holders+=($!)
        disown
        eventually "${names[h]}" test -e "${names[h]}.up"
    done
}

# on_node1 'COMMAND LINE': its output goes to the file "output", and its status is returned.
on_node1() {
    last_job=$1
    on_host 0 env -i PATH="$scratch/bin:$prefix/bin:$PATH" HOME="$scratch" LC_ALL=C \
        ${LD_LIBRARY_PATH:+"LD_LIBRARY_PATH=$LD_LIBRARY_PATH"} SLURM_CONF="$scratch/slurm.conf" \
        timeout -k 5 60 bash -o pipefail -c "$1" </dev/null >output 2>&1
}

# expect 'COMMAND LINE' LINE...: it succeeds and prints just these lines, as extended expressions.
expect() {
    local wanted
    on_node1 "$1" || fail "exit status $?"
    wanted=$(printf '%s\n' "${@:2}")
    [[ $(<output) =~ ^$wanted$ ]] || fail "expected: $wanted"
}
