#!/usr/bin/env bash
# More ranks share a node's memory than an older kernel lets wait at one socket.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"

unshare -n true || skip "needs a network namespace"
build where system/launch/where.c
# The limit belongs to the namespace.
unshare -n bash -c 'ip link set lo up && echo 128 >/proc/sys/net/core/somaxconn && exec "$@"' - \
    env HYDRA_IFACE=lo timeout -k 5 90 "$prefix/bin/mpirun" -np 140 ./where </dev/null >output 2>&1 || fail "the job failed"
(($(grep -c ' node=140 ' output) == 140)) || fail "the ranks are not on one node"
