# What the tests of the profile share. Source it as test/support/script.bash.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "${BASH_SOURCE[0]}")/../../support/script.bash"

# show FILE RANK TABLE..., into the file "output"
show() {
    "$tests/system/profile/show" "$@" >output 2>&1 || fail "$1 is not a sound profile"
}

# The same, which must give just the lines on the standard input.
expect_tables() {
    show "$@"
    diff - output >difference || { mv difference output && fail "$*: not as expected (<)"; }
}
