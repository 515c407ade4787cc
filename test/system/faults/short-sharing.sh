#!/usr/bin/env bash
# A job goes on whatever the state of /dev/shm, and whatever keeps its ranks apart. It warns once if
# that slows it.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"
# shellcheck source-path=SCRIPTDIR source=short.bash
source "$tests/system/faults/short.bash"

unshare -mnpf true 2>/dev/null || skip "no namespaces can be made"
"$prefix/bin/mepinfo" cma | grep -q 'state: works' || skip "this machine denies CMA"
build without-cma support/programs/without-cma.c

own_shm='mount -t tmpfs -o size=64k none /dev/shm'
declare -A states=(
    [tiny]=$own_shm
    [full]="$own_shm && head -c 64k /dev/zero >/dev/shm/filler"
    [read-only]="$own_shm && mount -o remount,ro /dev/shm"
    [missing]="mkdir -p dev && mount -t tmpfs none dev && touch dev/null dev/urandom &&
        mount --bind /dev/null dev/null && mount --bind /dev/urandom dev/urandom &&
        mount --rbind dev /dev"
)

# within SETUP: the next jobs run in a mount namespace that this line of shell prepares.
within() {
    around=(unshare -m bash -c "$1 && exec \"\$@\"" -)
}

# By default UCX would use /dev/shm too.
ucx_transports=all
for transport in shm mixed ofi ucx; do
    for state in "${!states[@]}"; do
        within "${states[$state]}"
        run $transport none exec
        last_job+=" with /dev/shm $state"
        went_on
    done
    within "$own_shm"
    run $transport 0 exec midway full
    went_on
done
around=()
unset ucx_transports

# Under mixed, ranks 1 and 3 are on another node than rank 0.
for transport in shm mixed; do
    run $transport '*' 'exec ./without-cma'
    went_on 'by CMA'
    for fault in seccomp undumpable; do
        run $transport 1 exec early $fault
        went_on 'by CMA'
        run $transport '[23]' exec midway $fault
        went_on 'by CMA'
    done

    # Each is process 1, and has the addresses of the others.
    run $transport '*' 'exec setarch -R unshare -pf'
    went_on 'by CMA'
    run $transport '[12]' "exec unshare -mpf --mount-proc bash -c '$own_shm; exec \"\$@\"' -"
    went_on 'by CMA'
done

# The ranks can reach each other, but /proc gives their pids to other processes.
around=(unshare -pf)
run shm none exec
went_on
around=()
run shm '*' "exec unshare -m bash -c 'mount -t tmpfs none /proc; exec \"\$@\"' -"
went_on

# With no network in common, they meet in /dev/shm, even a full one, and leave nothing there.
around=(unshare -m bash -c "${states[full]} && \"\$@\" && ls /dev/shm" -)
run shm '*' 'exec unshare -n'
went_on
grep -q '^mep-' output && fail "a socket was left"
around=()

# With no shared memory at all, only the network is left.
for transport in shm mixed; do
    SHORT_SPLIT=1 run $transport 3 'ulimit -f 1000; exec'
    went_on 'talk through the network; raise ulimit -f'
done
MEP_FABRICS=shm:ucx run shm 0 'ulimit -f 1000; exec'
went_on 'talk through the network; raise ulimit -f'
run shm 2 "exec unshare -mn bash -c '$own_shm; exec \"\$@\"' -"
((status == 1)) || fail "exit status $status"
expect_lines 'MEP: warning: rank 2 cannot share memory .* one network namespace or one writable /dev/shm'

# The file has room for the rings of one endpoint, and then for nothing or for a few communicators.
MEP_ENDPOINTS=1 run shm '*' 'ulimit -f 21284; exec'
went_on 'cannot get more shared memory'
expect_lines 'no shared window'
MEP_ENDPOINTS=1 SHORT_CHURN=1 run shm '*' 'ulimit -f 32384; exec'
went_on
grep -q 'no shared window' output && fail "offsets were not used again"
run shm 1 'ulimit -f 200000; exec'
went_on 'threads share endpoints; raise ulimit -f'
