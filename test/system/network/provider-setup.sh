#!/usr/bin/env bash
# Each provider gets the hints and variables that it needs: strict-setup.c ends a job that lacks one.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"
# shellcheck source-path=SCRIPTDIR source=strict.bash
source "$tests/system/network/strict.bash"

build traffic system/network/traffic.c
build late-start system/network/late-start.c

# expect_used 'NIC...' K=V...
expect_used() {
    rm -f counts
    job STRICT_TRAFFIC=counts "${@:2}" ./traffic large
    local used
    used=$(cut -d ' ' -f 3 counts | sort -u | xargs)
    [[ $used == "$1" ]] || fail "it used $used"
}

expect_used hfi1_1 STRICT_PROVIDERS=psm2 STRICT_NICS=hfi1_0,hfi1_1 MEP_NIC=1 MEP_CONNECT_TIMEOUT=off
expect_used 'hfi1_0 hfi1_1' STRICT_PROVIDERS=opx STRICT_NICS=hfi1_0,hfi1_1
expect_used mlx5_0 'STRICT_PROVIDERS=verbs;ofi_rxm' STRICT_NICS=mlx5_0 FI_OFI_RXM_USE_SRX=1
expect_used nic0 STRICT_PROVIDERS=efa STRICT_EMULATES=1
# RoCE cannot connect without an IP address, however fast the port.
expect_used mlx5_1 'STRICT_PROVIDERS=verbs;ofi_rxm' STRICT_NICS=mlx5_0@,~mlx5_1
# Fabrics with different names are planes of their own, and the faster is kept.
expect_used mlx5_1 'STRICT_PROVIDERS=verbs;ofi_rxm' 'STRICT_NICS=~mlx5_0#first,mlx5_1#second'

for run in first second; do
    job STRICT_PROVIDERS=opx STRICT_UUIDS=$run MEP_FABRICS=auto ./late-start
    (($(wc -l <$run) > 2 && $(sort -u $run | wc -l) == 1)) || fail "the UUIDs are $(<$run)"
done
! cmp -s first second || fail "the jobs of two runs of mpirun have one UUID"
