#!/usr/bin/env bash
# With no settings, a job between nodes runs on RDMA: by verbs or, if libfabric has none, by UCX. The
# guest's two NICs are on two subnets.
# shellcheck source-path=SCRIPTDIR source=verbs.bash
source "$(dirname "$0")/verbs.bash"
# shellcheck source-path=SCRIPTDIR source=../network/libraries.bash
source "$tests/system/network/libraries.bash"

build transfer system/verbs/transfer.c
build_strict strict

# expect_rdma TITLE K=V...
expect_rdma() {
    job MPIR_CVAR_NUM_CLIQUES=2 MEP_TRACE=provider "${@:2}" ./transfer 1000000
    expect_lines ".* $1 is chosen"
    (($(sent rxe0) > 100 && $(sent rxe1) > 100)) || fail "RDMA has not carried it on both NICs"
}

expect_rdma 'verbs;ofi_rxm'
! grep -q warning output || fail "there is a warning"
# With these, UCX remarks on each connection for which it is to handle the peer's failure.
expect_rdma 'UCX [0-9.]+' "LD_LIBRARY_PATH=$PWD/strict" STRICT_PROVIDERS=sockets \
    UCX_LOG_LEVEL=diag UCX_KEEPALIVE_INTERVAL=inf UCX_PROTO_INDIRECT_ID=n
! grep -E 'warning|WARN|with error handling' output || fail "there is a complaint"
# The devices refuse a queue for so many peers.
expect_rdma 'UCX [0-9.]+' FI_UNIVERSE_SIZE=1024
expect_lines 'MEP: warning: the job uses UCX .*: cannot open an endpoint of .* verbs;ofi_rxm .*'
