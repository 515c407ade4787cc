# What the tests that run mepcheck share. They look at no figure, so slow counts as sound.

# check sound|broken [K=V...] ARGUMENT...: as try_job. It adds the report to the output.
check() {
    local status=0
    try_job "${@:2}" || status=$?
    cat mepcheck.txt >>output
    [[ $1:$status =~ ^(sound:[03]|broken:1)$ ]] || fail "exit status $status"
}

# expect_rows 'PATH TRIALS PASSED'...
expect_rows() {
    local row
    for row; do
        expect_lines "${row// / +} .*"
    done
}
