#!/usr/bin/env bash
# Where the profile goes, by our names and by Intel MPI's, and if its file cannot be written.
# shellcheck source-path=SCRIPTDIR source=profile.bash
source "$(dirname "$0")/profile.bash"

# Besides the test's own.
expect_files() {
    local found
    found=$(LC_ALL=C find . -type f ! -name jobs ! -name output -printf '%P\n' | LC_ALL=C sort)
    [[ ${found//$'\n'/ } == "$*" ]] || fail "the files are: $found"
}

clear_files() {
    find . -type f ! -name jobs ! -name output -delete
}

build jobs system/profile/jobs.c
here=$(pwd -P)

job MEP_STATS_FILE=unasked I_MPI_STATS=0 ./jobs none
expect_files

job I_MPI_STATS=ipm ./jobs move
expect_lines "MEP: the profile is in $here/stats.ipm"
job I_MPI_STATS=native:2-20,ipm:terse ./jobs threads $'two\nlines'
expect_files 'stats(2).ipm' stats.ipm
cp 'stats(2).ipm' output
time='[0-9]+\.[0-9]+'
expect_lines '# command   : ./jobs threads two\?lines' '# mpi_tasks : 2 on 1 nodes' \
    "# %comm     : $time" "# MPI_Sendrecv +$time +12000 +192000 +$time +$time" \
    "# MPI_Sendrecv +16 +$time +4000 +64000 +$time" "# rank 1 +$time +6004 +96000 +$time .+" \
    "# rank 1 (thread 2|endpoint 5) +$time +2000 +48000 +$time +1" '# rank 1 to 1 +6000 +96000'
clear_files

echo old >prof.dat
job I_MPI_STATS=20 I_MPI_STATS_FILE=prof.dat ./jobs move
grep -q MPI_TOTAL prof.dat || fail "prof.dat was not replaced"
# shellcheck disable=SC2016 # it must stay as it is
name='a $b %s'
job MEP_STATS=ALL "MEP_STATS_FILE=$name.txt" ./jobs none
expect_files "$name".{html,ipm,json} prof.dat
clear_files

job MEP_STATS=ipm MEP_STATS_FILE=/dev/stdout ./jobs none
expect_lines '# MPI_TOTAL .*'
expect_files

for place in 'missing/p.json: No such file or directory' '.: Is a directory'; do
    job MEP_STATS=json "MEP_STATS_FILE=${place%%:*}" ./jobs none
    expect_lines "MEP: MEP_STATS_FILE: cannot write $here/$place; the profile will go to $here/stats.json"
    (($(grep -n -m 1 'will go to' output | cut -d: -f1) < $(grep -n 'at the end' output | tail -n 1 | cut -d: -f1))) ||
        fail "the warning came late"
    show stats.json 0
    clear_files
done

job MEP_STATS=json MEP_STATS_FILE=/dev/full ./jobs none
expect_lines 'MEP: cannot write the profile to /dev/full: No space left on device'
show stats.json 0
clear_files

# Not even root can make a file in /proc.
job MEP_STATS=ipm env -C /proc "$here/jobs" none
expect_lines 'MEP: cannot write /proc/stats.ipm: .*will go to standard error.*' '# MPI_TOTAL .*'

try_job I_MPI_STATS=xml ./jobs none && fail "a wrong value was accepted"
expect_lines 'MEP: I_MPI_STATS=xml is not valid: use off, ipm, json, html or all'
try_job ./jobs none : -np 1 env MEP_STATS=ipm ./jobs none && fail "the ranks did not agree"
expect_lines 'MEP: .*MEP_STATS.*'
