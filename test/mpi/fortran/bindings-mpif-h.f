! Fixed-form Fortran communicates through mpif.h.
! ranks: 2
! configurations: shm ofi
      program mpifh
      implicit none
      include 'mpif.h'
      integer n
      parameter (n = 100000)
      integer sent(n), got(n), status(MPI_STATUS_SIZE)
      integer comm, rank, peer, request, level, length, i, ierr
      save sent, got

      call MPI_Init_thread(MPI_THREAD_MULTIPLE, level, ierr)
      if (level .ne. MPI_THREAD_MULTIPLE) error stop 'thread level'
      call MPI_Comm_dup(MPI_COMM_WORLD, comm, ierr)
      call MPI_Comm_set_errhandler(comm, MPI_ERRORS_ABORT, ierr)
      call MPI_Comm_get_errhandler(comm, i, ierr)
      if (i .ne. MPI_ERRORS_ABORT) error stop 'error handler'
      call MPI_Comm_rank(comm, rank, ierr)
      peer = 1 - rank
      do i = 1, n
          sent(i) = 2 * i + rank
      end do

      call MPI_Irecv(got, n, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG,
     &               comm, request, ierr)
      call MPI_Send(sent, n, MPI_INTEGER, peer, 3, comm, ierr)
      call MPI_Wait(request, status, ierr)
      call MPI_Get_count(status, MPI_INTEGER, length, ierr)
      if (status(MPI_SOURCE) .ne. peer) error stop 'source'
      if (status(MPI_TAG) .ne. 3) error stop 'tag'
      if (length .ne. n) error stop 'count'
      if (any(got .ne. sent - rank + peer)) error stop 'values'

      call MPI_Allreduce(MPI_IN_PLACE, sent, n, MPI_INTEGER, MPI_SUM,
     &                   comm, ierr)
      do i = 1, n
          if (sent(i) .ne. 4 * i + 1) error stop 'sums'
      end do

      call MPI_Comm_free(comm, ierr)
      call MPI_Finalize(ierr)
      end
