#!/usr/bin/env bash
# A job that has the TCP port of an earlier one drops what was meant for that, and goes on.
if [[ ! ${IN_NAMESPACE:-} ]]; then
    unshare --net true 2>/dev/null || { echo "network namespaces cannot be made here" && exit 77; }
    IN_NAMESPACE=1 exec unshare --net bash "$0" "$@"
fi
# shellcheck source-path=SCRIPTDIR source=isolation.bash
source "$(dirname "$0")/isolation.bash"

ip link set lo up
build caller system/isolation/caller.c
export FI_TCP_IFACE=lo FI_PROVIDER=tcp UCX_TLS=tcp,self UCX_NET_DEVICES=lo

# caller ROLE FILE, as a job of one rank
caller() {
    last_job="$MEP_FABRICS $*"
    timeout -k 5 40 ./caller "$@" </dev/null >>output 2>&1 || fail "exit status $?"
}

at_port() {
    FI_TCP_PORT_LOW_RANGE=$port FI_TCP_PORT_HIGH_RANGE=$port UCX_TCP_PORT_RANGE=$port caller "$@"
}

connections() {
    awk '/^Tcp: [0-9]/ { print $7 }' /proc/net/snmp
}

port=20000
for fabrics in ofi ucx; do
    export MEP_FABRICS=$fabrics
    port=$((port + 1))
    at_port open "old.$port"
    at_port accept "new.$port" &
    server=$!
    await_file "new.$port"
    before=$(connections)
    caller stale "old.$port"
    (($(connections) > before)) || fail "the stale name did not lead to the new job"
    caller connect "new.$port"
    wait "$server"
done

# The same with addresses that are too long for the name of a port, which then names a socket.
# shellcheck source-path=SCRIPTDIR source=../network/strict.bash
source "$tests/system/network/strict.bash"
unset FI_PROVIDER
export STRICT_PROVIDERS=opx HYDRA_IFACE=lo
caller open ended
caller stale ended
caller accept long &
server=$!
await_file long
sed -E 's/#\.[0-9a-f]{16}\./#.0123456789abcdef./' long >guessed
cmp -s long guessed && fail "the name holds no secret: $(<long)"
caller stale guessed
caller connect long
wait "$server"
