# What the scripts here share. They run on this machine, where compilers are fast, and send commands
# to the guest, which sees their directory. All tests share one guest, so a script that changes its
# devices or kernel settings changes them back. After a failure it is started afresh.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "${BASH_SOURCE[0]}")/../../support/script.bash"

# guest [--root] [K=V...] COMMAND...: see support/guest/run
guest() {
    "$tests/support/guest/run" "$@"
}

# try_job [K=V...] [MPIRUN_OPTION...] PROGRAM [ARGUMENT...]
# As in script.bash, but in the guest, and with no settings but those given: MEP_FABRICS=ofi or ucx
# puts the job on RDMA. `ranks` (2) and `memlock` (ulimit -l in KiB, unlimited) may be set before it.
try_job() {
    local settings=() limit=${memlock:+$((memlock << 10))}
    last_job=$*
    while [[ $1 == *=* ]]; do
        settings+=("$1")
        shift
    done
    guest "${settings[@]}" "$tests/system/verbs/counted" prlimit "--memlock=${limit:-unlimited}" \
        timeout -k 5 200 "$prefix/bin/mpirun" -np "${ranks:-2}" "$@" >output 2>&1
}

# sent rxe0|rxe1|rdma|lo: the packets of the last job on one device or on both, or its bytes on lo
sent() {
    awk -v what="$1" '/^sent: / {
        print what == "rxe0" ? $2 : what == "rxe1" ? $6 : what == "lo" ? $9 : $2 + $6 }' output
}

guest true >output 2>&1 || { (($? == 77)) && skip "$(<output)"; } || fail "the guest does not start"
