#!/usr/bin/env bash
# Fast NICs that have no IP address, and so cannot be probed, do not lose to a slow one that has.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"
# shellcheck source-path=SCRIPTDIR source=strict.bash
source "$tests/system/network/strict.bash"

unshare -rn true || skip "needs a network namespace"
build traffic system/network/traffic.c
export STRICT_PROVIDERS='verbs;ofi_rxm' STRICT_NICS='~mlx5_0@192.0.2.1,mlx5_1,mlx5_2'
# shellcheck disable=SC2016 # the inner shell expands it
STRICT_TRAFFIC=counts HYDRA_IFACE=lo PATH=$PATH:/usr/sbin unshare -rn sh -ec \
    'ip link set lo up; ip address add 192.0.2.1/24 dev lo; exec "$@"' - \
    timeout -k 5 30 "$prefix/bin/mpirun" -np 2 ./traffic large </dev/null >output 2>&1 ||
    fail "exit status $?"
used=$(cut -d ' ' -f 3 counts | sort -u | xargs)
[[ $used == 'mlx5_1 mlx5_2' ]] || fail "it used $used"
