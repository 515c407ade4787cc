# What these scripts share. Source it in the place of script.bash.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "${BASH_SOURCE[0]}")/../../support/script.bash"

# expect_report LINE JOB...: the job fails with that line, and leaves the file "watched" zeroed
expect_report() {
    rm -f watched
    try_job "${@:2}" && fail "the job went on"
    expect_lines "$1"
    [[ -s watched && $(tr -d '\0' <watched | wc -c) == 0 ]] || fail "the window was changed"
}

await_file() {
    local tries
    for ((tries = 0; tries < 600; tries++)); do
        [[ -e $1 ]] && return
        sleep 0.05
    done
    fail "no file $1"
}
