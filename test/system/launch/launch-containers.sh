#!/usr/bin/env bash
# The set-ups of doc/containers.md, made of the namespaces that container runtimes use.
# faults/short-sharing.sh has those of pids and networks.
# shellcheck disable=SC2016 # the ranks' shells expand these
# shellcheck source-path=SCRIPTDIR source=launch.bash
source "$(dirname "$0")/launch.bash"

unshare -impuf unshare -Uc true 2>/dev/null || skip "no namespaces can be made"
mepinfo cma >output
grep -q 'state: works' output || skip "this machine denies CMA"
build program ../examples/allreduce.c
export OMP_NUM_THREADS=1 MEP_REPORT=1

# expect_one_job TRANSPORT
expect_one_job() {
    expect_lines '2 ranks x 1 threads: .*, result correct' "MEP: +0 .* $1" "MEP: +1 .* $1"
}

# A user namespace for each rank costs CMA. One for the host, with mpirun as its process 1, does not.
job unshare -Uc ./program
expect_one_job shm
last_job='mpirun in a container'
timeout -k 5 30 unshare -Ucimpuf --kill-child --mount-proc mpirun -n 2 ./program </dev/null >output 2>&1 ||
    fail "exit status $?"
expect_one_job 'shm\+cma'

# Neither the host's name nor System V's IPC nor /dev/shm need be shared.
job unshare -imu sh -c 'hostname "box$PMI_RANK" && mount -t tmpfs none /dev/shm && exec ./program'
expect_one_job 'shm\+cma'

# A runtime that clears the environment must pass these on.
job sh -c 'exec env -i PMI_FD=$PMI_FD PMI_RANK=$PMI_RANK PMI_SIZE=$PMI_SIZE \
    OMP_NUM_THREADS=1 MEP_REPORT=1 ./program'
expect_one_job 'shm(\+cma)?'

# Docker and Podman also close the descriptors.
job -pmi-port bash -c 'for file in /proc/$$/fd/*; do
        descriptor=${file##*/}
        ((descriptor < 3)) || exec {descriptor}>&-
    done
    exec unshare -impuf env -i PMI_PORT=$PMI_PORT PMI_ID=$PMI_ID HYDI_PMI_SECRET=$HYDI_PMI_SECRET \
        OMP_NUM_THREADS=1 MEP_REPORT=1 ./program'
expect_one_job shm

# An image holds the program and the system's libraries, and MEP's are bound into it at another path.
mkdir -p image/{mep,proc,sys}
cp program image
mapfile -t libraries < <(env -u LD_LIBRARY_PATH ldd program | grep -oE '/[^ ]+' | grep -v /libmpi)
cp -L --parents "${libraries[@]}" image
job unshare -m sh -c 'mount --bind "$0/lib" image/mep && mount --rbind /proc image/proc &&
    mount --rbind /sys image/sys && LD_LIBRARY_PATH=/mep exec unshare --root=image /program' "$prefix"
expect_one_job 'shm\+cma'
