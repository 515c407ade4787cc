#!/usr/bin/env bash
# The Fortran allreduce is right, and a hang report names its calls and its lines.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"

"$prefix/bin/mpifort" -std=f2018 -O2 -Wall -Wextra -Werror -fopenmp \
    "$tests/../examples/allreduce.f90" -o allreduce

for threads in 1 3; do
    job OMP_NUM_THREADS=$threads ./allreduce
    expect_lines "2 ranks x $threads threads: *[0-9]+\.[0-9]{3} ms per allreduce, result correct"
done

# The third rank takes no part.
build idle support/programs/hang.c
try_job MEP_TIMEOUT=1 ./allreduce : -np 1 ./idle never && fail "the job ran"
expect_lines 'MEP: rank 0, .* in MPI_Allreduce \(called at \./allreduce\+0x[0-9a-f]+\); waits for .*'
