#!/usr/bin/env bash
# The profile names the function, file and line of each call, in every language and format.
# shellcheck source-path=SCRIPTDIR source=profile.bash
source "$(dirname "$0")/profile.bash"

# line FILE TEXT: the number of the first line that has it.
line() {
    grep -nF -m 1 "$2" "$tests/system/profile/$1" | cut -d: -f1
}

check_c() {
    show p.json 0 sites
    expect_lines "MPI_Sendrecv often sites.c:$(line sites.c '/* often */') 6000 24000 2" \
        "MPI_Sendrecv seldom sites.c:$(line sites.c '/* seldom */') 6 24 2" \
        "MPI_Recv main sites.c:$(line sites.c MPI_Recv) 1 4 1" \
        "MPI_Init main sites.c:$(line sites.c MPI_Init) 2 0 2" \
        "MPI_Finalize main sites.c:$(line sites.c MPI_Finalize) 2 0 2"
}

stats=(MEP_STATS=all MEP_STATS_FILE=p.ipm)
"$prefix/bin/mpicc" -g -O2 "$tests/system/profile/sites.c" -o 'with space'
job "${stats[@]}" './with space'
check_c
cp p.ipm output
expect_lines "# MPI_Sendrecv +[0-9.]+ +6 +24 +[0-9.]+ seldom at /.*/sites.c:$(line sites.c '/* seldom */')"
# Each of these puts frames of MEP's between the program and the count.
job "${stats[@]}" MEP_TIMEOUT=100 './with space'
check_c
"$prefix/bin/mpicc_abi" -g -O2 -no-pie "$tests/system/profile/sites.c" -o abi
job "${stats[@]}" ./abi
check_c

"$prefix/bin/mpicc" -O2 "$tests/system/profile/sites.c" -o bare
job "${stats[@]}" ./bare
show p.json 0 sites
expect_lines 'MPI_Recv main bare\+0x[0-9a-f]+ 1 4 1'
job "${stats[@]}" "$(command -v env)" PATH=/nowhere ./abi
show p.json 0 sites
expect_lines 'MPI_Recv  abi\+0x[0-9a-f]+ 1 4 1'

for binding in 77 90 2008; do
    "$prefix/bin/mpifort" -g -w -DBINDING=$binding "$tests/system/profile/calls.F90" -o fortran >output 2>&1 ||
        fail "binding $binding does not compile"
    job "${stats[@]}" ./fortran
    show p.json 0 sites
    expect_lines "MPI_Isend MAIN__ calls.F90:$(line calls.F90 MPI_Isend) 2000 16000 2" \
        "MPI_Waitall MAIN__ calls.F90:$(line calls.F90 MPI_Waitall) 2000 0 2" \
        "MPI_Allreduce MAIN__ calls.F90:$(line calls.F90 MPI_Allreduce) 2 24 2"
    ! grep -qv ' calls.F90:' output || fail "a site lies outside the program"
done
