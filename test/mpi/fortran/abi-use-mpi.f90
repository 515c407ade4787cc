! The functions of MPI 4.1 and 5.0 through the mpi module, and names that later releases link to.
! ranks: 1
! configurations: shm
program abi_use_mpi
    use, intrinsic :: iso_c_binding
    use mpi
    implicit none
    integer :: sent(3) = [1, 2, 3], pair(2), status(MPI_STATUS_SIZE), back(MPI_STATUS_SIZE)
    integer :: unused, bytes, index, count, indices(2), value, info, class, ierror
    integer, pointer :: got(:)
    type(MPI_Status) :: record
    type(c_ptr) :: memory
    logical :: flag

    call MPI_Init(ierror)
    if (MPI_VERSION /= 5 .or. MPI_SUBVERSION /= 0) error stop 'version'
    call MPI_Alloc_mem_cptr(12_MPI_ADDRESS_KIND, MPI_INFO_NULL, memory, ierror)
    call c_f_pointer(memory, got, [3])

    call MPI_Comm_attach_buffer(MPI_COMM_SELF, MPI_BUFFER_AUTOMATIC, 0, ierror)
    call MPI_Bsend(sent, 3, MPI_INTEGER, 0, 7, MPI_COMM_SELF, ierror)
    pair(1) = MPI_REQUEST_NULL
    call MPI_Irecv(got, 3, MPI_INTEGER, 0, 7, MPI_COMM_SELF, pair(2), ierror)
    call MPI_Comm_flush_buffer(comm=MPI_COMM_SELF, ierror=ierror)
    flag = .false.
    do while (.not. flag)
        call MPI_Request_get_status_any(2, pair, index, flag, status, ierror)
    end do
    if (index /= 2 .or. any(got /= sent)) error stop 'any'
    call MPI_Request_get_status_some(2, pair, count, indices, MPI_STATUSES_IGNORE, ierror)
    if (count /= 1 .or. indices(1) /= 2) error stop 'some'
    if (MPI_STATUSES_IGNORE(MPI_TAG, 1) == 7) error stop 'wrote to MPI_STATUSES_IGNORE'
    call MPI_Wait(pair(2), MPI_STATUS_IGNORE, ierror)
    call MPI_Comm_detach_buffer(MPI_COMM_SELF, unused, bytes, ierror)
    call MPI_Free_mem(got, ierror)

    call MPI_Status_set_source(status, 5, ierror)
    call MPI_Status_f2f08(status, record, ierror)
    if (record%MPI_SOURCE /= 5) error stop 'record'
    call MPI_Status_f082f(record, back, ierror)
    call PMPI_Status_get_tag(back, value, ierror)
    if (value /= 7) error stop 'tag'

    call MPI_Info_create(info, ierror)
    call MPIX_Info_set_hex(info, ' key ', sent, 1, ierror)
    call MPI_Info_get_valuelen(info, 'key', value, flag, ierror)
    if (.not. flag .or. value /= 2) error stop 'hex'
    call MPI_Info_free(info, ierror)

    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN, ierror)
    call MPIX_Send_enqueue(sent, 3, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, value)
    call MPI_Error_class(value, class, ierror)
    if (class /= MPI_ERR_UNSUPPORTED_OPERATION) error stop 'unsupported'
    call MPI_Finalize(ierror)
end program
