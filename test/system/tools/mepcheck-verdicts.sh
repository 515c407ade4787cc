#!/usr/bin/env bash
# mepcheck's judgement, on stored figures. Each report ends with the verdict that it must get.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"
reports=$tests/system/tools/reports

# judge STATUS FILE
judge() {
    local status=0
    last_job="mepcheck --judge $2"
    "$prefix/bin/mepcheck" --judge "$2" >output 2>&1 || status=$?
    ((status == $1)) || fail "exit status $status"
}

expect_verdict_of() {
    sed -n '1,/^end$/d; s/^# \?//p' "$1" | diff - output >difference ||
        { mv difference output && fail "another verdict"; }
}

for row in 0:sound 3:slow 3:pinning 1:broken; do
    judge "${row%:*}" "$reports/${row#*:}.txt"
    expect_verdict_of "$reports/${row#*:}.txt"
done

{ printf '\xef\xbb\xbf' && sed 's/$/ \r/' "$reports/broken.txt"; } >mailed
judge 1 mailed
expect_verdict_of "$reports/broken.txt"

sed '/^end$/,$d' "$reports/sound.txt" >short
judge 1 short
expect_lines 'broken: the report is cut short.*'

while IFS='|' read -r edit message; do
    sed "$edit" "$reports/sound.txt" >bad
    judge 2 bad
    expect_lines "MEP: mepcheck: bad: $message"
done <<'END'
1s/1/2/|line 1: expected version 1, not '2'
1d|line [0-9]+: expected 'mepcheck-report 1', not 'host'
/^host n2/d|line [0-9]+: expected a host of an earlier line, not 'n2'
s/ 1.10 / 1,10 /|line [0-9]+: expected a number, not '1,10'
s/ 0-3 / 0-99999999999 /|line [0-9]+: expected a list such as 0,2-5, not .*
d|it names no host
END
judge 2 absent
expect_lines 'MEP: mepcheck: cannot read absent: No such file or directory'
