#!/usr/bin/env bash
# A thread, and the process, can end after dlclose of any of MPI's libraries.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"

# Not with mpicc, which would link the library.
cc -std=c11 -Wall -Wextra -Werror -pthread -I"$prefix/include" "$tests/support/programs/unload.c" \
    -o unload -ldl
for library in mpi mpifort mpicxx; do
    job ./unload "$prefix/lib/lib$library.so.12" world
    expect_lines resident
done
job MEP_FABRICS=ofi MEP_STATS=ipm ./unload "$prefix/lib/libmpi.so.12" world
job ./unload "$prefix/lib/libmpi.so.12" session
