#!/usr/bin/env bash
# Shared memory has no name that another process could open, and jobs on one node do not mix, even
# with the same pids and addresses.
# shellcheck source-path=SCRIPTDIR source=isolation.bash
source "$(dirname "$0")/isolation.bash"

build neighbour system/isolation/neighbour.c

(umask 0 && job ./neighbour A) &
neighbour=$!
await_file A.0
await_file A.1
pid=$(<A.0)
awk '$2 ~ /s$/ { $1 = $2 = $3 = $4 = $5 = ""; print }' "/proc/$pid/maps" | grep -v /gconv/ | sort -u >mapped
grep -q mep- mapped || fail "the job maps no memory of MEP's"
grep -v '(deleted)$' mapped && fail "that memory has a name"
for descriptor in "/proc/$pid/fd/"*; do
    [[ $(readlink "$descriptor") == *mep-* ]] || continue
    flags=$(sed -n 's/^flags:\s*//p' "/proc/$pid/fdinfo/${descriptor##*/}")
    ((flags & 02000000)) || fail "a program that the rank runs would inherit $descriptor"
    if ((EUID == 0)); then
        setpriv --reuid 65534 --regid 65534 --clear-groups head -c 1 "$descriptor" 2>denial &&
            fail "another user can read $descriptor"
        grep -q 'Permission denied' denial || fail "$(<denial)"
    fi
done
touch go
wait "$neighbour"

unshare --pid --fork --mount-proc true 2>/dev/null || skip "pid namespaces cannot be made here"
for fabrics in shm ofi ucx; do
    rm -f go [BC].[01]
    jobs=()
    for name in B C; do
        FI_TCP_IFACE=lo HYDRA_IFACE=lo UCX_TLS=tcp,self UCX_NET_DEVICES=lo MEP_FABRICS=$fabrics \
            timeout -k 5 60 unshare --pid --fork --kill-child --mount-proc \
            "$prefix/bin/mpirun" -np 2 ./neighbour $name </dev/null >>output 2>&1 &
        jobs+=($!)
    done
    for file in {B,C}.{0,1}; do
        await_file "$file"
    done
    touch go
    for job in "${jobs[@]}"; do
        wait "$job" || fail "a job on $fabrics ended with status $?"
    done
    [[ $(<B.0) == "$(<C.0)" ]] || fail "the jobs were meant to have the same pids"
done
