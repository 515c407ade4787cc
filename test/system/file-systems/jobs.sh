#!/usr/bin/env bash
# The tests of MPI-IO on the mock, with each driver that the installation has.
# shellcheck source=test/system/file-systems/mock.bash
source "$(dirname "$0")/mock.bash"

mapfile -t drivers < <("$prefix/bin/mepinfo" io | grep drivers: | grep -owE 'lustre|gpfs')
((${#drivers[@]})) || skip 'built with neither Lustre nor GPFS, unlike by maint/build-with'

# With MEP_FABRICS, file-calls does not count on writes that sieve, which they do not here.
for name in striping above-4gib calls concurrency forms io progress refusals; do
    build "$name" "mpi/io/file-$name.c"
    ranks=$(sed -n 's/^ \* ranks: //p' "$tests/mpi/io/file-$name.c")
    for driver in "${drivers[@]}"; do
        last_job="$name on $driver"
        timeout -k 5 100 "$prefix/bin/mpirun" -np "$ranks" env "${mock[@]}" "MOCK_FS=$driver" \
            MEP_FABRICS=shm "./$name" </dev/null >output 2>&1 || fail "exit status $?"
    done
done

for driver in "${drivers[@]}"; do
    env "${mock[@]}" "MOCK_FS=$driver" "$prefix/bin/mepinfo" io >output
    expect_lines "  parallel driver of this directory: $driver"
done
if [[ ${drivers[*]} == *gpfs* ]]; then
    grep -q '^write' mock/hints || fail 'GPFS got no hint'
    [[ $(grep -cE '^(read|write)' mock/hints) == $(grep -c ^cancel mock/hints) ]] || fail 'a hint has stayed'
fi
