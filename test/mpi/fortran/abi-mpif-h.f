! The functions of MPI 4.1 and 5.0 in fixed form, through mpif.h.
! ranks: 1
! configurations: shm
      program abimpifh
      implicit none
      include 'mpif.h'
      integer sent, got, request(1), statuses(MPI_STATUS_SIZE, 1)
      integer unused(2), bytes, pair, major, minor, ierr
      logical flag

      call MPI_Init(ierr)
      call MPI_Get_version(major, minor, ierr)
      if (major .ne. 5 .or. MPI_VERSION .ne. 5) error stop 'version'
      sent = 42
      call MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0, ierr)
      call MPI_Bsend(sent, 1, MPI_INTEGER, 0, 3, MPI_COMM_SELF, ierr)
      call MPI_Buffer_iflush(request(1), ierr)
      call MPI_Recv(got, 1, MPI_INTEGER, 0, 3, MPI_COMM_SELF,
     &              MPI_STATUS_IGNORE, ierr)
      if (got .ne. 42) error stop 'value'
      flag = .false.
      do while (.not. flag)
          call MPI_Request_get_status_all(1, request, flag, statuses,
     &                                    ierr)
      end do
      if (statuses(MPI_TAG, 1) .ne. MPI_ANY_TAG) error stop 'status'
      call MPI_Wait(request(1), MPI_STATUS_IGNORE, ierr)
      call MPI_Buffer_detach(unused, bytes, ierr)

      call MPI_Type_get_value_index(MPI_INTEGER, MPI_INTEGER, pair,
     &                              ierr)
      if (pair .ne. MPI_2INTEGER) error stop 'pair'
      ierr = -1
      call MPI_Abi_get_version(major, minor, ierr)
      if (major .ne. -1 .or. ierr .ne. MPI_SUCCESS) error stop 'ABI'
      call MPI_Finalize(ierr)
      end
