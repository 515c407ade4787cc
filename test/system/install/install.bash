# What the tests of an installation share, beyond script.bash.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "${BASH_SOURCE[0]}")/../../support/script.bash"

# shellcheck disable=SC2034 # for the tests
project=$tests/system/install/project at=${prefix//+/[+]} # the prefix, as a regular expression

need() {
    hash "$@" 2>/dev/null || skip "needs $*"
}

# run COMMAND...: it must succeed. Its output goes into the file "output".
run() {
    last_job=$*
    "$@" >output 2>&1 || fail "exit status $?"
}

# refuse COMMAND...: the same, for one that must fail.
refuse() {
    last_job=$*
    ! "$@" >output 2>&1 || fail "succeeded"
}

# quietly COMMAND...: the same, for one that must also print nothing.
quietly() {
    run "$@"
    [[ ! -s output ]] || fail "printed something"
}

# expect_sums PROGRAM...: each was built from the project, and runs.
expect_sums() {
    local program
    for program; do
        job "$program"
        expect_lines 'sum 3'
    done
}

# The commands in the file "output" carry no option or library that MEP needs only for itself.
expect_no_leak() {
    ! grep -E 'argument-mismatch|lib(hwloc|fabric|ucp)|-l(hwloc|fabric|ucp)' output ||
        fail "MEP's own options reach the user's code"
}
