#!/usr/bin/env bash
# Each command has a man page, which formats without a warning and loses no word of its sources.
# shellcheck source-path=SCRIPTDIR source=install.bash
source "$(dirname "$0")/install.bash"
need man
export LC_ALL=C.UTF-8 MANWIDTH=200
manual=$prefix/share/doc/mep/doc

# Names of variables and options, and other words. A link's target is left out of a man page.
# shellcheck disable=SC2016 # Markdown's backquotes
words() {
    sed 's/](\([^)]*\))//g; /^# /d; /^```/d; s/[`*]//g' | grep -oE -- '-*[[:alnum:]_]+([-_][[:alnum:]]+)*' |
        tr '[:upper:]' '[:lower:]' | sort -u
}

# expect_page NAME, with its sources on standard input
expect_page() {
    last_job="man $1"
    man --warnings=w -M "$prefix/share/man" "$1" >page 2>output || fail "no page"
    [[ ! -s output ]] || fail "warnings"
    # The head of a table's first column has no place in a list.
    sed -E 'N; s/^\|[^|]*(\|.*\n\|-)/\1/; P; D' | sed -E '/^\|[^|]*\|$/d; s/^[Uu]sage://' | words |
        comm -23 - <(words <page) >output
    [[ ! -s output ]] || fail "these words are missing"
}

for name in mpicc mpicxx mpic++ mpifort mpif77 mpif90 mpicc_abi mpicxx_abi; do
    expect_page $name < <("$prefix/bin/mpicc" -help && cat "$manual/compiling.md")
done
for name in mpirun mpiexec mpirun_rsh; do
    expect_page $name < <("$prefix/bin/mpirun" --help && cat "$manual/running.md")
done
expect_page mepcheck < <("$prefix/bin/mepcheck" --help && cat "$manual/acceptance.md")
expect_page mepinfo < <("$prefix/bin/mepinfo" --help && cat "$manual/diagnosing.md")
expect_page meptune < <("$prefix/bin/meptune" --help && cat "$manual/tuning.md")
expect_page mep <"$manual/settings.md"
expect_page mep-endpoints <"$manual/endpoints.md"
