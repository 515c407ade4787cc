#!/usr/bin/env bash
# Over the real libfabric and UCX: what is cut short is reported, what no rank could have sent is
# dropped, a stranger cannot write, and a registration covers one buffer for as long as it is in use.
# shellcheck source-path=SCRIPTDIR source=isolation.bash
source "$(dirname "$0")/isolation.bash"

# build_injector LIBRARY VERSION SOURCE. The real one has the same name, so the dependency is on its path.
build_injector() {
    cc -shared -x c /dev/null -Wl,-soname,"$(realpath "$(cc -print-file-name="$1")")" -o real.so
    cc -D_GNU_SOURCE -Wall -Wextra -Werror -shared -fPIC "$tests/system/isolation/$3" -Wl,--no-as-needed \
        real.so -o "injectors/$1.$2"
}

build lone system/isolation/lone.c
mkdir injectors
build_injector libfabric.so 1 inject-fabric.c
build_injector libucp.so 0 inject-ucx.c
export FI_PROVIDER=net LD_LIBRARY_PATH=$PWD/injectors${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

# cut BYTES REPORT [BYTES_OF_THE_PIECE]
cut() {
    try_job INJECT_CUT="${3:-$1}" ./lone send "$1" && fail "the job went on"
    expect_lines "MEP: rank 0: $2"
    ! grep -q delivered output || fail "the message was delivered"
}

for MEP_FABRICS in ofi ucx; do
    export MEP_FABRICS
    cut 20000 'a damaged frame came from the network: it has 20079 bytes, and states 20080'
    # The net provider gets a long message in pieces of 512 KiB: the first, and the last.
    [[ $MEP_FABRICS == ofi ]] && pieces=(524288 $((1000000 % 524288))) || pieces=(1000000)
    for piece in "${pieces[@]}"; do
        cut 1000000 'a transfer with rank 1 failed .*' "$piece"
    done
    job INJECT_GARBAGE=20000 ./lone ignore 20000
done

build stranger system/isolation/stranger.c
job MEP_FABRICS=ucx ./stranger
job MEP_FABRICS=ucx UCX_TCP_CONN_NB=y ./stranger

# Over TCP, not even a rank of the job may name an address to UCX.
job MEP_FABRICS=ucx MEP_OFI_RMA=1 ./lone send 1000000
expect_lines 'context without RMA'
! grep -q 'context with RMA' output || fail "UCX would serve reads and writes"

job MEP_FABRICS=ofi MEP_OFI_RMA=1 ./lone send 1000000
buffer=$(sed -n 's/^buffer //p' output)
mapfile -t keys < <(awk '$1 == "opened" { print $2 }' output)
diff - <(grep -v delivered output) <<END || fail "those are not the registrations that are due"
buffer $buffer
opened ${keys[0]} $buffer 1000000 read
closed ${keys[0]}
sent
opened ${keys[1]} $buffer 1000000 read
closed ${keys[1]}
cancelled
opened ${keys[2]} $buffer 1000000 write
closed ${keys[2]}
freed
END
for distance in $((0x${keys[0]} - 0x${keys[1]})) $((0x${keys[1]} - 0x${keys[2]})); do
    ((${distance#-} > 1 << 24)) || fail "the keys are not random"
done
