#!/usr/bin/env bash
# mpirun -gdb, and the MPIR table as a debugger reads it.
# shellcheck disable=SC2016 # gdb expands these
# shellcheck source-path=SCRIPTDIR source=launch.bash
source "$(dirname "$0")/launch.bash"

hash gdb || skip "needs gdb"
gdb -batch -return-child-result -ex run true &>/dev/null || skip "may not trace a process"
"$prefix/bin/mpicc" -g -O0 "$tests/system/launch/debuggee.c" -o debuggee
unset DEBUGINFOD_URLS

# session 'COMMAND;...' ARGUMENT...
session() {
    last_job="-gdb with $1"
    tr ';' '\n' <<<"$1" | mpirun -gdb -n 2 "${@:2}" >output 2>&1
}

session 'break meet;run;print rank;z 1;print 6 * 7;z 2;z;print how[2];continue' debuggee 'a $b' '' ||
    fail "exit status $?"
expect_lines '\[0\] \$1 = 0' '\[1\] \$1 = 1' '\[1\] \$2 = 42' "\[0\] \\\$2 = 36 '\\\$'" \
    'MEP: z 2 is not valid: use all, or a list of ranks within 0-1' \
    '\[0-1\] Breakpoint 1 at .*' '\[(0-)?1\] 3 words, no input'

session 'run;backtrace' ./debuggee crash && fail "a job that was cut short succeeded"
expect_lines '\[1\] .* received signal SIGSEGV.*' '\[1\] #.* meet \(rank=1, .*' '\[0\] #.* meet \(rank=0, .*'

# Ctrl-C stops the ranks, as often as one likes.
last_job='-gdb with Ctrl-C'
mkfifo keys
env --default-signal=INT "$prefix/bin/mpirun" --timeout 60 -gdb -n 2 ./debuggee loop <keys >output 2>&1 &
console=$!
exec 3>keys
has_stopped() {
    (($(grep -c '^\[0.* received signal SIGINT' output) == $1))
}
stops=0
for command in run continue; do
    rm -f up0 up1
    echo $command >&3
    await test -e up0 -a -e up1 || fail "the ranks do not run"
    kill -INT $console
    await has_stopped $((++stops)) || fail "the ranks did not stop"
done
echo quit >&3
wait $console && fail "a job that was cut short succeeded"
exec 3>&-

session run -env PATH /absent ./debuggee && fail "it succeeded without gdb"
expect_lines '\[0-1\] MEP: cannot run gdb: no such program'

# Two programs, on two hosts that take turns.
last_job='the MPIR table'
cp debuggee other
cat >table.gdb <<'END'
set breakpoint pending on
break MPIR_Breakpoint
run
set $rank = 0
while $rank < MPIR_proctable_size
  set $entry = MPIR_proctable[$rank++]
  eval "shell echo %s %s $(readlink /proc/%d/exe) $(grep -z ^PMI_RANK= /proc/%d/environ | tr -d '\\0')", \
    $entry.host_name, $entry.executable_name, $entry.pid, $entry.pid
end
printf "state %d\n", MPIR_debug_state
continue
END
timeout -k 5 60 gdb -batch -return-child-result -x table.gdb --args mpirun -launcher fork \
    --timeout 50 -H localhost,127.0.0.1 -ppn 1 -n 3 debuggee : -n 1 ./other </dev/null >output 2>&1 || fail "exit status $?"
here=$(pwd -P)
expect_lines 'state 1' "localhost $here/debuggee $here/debuggee PMI_RANK="{0,2} \
    "127.0.0.1 $here/debuggee $here/debuggee PMI_RANK=1" "127.0.0.1 $here/other $here/other PMI_RANK=3"
