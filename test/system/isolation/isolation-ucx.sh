#!/usr/bin/env bash
# UCX over TCP never runs without the check of its connections, and the remedies that MEP names work.
# shellcheck source-path=SCRIPTDIR source=isolation.bash
source "$(dirname "$0")/isolation.bash"

build opened system/isolation/{stranger,own-ucx}.c
build plain system/isolation/stranger.c
"$prefix/bin/mpicc" "$tests/system/isolation/stranger.c" -Wl,--no-as-needed -lucp \
    -Wl,--allow-shlib-undefined -o linked
build describe support/programs/describe.c
refusal='MEP: .*UCX over TCP would let anyone write to this process, since'

for program in opened linked; do
    try_job MEP_FABRICS=ucx "./$program" && fail "the job started"
    expect_lines "$refusal the program loaded it .*: set LD_PRELOAD=.*, or MEP_FABRICS=shm:ofi"
    remedy=$(grep -om 1 'LD_PRELOAD=[^,]*' output)
    job MEP_FABRICS=ucx "$remedy" "./$program"
done

# One such rank ends the job, and one that does not use TCP needs no check.
try_job MEP_FABRICS=ucx ./plain : -np 1 ./linked && fail "the job started"
expect_lines "$refusal the program loaded it .*"
job MEP_FABRICS=ucx UCX_TLS=sm,self UCX_NET_DEVICES=all UCX_MM_ERROR_HANDLING=y \
    LD_PRELOAD=libucp.so.0 ./describe

mkdir damaged
cp -L "$prefix"/lib/libmpi.so.12 damaged
try_job MEP_FABRICS=ucx "LD_PRELOAD=$PWD/damaged/libmpi.so.12" ./plain && fail "the job started"
expect_lines "$refusal MEP's libmepucx.so cannot be loaded: .*"
