! The functions of MPI 4.1 and 5.0, and the forms with large counts, through the mpi_f08 module.
! ranks: 1
! configurations: shm
module reductions
    implicit none
contains
    subroutine add(invec, inoutvec, len, datatype)
        use, intrinsic :: iso_c_binding
        use mpi_f08
        type(c_ptr), value :: invec, inoutvec
        integer(MPI_COUNT_KIND) :: len
        type(MPI_Datatype) :: datatype
        integer, pointer :: from(:), to(:)
        if (datatype /= MPI_INTEGER) error stop 'datatype of the reduction'
        call c_f_pointer(invec, from, [len])
        call c_f_pointer(inoutvec, to, [len])
        to = to + from
    end subroutine
end module

program abi_use_mpi_f08
    use, intrinsic :: iso_c_binding
    use mpi_f08
    use reductions
    implicit none
    integer, parameter :: n = 100000
    type(MPI_Comm), parameter :: self = MPI_COMM_SELF
    integer, save :: sent(n)
    integer, save, asynchronous :: got(n)
    integer :: i

    call MPI_Init()
    if (MPI_VERSION /= 5 .or. MPI_SUBVERSION /= 0) error stop 'version'
    sent = [(i, i = 1, n)]
    call buffers()
    call requests()
    call local_queries()
    call large_counts()
    call MPI_Finalize()

contains

    subroutine receive(comm)
        type(MPI_Comm), intent(in) :: comm
        got = 0
        call MPI_Recv(got, n, MPI_INTEGER, 0, 0, comm, MPI_STATUS_IGNORE)
        if (any(got /= sent)) error stop 'buffered data'
    end subroutine

    subroutine buffers()
        integer, save, target, asynchronous :: room(n + MPI_BSEND_OVERHEAD)
        integer(MPI_COUNT_KIND) :: large
        integer :: bytes
        type(c_ptr) :: address
        type(MPI_Request) :: flush
        type(MPI_Session) :: session
        type(MPI_Group) :: group
        type(MPI_Comm) :: comm

        call MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0)
        call MPI_Bsend(sent, n, MPI_INTEGER, 0, 0, self)
        call MPI_Buffer_iflush(flush)
        call receive(self)
        call MPI_Wait(flush, MPI_STATUS_IGNORE)
        call MPI_Buffer_flush()
        call MPI_Buffer_detach(address, bytes)
        if (.not. c_associated(address, c_loc(MPI_BUFFER_AUTOMATIC))) error stop 'automatic'

        call MPI_Comm_attach_buffer(self, room, 4_MPI_COUNT_KIND * size(room))
        call MPI_Bsend(sent, n, MPI_INTEGER, 0, 0, self)
        call MPI_Comm_iflush_buffer(self, flush)
        call receive(self)
        call MPI_Wait(flush, MPI_STATUS_IGNORE)
        call PMPI_Comm_flush_buffer(self)
        call MPI_Comm_detach_buffer(self, address, bytes)
        if (.not. c_associated(address, c_loc(room))) error stop 'address'
        if (bytes /= 4 * size(room)) error stop 'size'

        call MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, session)
        call MPI_Group_from_session_pset(session, 'mpi://SELF', group)
        call MPI_Comm_create_from_group(group, 'tag', MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, comm)
        call MPI_Session_attach_buffer(session, room, 4 * size(room))
        call MPI_Bsend(sent, n, MPI_INTEGER, 0, 0, comm)
        call MPI_Session_iflush_buffer(session, flush)
        call receive(comm)
        call MPI_Wait(flush, MPI_STATUS_IGNORE)
        call MPI_Session_flush_buffer(session)
        call MPI_Session_detach_buffer(session, address, large)
        if (large /= 4 * size(room)) error stop 'large size'
        call MPI_Comm_free(comm)
        call MPI_Group_free(group)
        call MPI_Session_finalize(session)
        if (session /= MPI_SESSION_NULL) error stop 'session'
    end subroutine

    subroutine requests()
        type(MPI_Request) :: pair(2)
        type(MPI_Status) :: status, statuses(2)
        integer :: index, count, indices(2), value
        logical :: flag

        pair(1) = MPI_REQUEST_NULL
        call MPI_Irecv(got, 1, MPI_INTEGER, 0, 7, self, pair(2))
        call MPI_Request_get_status_any(2, pair, index, flag, MPI_STATUS_IGNORE)
        if (flag .or. index /= MPI_UNDEFINED) error stop 'any, too early'
        call MPI_Ssend(sent, 1, MPI_INTEGER, 0, 7, self)
        call MPI_Request_get_status_any(2, pair, index, flag, status)
        if (.not. flag .or. index /= 2 .or. status%MPI_TAG /= 7) error stop 'any'
        call MPI_Request_get_status_some(2, pair, count, indices, MPI_STATUSES_IGNORE)
        if (count /= 1 .or. indices(1) /= 2) error stop 'some'
        if (MPI_STATUSES_IGNORE(1)%MPI_TAG == 7) error stop 'wrote to MPI_STATUSES_IGNORE'
        call MPI_Request_get_status_all(2, pair, flag, statuses)
        if (.not. flag .or. statuses(2)%MPI_TAG /= 7) error stop 'all'
        call MPI_Waitall(2, pair, MPI_STATUSES_IGNORE)

        call MPI_Status_set_source(status, 1)
        call MPI_Status_set_tag(status, 2)
        call MPI_Status_set_error(status, 3)
        call MPI_Status_get_source(status, value)
        if (value /= 1) error stop 'source'
        call MPI_Status_get_tag(status, value)
        if (value /= 2) error stop 'tag'
        call MPI_Status_get_error(status, value)
        if (value /= 3) error stop 'error'
    end subroutine

    subroutine local_queries()
        type(MPI_Datatype) :: pair
        type(MPI_Info) :: info
        integer :: major, minor, class, code, keys, ierror
        logical :: yes, no, known

        call MPI_Type_get_value_index(MPI_REAL, MPI_REAL, pair)
        if (pair /= MPI_2REAL) error stop 'pair'
        call MPI_Get_hw_resource_info(hw_info=info)
        call MPI_Info_get_nkeys(info, keys)
        if (keys == 0) error stop 'hardware'
        call MPI_Info_free(info)
        call MPI_Abi_get_version(major, minor)
        if (major /= -1 .or. minor /= -1) error stop 'version'
        call MPI_Abi_get_fortran_booleans(4, yes, no, known)
        if (.not. yes .or. no .or. .not. known) error stop 'booleans'

        call MPI_Add_error_class(class)
        call MPI_Add_error_code(class, code)
        call MPI_Add_error_string(code, 'text')
        call MPI_Remove_error_string(code)
        call MPI_Remove_error_code(code)
        call MPI_Remove_error_class(class)
        call MPI_Comm_set_errhandler(self, MPI_ERRORS_RETURN)
        call MPI_Remove_error_class(class, ierror)
        if (ierror == MPI_SUCCESS) error stop 'removed twice'
        call MPI_Abi_get_fortran_info(info)
        call MPI_Abi_set_fortran_info(info, ierror)
        call MPI_Error_class(ierror, class)
        if (class /= MPI_ERR_ABI) error stop 'MPI_ERR_ABI'
        call MPI_Info_free(info)
        call MPI_Comm_set_errhandler(self, MPI_ERRORS_ARE_FATAL)
    end subroutine

    subroutine large_counts()
        integer(MPI_COUNT_KIND), parameter :: many = 5000000000_MPI_COUNT_KIND, half = n / 2
        integer(MPI_COUNT_KIND) :: count
        type(MPI_Status) :: status
        type(MPI_Datatype) :: empty
        type(MPI_File) :: file
        type(MPI_Op) :: op
        integer :: ierror

        call MPI_Status_set_elements(status, MPI_INTEGER, many)
        call MPI_Get_elements(status, MPI_INTEGER, count)
        if (count /= many) error stop 'elements'

        call MPI_Op_create_c(add, .true., op)
        got = 1
        call MPI_Reduce_local(sent, got, n, MPI_INTEGER, op)
        if (any(got /= sent + 1)) error stop 'reduction'
        call MPI_Op_free(op)

        call MPI_File_open(self, 'f08.data', MPI_MODE_CREATE + MPI_MODE_RDWR + &
                           MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, file)
        call MPI_File_write(file, sent(1:n:2), half, MPI_INTEGER, MPI_STATUS_IGNORE)
        call MPI_File_read_at_all(file, 0_MPI_OFFSET_KIND, got, half, MPI_INTEGER, status)
        if (any(got(:half) /= sent(1:n:2))) error stop 'file'
        call MPI_Type_contiguous(0, MPI_INTEGER, empty)
        call MPI_Type_commit(empty)
        call MPI_File_read(file, got, many, empty, status, ierror)
        if (ierror /= MPI_SUCCESS) error stop 'a count above 2**31'
        call MPI_Type_free(empty)
        call MPI_File_close(file)

        call MPI_Register_datarep_c('mine', MPI_CONVERSION_FN_NULL_C, MPI_CONVERSION_FN_NULL_C, &
                                    extent_in_file, 0_MPI_ADDRESS_KIND, ierror)
        if (ierror /= MPI_SUCCESS) error stop 'data representation'
    end subroutine

    subroutine extent_in_file(datatype, extent, extra_state, ierror)
        type(MPI_Datatype) :: datatype
        integer(MPI_ADDRESS_KIND) :: extent, extra_state
        integer :: ierror
        extent = 4
        ierror = MPI_SUCCESS
    end subroutine
end program
