#!/usr/bin/env bash
# A job takes the fastest library and provider that opens, and says so if that is not the best.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"
# shellcheck source-path=SCRIPTDIR source=libraries.bash
source "$tests/system/network/libraries.bash"

build_strict strict
build describe support/programs/describe.c
strict=LD_LIBRARY_PATH=$PWD/strict
export MPIR_CVAR_NUM_CLIQUES=2

# expect_choice TITLE K=V...
expect_choice() {
    job MEP_TRACE=provider "${@:2}" ./describe
    (($(grep -cE "$1 is chosen\$" output) == 2)) || fail "the ranks have not both taken $1"
}

# With several NICs, a rank opens its port only after the ranks have compared their providers.
for nics in nic0 nic0,nic1; do
    expect_choice 'provider verbs;ofi_rxm' "$strict" STRICT_NICS=$nics STRICT_REFUSES=cxi \
        'STRICT_PROVIDERS=sockets,verbs;ofi_rxm,cxi'
    expect_lines "MEP: warning: the job uses .* verbs;ofi_rxm: cannot open an endpoint of .* cxi .*; \
SLINGSHOT_VNIS is not set, .*"
    (($(grep -c warning output) == 1)) || fail "there is more than one warning"
done
try_job "$strict" STRICT_PROVIDERS=cxi STRICT_REFUSES=cxi MEP_FABRICS=ofi ./describe && fail "it ran"
expect_lines 'MEP: cannot open an endpoint of .* cxi .*; SLINGSHOT_VNIS is not set, .*'
try_job "$strict" STRICT_PROVIDERS=psm2,sockets ./describe : \
    -np 1 -env STRICT_REFUSES psm2 ./describe && fail "it ran"
expect_lines 'MEP: rank 0 uses the provider psm2 and rank 2 uses sockets; .*' \
    'MEP: rank 2: cannot open an endpoint of .* psm2 .*'

# UCX cannot drive these ports, which exist only on paper.
"$tests/system/network/make-sysfs" host
on_paper=(env "HWLOC_FSROOT=$PWD/host" ./describe)
job "$strict" STRICT_PROVIDERS=sockets "${on_paper[@]}"
expect_lines 'MEP: warning: .* sockets over sockets, although the RDMA port mlx5_0:1 is active; .*'
for accepted in MEP_NIC=nic0 FI_PROVIDER=sockets,net,tcp; do
    job "$strict" STRICT_PROVIDERS=sockets $accepted "${on_paper[@]}"
    grep -q warning output && fail "the user's own choice is warned of"
done

mkdir damaged
touch damaged/libfabric.so.1
expect_choice 'UCX [0-9.]+' "LD_LIBRARY_PATH=$PWD/damaged"
try_job "LD_LIBRARY_PATH=$PWD/damaged" MEP_FABRICS=shm:ofi ./describe && fail "it ran"
expect_lines 'MEP: the network needs libfabric: .*'

expect_choice 'UCX [0-9.]+' I_MPI_FABRICS=shm:ofi FI_PROVIDER=mlx
expect_choice 'provider tcp(;ofi_rxm)?' I_MPI_OFI_PROVIDER=tcp
! grep -q 'variables of other' output || fail "I_MPI_OFI_PROVIDER is taken for unknown"
