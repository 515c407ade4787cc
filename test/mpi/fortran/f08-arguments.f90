! The arguments of mpi_f08 that differ from C's: keywords, kinds, and the handles of files.
! ranks: 1
! configurations: shm
module handlers
    use mpi_f08
    implicit none
    type(MPI_File) :: seen = MPI_File(-1)
    integer :: calls = 0
    integer(MPI_ADDRESS_KIND) :: seen_state = 0
contains
    subroutine note_file(file, code)
        type(MPI_File) :: file
        integer :: code

        if (code == MPI_SUCCESS) error stop 'a handler without an error'
        seen = file
        calls = calls + 1
    end subroutine

    subroutine note_delete(comm, key, value, state, ierror)
        type(MPI_Comm) :: comm
        integer :: key, ierror
        integer(MPI_ADDRESS_KIND) :: value, state

        seen_state = state
        ierror = MPI_SUCCESS
    end subroutine

    subroutine note_query(state, status, ierror)
        integer(MPI_ADDRESS_KIND) :: state
        type(MPI_Status) :: status
        integer :: ierror

        seen_state = state
        ierror = MPI_SUCCESS
    end subroutine

    subroutine count_free(state, ierror)
        integer(MPI_ADDRESS_KIND) :: state
        integer :: ierror

        state = state + 1
        ierror = MPI_SUCCESS
    end subroutine

    subroutine note_cancel(state, complete, ierror)
        integer(MPI_ADDRESS_KIND) :: state
        logical :: complete
        integer :: ierror

        seen_state = merge(state, -state, complete)
        ierror = MPI_SUCCESS
    end subroutine
end module

program f08_arguments
    use handlers
    implicit none

    call MPI_Init()
    call keywords()
    call sizes()
    call environment()
    call no_topology()
    call file_handler()
    call extra_states()
    call MPI_Finalize()

contains

    subroutine keywords()
        type(MPI_Request) :: requests(2)
        type(MPI_Comm) :: graph
        integer :: which, degrees(1), edges(1)
        logical :: done

        requests = MPI_REQUEST_NULL
        call MPI_Ibarrier(MPI_COMM_SELF, requests(2))
        call MPI_Waitany(2, requests, index=which, status=MPI_STATUS_IGNORE)
        if (which /= 2) error stop 'MPI_Waitany'
        call PMPI_Testany(2, requests, index=which, flag=done, status=MPI_STATUS_IGNORE)
        if (which /= MPI_UNDEFINED .or. .not. done) error stop 'MPI_Testany'
        call MPI_Graph_create(MPI_COMM_SELF, 1, index=[1], edges=[0], reorder=.false., &
                              comm_graph=graph)
        call MPI_Graph_get(graph, 1, 1, index=degrees, edges=edges)
        if (degrees(1) /= 1) error stop 'MPI_Graph_get'
        call MPI_Comm_free(graph)
    end subroutine

    subroutine sizes()
        integer, parameter :: extended = selected_real_kind(18)
        integer(16) :: huge_integer
        logical(1) :: flags(2, 2)
        real(extended) :: x(3)
        complex(extended) :: z
        integer :: bytes(4)

        call MPI_Sizeof(huge_integer, bytes(1))
        call MPI_Sizeof(flags, bytes(2))
        call MPI_Sizeof(x, bytes(3))
        call MPI_Sizeof(z, bytes(4))
        if (any(bytes /= [16, 1, 16, 32])) error stop 'MPI_Sizeof'
    end subroutine

    subroutine environment()
        type(MPI_Info) :: info

        info = MPI_INFO_NULL
        call MPI_Info_create_env(info)
        if (info == MPI_INFO_NULL) error stop 'MPI_Info_create_env'
        call MPI_Info_free(info)
    end subroutine

    subroutine no_topology()
        type(MPI_Comm) :: part
        integer :: code, class

        call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN)
        call MPI_Cart_sub(MPI_COMM_SELF, [.true.], part, code)
        call MPI_Error_class(code, class)
        if (class /= MPI_ERR_TOPOLOGY) error stop 'MPI_Cart_sub'
    end subroutine

    subroutine file_handler()
        type(MPI_Errhandler) :: handler
        type(MPI_File) :: file
        integer :: code

        call MPI_File_create_errhandler(note_file, handler)
        call MPI_File_set_errhandler(MPI_FILE_NULL, handler)
        call MPI_Errhandler_free(handler)
        call MPI_File_open(MPI_COMM_SELF, 'absent', MPI_MODE_RDONLY, MPI_INFO_NULL, file, code)
        if (calls /= 1 .or. seen /= MPI_FILE_NULL) error stop 'the handler of no file'
        call MPI_File_open(MPI_COMM_SELF, 'handled', MPI_MODE_CREATE + MPI_MODE_WRONLY + &
                           MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, file)
        call MPI_File_seek(file, -1_MPI_OFFSET_KIND, MPI_SEEK_SET, code)
        if (calls /= 2 .or. seen /= file) error stop 'the handler of a failed call'
        seen = MPI_FILE_NULL
        call MPI_File_call_errhandler(file, MPI_ERR_IO)
        if (calls /= 3 .or. seen /= file) error stop 'MPI_File_call_errhandler'
        call MPI_File_close(file)
    end subroutine

    subroutine extra_states()
        integer(MPI_ADDRESS_KIND), parameter :: given = 2_MPI_ADDRESS_KIND**40
        integer(MPI_ADDRESS_KIND), volatile :: state
        type(MPI_Request) :: request
        integer :: key

        state = given
        call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, note_delete, key, state)
        call MPI_Grequest_start(note_query, count_free, note_cancel, state, request)
        state = 0
        call MPI_Comm_set_attr(MPI_COMM_SELF, key, state)
        call MPI_Comm_delete_attr(MPI_COMM_SELF, key)
        if (seen_state /= given) error stop 'the extra state of a key'
        call MPI_Cancel(request)
        if (seen_state /= -given) error stop 'the extra state of a cancellation'
        call MPI_Grequest_complete(request)
        call MPI_Wait(request, MPI_STATUS_IGNORE)
        if (seen_state /= given) error stop 'the extra state of a query'
        if (state /= given + 1) error stop 'the change that a callback made'
    end subroutine
end program
