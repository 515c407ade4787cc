#!/usr/bin/env bash
# When mpirun or a proxy is interrupted or killed, no process and no shared memory stays.
# shellcheck source-path=SCRIPTDIR source=deaths.bash
source "$(dirname "$0")/deaths.bash"

build victim system/faults/victim.c
here=(-np 3) apart=(-H "${hosts[0]}:1,${hosts[1]}:2")

# run_until_up SETTINGS WHERE MPIRUN_ARGUMENT...: each rank is a script, with a detached helper
run_until_up() {
    rm -f up
    # shellcheck disable=SC2016 # the ranks' shells expand it
    start job "$1" "${@:3}" sh -c 'setsid sleep 60 & "$@"; exit $?' - ./victim "$2" never
    last_job=${commands[job]}
    within 30 "the job is up" test -e up
}

# interrupt SIGNAL STATUS SETTINGS WHERE MPIRUN_ARGUMENT...
interrupt() {
    run_until_up "${@:3}"
    kill "-$1" "${jobs_by_name[job]}"
    finish job "$2"
    expect_nothing_left 5
}

# kill_named HOST_NUMBER NAME...: those of our job, which is alone in the namespace
kill_named() {
    local pid pids=()
    for pid in $(ip netns pids "${namespaces[$1]}"); do
        [[ " ${*:2} " != *" $(<"/proc/$pid/comm") "* ]] || pids+=("$pid")
    done
    kill -KILL "${pids[@]}"
}

# on_each_end SETTINGS HOST_NUMBER HOST_NAME MPIRUN_ARGUMENT...
on_each_end() {
    interrupt INT 2 "$1" allreduce "${@:4}"
    interrupt TERM 15 "$1" sending "${@:4}"
    expect_only 'MEP: rank . on .* was killed by signal 15 \(Terminated\)'
    interrupt HUP 129 "$1" window "${@:4}"
    interrupt KILL 137 "$1" allreduce "${@:4}"
    # The others are in MPI_Init, and rank 1 never comes.
    interrupt KILL 137 "$1" late "${@:4}"

    run_until_up "$1" allreduce "${@:4}"
    kill_named "$2" hydra_pmi_proxy
    finish job 255
    expect_only "MEP: the job has lost its ranks on $3: hydra_pmi_proxy has ended there"
    expect_nothing_left 0
}
on_each_end '' 0 "$HOSTNAME" "${here[@]}"
on_each_end FI_PROVIDER=tcp 1 "${hosts[1]}" "${apart[@]}"
on_each_end MEP_FABRICS=shm:ucx 1 "${hosts[1]}" "${apart[@]}"

# The ranks themselves end even if the proxy's keeper dies with it.
rm up
start job FI_PROVIDER=net "${apart[@]}" ./victim barrier never
within 30 "the job is up" test -e up
kill_named 1 mep-keeper
finish job 255
expect_nothing_left 5

# At any moment of the start. Until it has its own handler, a signal kills mpirun itself.
for delay in 0.004 0.008 0.012 0.02 0.03 0.05 0.1 0.2; do
    for signal in KILL TERM; do
        start job '' "${apart[@]}" ./victim barrier never
        last_job="$signal after $delay s"
        # A shell that is signalled between fork and exec would run our trap.
        within 5 "the shell has become mpirun" test ! "/proc/${jobs_by_name[job]}/exe" -ef "$BASH"
        sleep $delay
        kill -$signal "${jobs_by_name[job]}"
        { expect_nothing_left 5 && ! wait "${jobs_by_name[job]}"; } 2>/dev/null || fail "status 0"
    done
done
