# Two hosts on this machine: network namespaces joined by a veth pair. Source it instead of
# ../../support/script.bash, which it includes, and call make_hosts.
hosts_directory=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$hosts_directory/../../support/script.bash"

# Addresses reserved for documentation. They exist only inside the namespaces.
hosts=(192.0.2.1 192.0.2.2)
interface=veth0
# A host's namespace is this followed by its address.
export TEST_NAMESPACE_PREFIX=mep-test-$$-${scratch##*.}-
namespaces=()

remove_hosts() {
    local namespace pids
    for namespace in "${namespaces[@]}"; do
        # Only our own jobs ever entered it.
        mapfile -t pids < <(ip netns pids "$namespace")
        ((${#pids[@]} == 0)) || kill -KILL "${pids[@]}" || true
        ip netns delete "$namespace" || true
    done
    remove_scratch
}

# The kernel reports a carrier up to a second late, and until then libfabric passes the link over.
wait_for_carrier() {
    for _ in {1..200}; do
        [[ $(ip -n "$1" link show $interface) == *'state UP'* ]] && return
        sleep 0.05
    done
    fail "$interface did not come up in $1"
}

# Makes the hosts and lists them in the file "hosts", or skips the test.
make_hosts() {
    local host h
    hash ip ss || skip "needs ip and ss, from iproute2"
    trap remove_hosts EXIT
    for host in "${hosts[@]}"; do
        ip netns add "$TEST_NAMESPACE_PREFIX$host" || skip "may not create network namespaces"
        namespaces+=("$TEST_NAMESPACE_PREFIX$host")
    done
    # Both ends are born in their namespaces, so the machine's own interfaces are never touched.
    ip -n "${namespaces[0]}" link add $interface type veth peer name $interface \
        netns "${namespaces[1]}" || skip "may not create a veth pair"
    for h in "${!hosts[@]}"; do
        # An IPv6 link-local address would be unusable for its first second or two.
        ip -n "${namespaces[h]}" link set $interface addrgenmode none || true
        ip -n "${namespaces[h]}" address add "${hosts[h]}/24" dev $interface
        ip -n "${namespaces[h]}" link set $interface up
        ip -n "${namespaces[h]}" link set lo up
    done
    for h in "${!hosts[@]}"; do
        wait_for_carrier "${namespaces[h]}"
    done
    printf '%s\n' "${hosts[@]}" >hosts
}

# Runs a shell command line on the first host, with the installation in PATH and a launcher that
# reaches the second. The output goes to the file "output".
on_first_host() {
    last_job=$1
    env -u FI_TCP_IFACE -u FI_NET_IFACE PATH="$prefix/bin:$PATH" HYDRA_IFACE=$interface \
        HYDRA_LAUNCHER=ssh HYDRA_LAUNCHER_EXEC="$hosts_directory/ssh-stand-in" \
        timeout -k 5 90 ip netns exec "${namespaces[0]}" bash -c "$1" </dev/null >output 2>&1 ||
        fail "exit status $?"
}
