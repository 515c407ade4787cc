#!/usr/bin/env bash
# Wherever a rank dies, the job ends within 5 s with that rank's status. One line after its last
# words names it, and nothing is left.
# shellcheck source-path=SCRIPTDIR source=deaths.bash
source "$(dirname "$0")/deaths.bash"

build victim system/faults/victim.c
here=(-np 3) apart=(-H "${hosts[0]}:1,${hosts[1]}:2")

expect_quick_end() {
    (($(now_ms) - $(date -r died +%s%3N) < 5000)) || fail "that took over 5 s"
    expect_nothing_left 0
}

# expect_death SETTINGS WHERE HOW MPIRUN_ARGUMENT...
expect_death() {
    local status=$3 what="exited with status $3 without calling MPI_Finalize" host=$HOSTNAME
    case $2:$3 in
    *:KILL) status=9 what='was killed by signal 9 \(Killed\)' ;;
    *:SEGV) status=11 what='was killed by signal 11 \(Segmentation fault\)' ;;
    before:* | late:*) what="exited with status $3 before MPI_Init, where the others wait for it" ;;
    esac
    [[ $4 != -H ]] || host=${hosts[1]}
    start job "$1" "${@:4}" ./victim "$2" "$3"
    finish job $((status ? status : 1))
    expect_quick_end
    expect_only 'last words' "MEP: rank 1 on $host $what"
}

for how in KILL SEGV 0 3; do
    for where in before late end; do
        expect_death '' $where $how "${here[@]}"
    done
    expect_death '' before $how "${apart[@]}"
done

# Each place meets each way to die on some transport.
hows=(KILL 0 3) turn=0
# in_traffic SETTINGS MPIRUN_ARGUMENT...
in_traffic() {
    for where in rts-sent rts-received sending receiving barrier allreduce window; do
        expect_death "$1" $where "${hows[turn++ % 3]}" "${@:2}"
    done
}
in_traffic MEP_SHM_LMT=direct "${here[@]}"
in_traffic MEP_SHM_LMT=shm "${here[@]}"
in_traffic 'MEP_FABRICS=ofi FI_PROVIDER=tcp' "${here[@]}"
in_traffic FI_PROVIDER=net "${apart[@]}"
in_traffic MEP_FABRICS=shm:ucx "${apart[@]}"
expect_death MEP_FABRICS=ucx sending KILL "${here[@]}"
expect_death MEP_FABRICS=ofi receiving KILL "${here[@]}"
expect_death '' barrier 0 "${here[@]}" -pmi-port

# A script around the program, which leaves a process in a session of its own.
# shellcheck disable=SC2016 # the ranks' shells expand it
expect_death '' barrier 3 "${apart[@]}" sh -c 'setsid sleep 60 & "$@"; exit $?' -

# One that goes on after the program has died.
for settings in '' FI_PROVIDER=net; do
    [[ $settings ]] && places=("${apart[@]}") host=${hosts[1]} || places=("${here[@]}") host=$HOSTNAME
    # shellcheck disable=SC2016
    start job "$settings" "${places[@]}" sh -c 'sh -c "$*"; sleep 60' - ./victim barrier 3
    finish job 1
    expect_quick_end
    expect_only 'last words' "MEP: rank 1 on $host has left the job without calling MPI_Finalize"
done

# Programs in turn, of which the last dies, or has a rank missing.
build empty ../bench/empty.c
# shellcheck disable=SC2016
in_turn=(sh -c './empty && ./empty && "$@"' -)
start job FI_PROVIDER=net "${apart[@]}" "${in_turn[@]}" ./empty
finish job 0
expect_death '' barrier 3 "${here[@]}" "${in_turn[@]}"
expect_death FI_PROVIDER=net receiving 3 "${apart[@]}" "${in_turn[@]}"
start job '' "${here[@]}" sh -c './empty; ./victim barrier 3; sleep 60'
finish job 1
expect_quick_end
expect_only 'last words' "MEP: rank 1 on $HOSTNAME has left the job without calling MPI_Finalize"
for status in 0 4; do
    start job FI_PROVIDER=net "${apart[@]}" sh -c "./empty; [ \$PMI_RANK != 1 ] || exit $status; ./empty"
    finish job $((status ? status : 1))
    expect_only 'MEP: rank 1 has ended after MPI_Finalize, but others wait for it .*'
done

# The others may be left to go on.
# shellcheck disable=SC2016
start job '' -np 2 -disable-auto-cleanup sh -c '[ $PMI_RANK = 0 ] || kill $$; sleep 0.3; echo still here'
finish job 15
expect_lines "MEP: rank 1 on $HOSTNAME was killed by signal 15 \(Terminated\)" 'still here'
