#!/usr/bin/env bash
# mpi.h gives no warning, even where a program passes the constants that stand for no array.
# shellcheck source-path=SCRIPTDIR source=install.bash
source "$(dirname "$0")/install.bash"

cat >ignore.c <<'EOF'
#include <mpi.h>
int f(int n, MPI_Request *r, int *flag, int *indices, MPI_Comm *comm);
int f(int n, MPI_Request *r, int *flag, int *indices, MPI_Comm *comm)
{
    return MPI_Waitall(n, r, MPI_STATUSES_IGNORE) + PMPI_Waitall(n, r, MPI_STATUSES_IGNORE) +
           MPI_Testall(n, r, flag, MPI_STATUSES_IGNORE) + MPI_Wait(r, MPI_STATUS_IGNORE) +
           MPI_Waitsome(n, r, flag, indices, MPI_STATUSES_IGNORE) +
           MPI_Testsome(n, r, flag, indices, MPI_STATUSES_IGNORE) +
           MPI_Request_get_status_all(n, r, flag, MPI_STATUSES_IGNORE) +
           MPI_Allreduce(MPI_IN_PLACE, flag, 1, MPI_INT, MPI_SUM, *comm) +
           MPI_Dist_graph_neighbors(*comm, n, indices, MPI_UNWEIGHTED, 0, flag, MPI_WEIGHTS_EMPTY) +
           MPI_Comm_spawn("x", MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, *comm, comm, MPI_ERRCODES_IGNORE);
}
/* A PMPI tool copies the standard's prototype. */
int MPI_Testall(int n, MPI_Request requests[], int *flag, MPI_Status statuses[])
{
    return PMPI_Testall(n, requests, flag, statuses);
}
EOF
cp ignore.c ignore.cpp

strict=(-Wall -Wextra -pedantic -O2 -c)
need gcc g++
quietly "$prefix/bin/mpicc" -cc=gcc "${strict[@]}" -std=c99 ignore.c
quietly "$prefix/bin/mpicxx" -cxx=g++ "${strict[@]}" -std=c++20 ignore.cpp
need clang clang++
quietly "$prefix/bin/mpicc" -cc=clang "${strict[@]}" ignore.c
quietly "$prefix/bin/mpicxx" -cxx=clang++ "${strict[@]}" -std=c++11 ignore.cpp
