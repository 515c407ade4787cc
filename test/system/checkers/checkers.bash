# What the tests of valgrind and the sanitizers share.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "${BASH_SOURCE[0]}")/../../support/script.bash"

programs=$tests/system/checkers
unset ASAN_OPTIONS LSAN_OPTIONS TSAN_OPTIONS VALGRIND_OPTS

# compile OPTION...: makes ./correct and ./mistakes.
compile() {
    local name
    for name in correct mistakes; do
        "$prefix/bin/mpicc" -g -pthread "$@" "$programs/$name.c" -o "$name"
    done
}

# The sanitizers of GCC 12 and LLVM 14 cannot start if 32 bits of an address are random.
sanitized() {
    echo "#!/bin/sh" >sanitized
    echo "exec $(setarch -R true 2>/dev/null && echo setarch -R) \"\$@\"" >>sanitized
    chmod +x sanitized
}

# Like job, for one that must say nothing.
quiet_job() {
    job "$@"
    # No error, and UCX has no setting against it.
    ! grep -qv 'WARNING: valgrind ignores shmget(shmflg) SHM_HUGETLB$' output || fail "it is not quiet"
}

# expect_blame MISTAKE...: the last job's output names the line of each.
expect_blame() {
    local name line
    for name; do
        line=$(grep -nF "/* $name */" "$programs/mistakes.c" | cut -d: -f1)
        grep -qE "mistakes\.c:$line\b" output || fail "'$name' is not found in line $line"
    done
}
