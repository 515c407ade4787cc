#!/usr/bin/env bash
# mepinfo shows what a job would find, and the manual's table of settings is the code's.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"

# info STATUS [K=V...] mepinfo [ARGUMENT...]
info() {
    local status=0
    last_job=${*:2}
    PATH=$prefix/bin:$PATH env FI_TCP_IFACE=lo UCX_NET_DEVICES=lo "${@:2}" >output 2>&1 || status=$?
    ((status == $1)) || fail "exit status $status"
}

info 0 I_MPI_THREAD_MAX=' 4' MEP_EAGER_THRESHOLD=1k mepinfo
expect_lines '  MEP_ENDPOINTS=4  \(from I_MPI_THREAD_MAX\)' '  MEP_WAIT=auto  \(default\)' \
    '  MEP_EAGER_THRESHOLD=1024  \(from MEP_EAGER_THRESHOLD\)' ' +The most endpoints that .*' \
    '  state: (works|denied.*)' "  ofi: libfabric's provider (net|tcp).*, .*" '  ucx: .*' \
    '    NIC lo: a candidate, 127.0.0.1/8'

info 0 MEP_THREAD_ID_KEY=$'a\e[2Jb' mepinfo I_MPI_THREAD_ID_KEY
expect_lines '  MEP_THREAD_ID_KEY=a\?\[2Jb  .*'
(($(grep -c = output) == 1)) || fail "expected one setting"

info 1 MEP_WAIT=doze MEP_WIAT=spin MV2_USE_XRC=1 mepinfo settings
expect_lines 'MEP: MEP_WAIT=doze is not valid: use auto, spin or sleep' \
    'MEP: MEP_WIAT is not a setting .* MEP_WAIT' 'MEP: variables of other .*: MV2_USE_XRC'
info 2 mepinfo nonsense
expect_lines 'MEP: nonsense is neither a section nor a setting'

info 0 FI_PROVIDER=absent mepinfo transports
expect_lines '  ofi: not available: .*FI_PROVIDER=absent.*'
build without-cma support/programs/without-cma.c
info 0 ./without-cma mepinfo cma
expect_lines '  state: denied.*'

info 0 mepinfo --markdown
sed -n '/^| setting |/,/^$/{/^|/p}' "$tests/../doc/settings.md" | diff - output >difference ||
    { mv difference output && fail "doc/settings.md is out of date: run make settings-table"; }
