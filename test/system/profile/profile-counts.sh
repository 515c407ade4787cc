#!/usr/bin/env bash
# The profile counts each of the user's calls once, with its bytes and its peer, and no others.
# shellcheck source-path=SCRIPTDIR source=profile.bash
source "$(dirname "$0")/profile.bash"

build calls system/profile/calls.c
for fabrics in shm ofi; do
    job MEP_FABRICS=$fabrics MEP_STATS=json MEP_STATS_FILE=p.json ./calls : -np 1 ./calls
    expect_tables p.json 1 functions peers <<'END'
MPI_Allgather 1 12
MPI_Allreduce 2 40
MPI_Alltoallv 1 24
MPI_Barrier 3 0
MPI_Bcast 1 28
MPI_Bsend 12000 48000
MPI_Buffer_attach 1 0
MPI_Buffer_flush 2 0
MPI_Comm_free 2 0
MPI_Comm_split 2 0
MPI_File_close 1 0
MPI_File_open 1 0
MPI_File_set_view 1 0
MPI_File_write_at_all 1 400
MPI_Finalize 1 0
MPI_Gatherv 1 8
MPI_Init_thread 1 0
MPI_Irecv 1 1000
MPI_Isend 3000 148500
MPI_Put 3000 36000
MPI_Recv 3000 148500
MPI_Recv_init 1 0
MPI_Reduce_scatter 1 8
MPI_Request_free 2 0
MPI_Scatter 1 20
MPI_Send 3000 0
MPI_Send_init 1 0
MPI_Sendrecv 1 131072
MPI_Startall 2 80
MPI_Type_commit 2 0
MPI_Type_contiguous 2 0
MPI_Type_free 2 0
MPI_Wait 3000 0
MPI_Waitall 2 0
MPI_Win_allocate 1 0
MPI_Win_free 1 0
MPI_Win_lock_all 1 0
MPI_Win_unlock_all 1 0
to 0 9000 54000
to 1 3000 148500
to 2 6003 161112
END
done
show p.json 2 functions sizes
expect_lines 'MPI_Mrecv 6000 30000' 'MPI_Gatherv 1 12' 'MPI_Scatter 1 20' \
    'MPI_Sendrecv 65537-131072 1 131072' 'MPI_'{Isend,Recv}' '{'0-0 30 0','5-8 120 780','65-128 1050 86100'}

for binding in 77 90 2008; do
    "$prefix/bin/mpifort" -w -DBINDING=$binding "$tests/system/profile/calls.F90" -o fortran >output 2>&1 ||
        fail "binding $binding does not compile"
    job MEP_STATS=json MEP_STATS_FILE=$binding.json ./fortran
    expect_tables $binding.json 0 functions peers <<'END'
MPI_Allreduce 1 12
MPI_Alltoallw 1 16
MPI_Barrier 1 0
MPI_File_close 1 0
MPI_File_open 1 0
MPI_File_write_ordered 1 20
MPI_Finalize 1 0
MPI_Init 1 0
MPI_Irecv 1000 8000
MPI_Isend 1000 8000
MPI_Sendrecv 1 16
MPI_Type_commit 1 0
MPI_Type_contiguous 1 0
MPI_Type_free 1 0
MPI_Waitall 1000 0
to 0 1000 8000
to 1 1 16
END
done

# The profile looks at a call's arguments before MPI does.
for program in invalid-{arguments,collectives,objects}; do
    "$prefix/bin/mpicc" -w "$tests/mpi/errors/$program.c" -o "$program"
    job MEP_STATS=json MEP_STATS_FILE=p.json "./$program"
    show p.json 0
done
