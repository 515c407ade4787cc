#!/usr/bin/env bash
# MEP keeps the rules of the providers for hardware, and takes the fastest that is there.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"
# shellcheck source-path=SCRIPTDIR source=strict.bash
source "$tests/system/network/strict.bash"

build traffic system/network/traffic.c
for program in p2p/stress rma/one-sided p2p/cancel-send dynamic/spawn; do
    build "${program#*/}" mpi/$program.c
done

for provider in psm2 opx 'verbs;ofi_rxm' cxi efa strictest; do
    job STRICT_PROVIDERS="$provider" ./stress
    job STRICT_PROVIDERS="$provider" ./one-sided
    job STRICT_PROVIDERS="$provider" ./traffic large
done
for provider in psm2 strictest; do
    job STRICT_PROVIDERS=$provider ./traffic threads
done
job STRICT_PROVIDERS=efa STRICT_NICS=nic0,nic1 ./traffic gaps
job STRICT_PROVIDERS=strictest ./cancel-send
job STRICT_PROVIDERS=strictest ./spawn
# Its addresses are too long for the name of a port.
job STRICT_PROVIDERS=opx ./spawn

# A NIC whose tables are full costs a copy, at whichever end and step a registration fails.
for settings in MEP_OFI_RMA=auto MEP_OFI_RMA=0; do
    job STRICT_PROVIDERS='verbs;ofi_rxm' STRICT_NICS=nic0,nic1 STRICT_FULL=40 $settings ./stress
done

# expect_choice PROVIDER OFFERS
expect_choice() {
    rm -f counts
    job STRICT_TRAFFIC=counts STRICT_PROVIDERS="$2" ./traffic large
    [[ $(cut -d ' ' -f 2 counts | sort -u) == "$1" ]] || fail "it did not take $1"
}
expect_choice 'verbs;ofi_rxm' 'sm2,sockets,verbs;ofi_rxd,verbs;ofi_rxm'
expect_choice opx 'verbs;ofi_rxm,opx,sockets'
expect_choice sockets sm2,sockets

try_job STRICT_PROVIDERS=tiny ./traffic large && fail "the job started"
expect_lines "MEP: libfabric's provider tiny takes messages of up to 1000 bytes, and MEP needs 4096"

# Nothing tells of such a NIC but silence, be it a rank's first or one that only carries stripes.
for nics in '!nic0' 'nic0,nic1,!nic2'; do
    try_job STRICT_PROVIDERS=efa STRICT_NICS="$nics" MEP_CONNECT_TIMEOUT=2 ./traffic large &&
        fail "the job started"
    expect_lines "MEP: rank .: rank . cannot be reached through nic.* \(.* efa\): no answer in 2 s; .*"
done
# One rank's wish to wait for ever must not look like silence to the other.
job STRICT_PROVIDERS=efa STRICT_NICS=nic0 MEP_CONNECT_TIMEOUT=2 -env MEP_CONNECT_TIMEOUT off \
    ./traffic large : -np 1 ./traffic large
job STRICT_PROVIDERS=efa STRICT_NICS='nic0,!nic1' MEP_NIC=nic0 MEP_CONNECT_TIMEOUT=2 ./traffic late
[[ ! -s output ]] || fail "a busy rank was reported"
