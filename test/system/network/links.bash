# More links between the hosts of ../hosts/namespaces.bash, which it includes.
# shellcheck source-path=SCRIPTDIR source=../hosts/namespaces.bash
source "$(dirname "${BASH_SOURCE[0]}")/../hosts/namespaces.bash"

# The namespaces have no way out, so the drivers may see all their interfaces.
unset UCX_NET_DEVICES
export UCX_TLS=tcp,self

# raise HOST_NUMBER INTERFACE [ADDRESS]
raise() {
    ip -n "${namespaces[$1]}" link set "$2" addrgenmode none
    [[ ! ${3:-} ]] || ip -n "${namespaces[$1]}" address add "$3/24" dev "$2"
    ip -n "${namespaces[$1]}" link set "$2" up
}

# add_link INTERFACE SUBNET: the hosts get SUBNET.1 and SUBNET.2
add_link() {
    ip -n "${namespaces[0]}" link add "$1" type veth peer name "$1" netns "${namespaces[1]}"
    raise 0 "$1" "$2.1"
    raise 1 "$1" "$2.2"
    interface=$1 wait_for_carrier "${namespaces[0]}"
    interface=$1 wait_for_carrier "${namespaces[1]}"
}

# add_dead_end INTERFACE ADDRESS_ON_HOST_0 ADDRESS_ON_HOST_1: it is up, but leads to no other host
add_dead_end() {
    local h addresses=("${@:2}")
    for h in 0 1; do
        ip -n "${namespaces[h]}" link add "$1" type veth peer name "$1-end"
        raise $h "$1" "${addresses[h]}"
        raise $h "$1-end"
        interface=$1 wait_for_carrier "${namespaces[h]}"
    done
}

# across SETTINGS CASE: traffic.c, with a rank on each host
across() {
    on_first_host "$1 mpirun -np 2 -ppn 1 -hostfile hosts $PWD/traffic $2"
}

sent_on() {
    ip netns exec "${namespaces[0]}" cat "/sys/class/net/$1/statistics/tx_bytes"
}

# expect_shares SETTINGS CASE PERCENT: the first link carries about so much, and veth1 the rest
expect_shares() {
    local first second
    first=$(sent_on veth0) second=$(sent_on veth1)
    across "$1" "$2"
    first=$(($(sent_on veth0) - first)) second=$(($(sent_on veth1) - second))
    local off=$((100 * first / (first + second) - $3))
    ((${off#-} <= 5)) || fail "veth0 sent $first bytes and veth1 $second"
}
