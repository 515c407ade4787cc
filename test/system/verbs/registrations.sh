#!/usr/bin/env bash
# Long messages are read by RDMA, through registrations that are reused and never stale. What cannot
# be registered is copied.
# shellcheck source-path=SCRIPTDIR source=verbs.bash
source "$(dirname "$0")/verbs.bash"

build registered system/verbs/registered.c
cc -shared -fPIC "$tests/system/verbs/plugin.c" -o plugin.so

# expect_count COUNT TEXT
expect_count() {
    (($(grep -cE -- "$2" output) == $1)) || fail "expected $1 lines with '$2'"
}

for fabrics in ofi ucx; do
    job MEP_FABRICS=$fabrics MEP_PROGRESS=off MEP_TRACE=memory,protocol ./registered kinds
    expect_count 5 '70001 bytes from rank 0 are read by RMA, on 1 rail'
    expect_count 2 '70001 bytes at .* are registered'
    expect_count 3 '300000 bytes from rank . are read by RMA, on 2 rails'
    expect_count 1 '(are copied|sent with a tag)'
    expect_lines '.* 90001 bytes for rank 1 are copied: .*' '.* 90001 bytes of a put go in packets: .*'
    expect_count 0 'warning|ERROR|WARN'
done
