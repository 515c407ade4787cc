#!/usr/bin/env bash
# Runs the commands in the README and in doc/, each page in one shell, as a reader would.
#
# Commands are the lines of indented blocks and of blocks fenced as sh. A block that starts with
# "$ " is a transcript, whose output is compared too. exceptions.txt has those that cannot run here.
# shellcheck source-path=SCRIPTDIR source=../launch/launch.bash
source "$(dirname "$0")/../launch/launch.bash"

top=$(dirname "$tests")
export FI_TCP_IFACE=lo HYDRA_IFACE=lo UCX_NET_DEVICES=lo OMP_WAIT_POLICY=passive MEP=$prefix

# blocks_of PAGE plain|transcript: commands are joined where a line ends in a backslash.
blocks_of() {
    awk -v wanted="$2" '
        /^```/ { fence = fence ? "" : $0; kind = fence == "```sh" ? "plain" : ""; next }
        !fence && !/^    / { if (kind == wanted) print ""; kind = ""; after_gap = !NF; next }
        !fence && after_gap { kind = /^    \$ / ? "transcript" : "plain"; after_gap = 0 }
        kind == wanted { sub(/^    /, ""); if (sub(/\\$/, "")) printf "%s", $0; else print }
    ' "$1"
}

# Sets `command` to what is to run in its place, which may be nothing.
apply_exception() {
    local pattern instead
    while IFS=$'\t' read -r pattern instead; do
        # shellcheck disable=SC2053 # the pattern is a glob
        [[ $command == $pattern ]] || continue
        echo "$pattern" >>"$scratch/used"
        command=$instead
        return
    done <"$scratch/exceptions"
}

# What the pages take for granted: a built clone, a program, and a hostfile.
furnish() {
    local name
    mkdir -p "$1/build"
    cd "$1"
    ln -s "$prefix" build/prefix
    ln -s "$top/examples" "$top/examples/allreduce.c" .
    for name in allreduce program a.out; do
        cp "$scratch/allreduce" "$name"
    done
    echo localhost >hosts
}

run_page() {
    local command commands
    furnish "$scratch/$1.d"
    mapfile -t commands < <(blocks_of "$top/$1" plain | sed -E "s|/opt/mep/[0-9.]+|$prefix|g; /^(#|$)/d")
    for command in "${commands[@]}"; do
        last_job="$1: $command"
        : >output
        [[ ! $command =~ ^(maint|test|bench)/ || -x $top/${command%% *} ]] || fail "no such script"
        apply_exception
        eval "$command" </dev/null >output 2>&1 || fail "exit status $?"
        ! grep -qE 'WRONG|is not a setting|no effect' output || fail "it was not understood"
    done
    # The launcher's own tests replay its page.
    if [[ $1 != doc/running.md && $(blocks_of "$top/$1" transcript) ]]; then
        replay < <(blocks_of "$top/$1" transcript)
    fi
}

sed -E '/^(#|$)/d; s/ +=> ?/\t/' "$tests/system/manual/exceptions.txt" >exceptions
build allreduce ../examples/allreduce.c
for page in "$top"/README.md "$top"/doc/*.md; do
    (run_page "${page#"$top/"}")
done

last_job=exceptions.txt
cut -f1 exceptions | grep -vxFf used >output && fail "these match no command"
exit 0
