! The procedures of mpif.h and the mpi module convert their arguments rightly, also in a failed call,
! and touch nothing else.
! ranks: 2
! configurations: shm
module callbacks
    use mpi
    implicit none
    integer(MPI_ADDRESS_KIND) :: seen
contains
    subroutine note_state(comm, key, value, state, ierror)
        integer :: comm, key, ierror
        integer(MPI_ADDRESS_KIND) :: value, state
        seen = state
        ierror = MPI_SUCCESS
    end subroutine

    subroutine note_short_state(comm, key, value, state, ierror)
        integer :: comm, key, value, state, ierror
        seen = state
        ierror = MPI_SUCCESS
    end subroutine

    subroutine note_file(file, code)
        integer :: file, code
        seen = file
    end subroutine

    subroutine fail_query(state, status, ierror)
        integer(MPI_ADDRESS_KIND) :: state
        integer :: status(MPI_STATUS_SIZE), ierror
        ierror = MPI_ERR_IO
    end subroutine

    subroutine note_query(state, status, ierror)
        integer(MPI_ADDRESS_KIND) :: state
        integer :: status(MPI_STATUS_SIZE), ierror
        seen = state
        ierror = MPI_SUCCESS
    end subroutine

    subroutine free_nothing(state, ierror)
        integer(MPI_ADDRESS_KIND) :: state
        integer :: ierror
        ierror = MPI_SUCCESS
    end subroutine
end module

program arguments
    use callbacks
    implicit none
    integer, parameter :: world = MPI_COMM_WORLD
    integer :: rank, parent, ierr

    call MPI_Init(ierr)
    call MPI_Comm_rank(world, rank, ierr)
    call MPI_Comm_get_parent(parent, ierr)
    if (parent == MPI_COMM_NULL) then
        call strings()
        call process_sets()
        call stray_writes()
        call partitions()
        call no_copies()
        call spawns()
        call failed_calls()
        call extra_states()
        call errors_in_callbacks()
    else
        call MPI_Send(command_argument_count(), 1, MPI_INTEGER, 0, 0, parent, ierr)
        call MPI_Comm_disconnect(parent, ierr)
    end if
    call MPI_Finalize(ierr)
contains
    subroutine strings()
        character(MPI_MAX_OBJECT_NAME) :: name
        character(4) :: short(3)
        integer :: length, info
        logical :: found
        call MPI_Comm_set_name(world, '  indented  ', ierr)
        call MPI_Comm_get_name(world, name, length, ierr)
        if (name /= '  indented' .or. length /= 10) error stop 'leading blanks of a name'
        call MPI_Comm_set_name(world, '', ierr)
        call MPI_Comm_get_name(world, name, length, ierr)
        if (name /= '' .or. length /= 0) error stop 'an empty name'

        short = '----'
        call MPI_Info_create(info, ierr)
        call MPI_Info_set(info, ' key ', ' '//repeat('v', MPI_MAX_INFO_VAL), ierr)
        call MPI_Info_get(info, 'key', MPI_MAX_INFO_VAL, short(2), found, ierr)
        if (.not. found .or. any(short /= ['----', 'vvvv', '----'])) error stop 'a long value'
        length = huge(0)
        call MPI_Info_get_string(info, 'key', length, short(1), found, ierr)
        if (length /= MPI_MAX_INFO_VAL .or. short(1) /= 'vvvv') error stop 'the length of a value'
        call MPI_Info_free(info, ierr)
    end subroutine

    subroutine process_sets()
        character(MPI_MAX_PSET_NAME_LEN) :: name
        integer :: session, length
        call MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, session, ierr)
        name = 'untouched'
        length = 0
        call MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, length, name, ierr)
        if (name /= 'untouched' .or. length /= len('mpi://WORLD')) error stop 'the length of a set''s name'
        call MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, length, name, ierr)
        if (name /= 'mpi://WORLD') error stop 'the first set'
        if (MPI_Session(session) == MPI_Session(MPI_SESSION_NULL)) error stop 'the type of sessions'
        call MPI_Session_finalize(session, ierr)
    end subroutine

    subroutine stray_writes()
        integer, save :: pool(1000)
        integer :: words(2), bytes, graph, sources(1), targets(1), weight, requests(1)
        words = 7
        call MPI_Buffer_attach(pool, 4000, ierr)
        call MPI_Buffer_detach(words(1), bytes, ierr)
        call MPI_F_sync_reg(words)
        if (bytes /= 4000 .or. any(words /= 7)) error stop 'MPI_Buffer_detach'

        call MPI_Irecv(words, 1, MPI_INTEGER, MPI_PROC_NULL, 0, world, requests(1), ierr)
        call MPI_Waitall(1, requests, MPI_STATUS_IGNORE, ierr)
        if (any(MPI_STATUS_IGNORE /= 0)) error stop 'MPI_STATUS_IGNORE for an array'

        weight = MPI_UNWEIGHTED(1)
        call MPI_Dist_graph_create_adjacent(world, 1, [1 - rank], [5], 1, [1 - rank], [5], MPI_INFO_NULL, &
                                            .false., graph, ierr)
        call MPI_Dist_graph_neighbors(graph, 1, sources, MPI_UNWEIGHTED, 1, targets, MPI_UNWEIGHTED, ierr)
        if (sources(1) /= 1 - rank .or. MPI_UNWEIGHTED(1) /= weight) error stop 'MPI_UNWEIGHTED'
        call MPI_Comm_free(graph, ierr)
    end subroutine

    ! Elements of no size let the count be large. Its low half is negative.
    subroutine partitions()
        integer :: empty, request
        call MPI_Type_contiguous(0, MPI_BYTE, empty, ierr)
        call MPI_Type_commit(empty, ierr)
        call MPI_Psend_init(empty, 1, 2_MPI_COUNT_KIND**31, empty, MPI_PROC_NULL, 0, world, MPI_INFO_NULL, &
                            request, ierr)
        call MPI_Request_free(request, ierr)
        call MPI_Type_free(empty, ierr)
    end subroutine

    subroutine no_copies()
        integer, asynchronous :: grid(2, 4)
        integer :: request
        grid = reshape([1, 1, 0, 1, 10 * rank, 10 * rank + 1, -1, -1], shape(grid))
        call start_exchange(grid(:, 1), grid(:, 2), grid(:, 3), grid(:, 4:4), request)
        call MPI_Wait(request, MPI_STATUS_IGNORE, ierr)
        if (any(grid(:, 4) /= [rank, 10 + rank])) error stop 'a nonblocking call worked on copies'
    end subroutine

    subroutine start_exchange(counts, offsets, sent, got, request)
        integer, asynchronous :: counts(:), offsets(:), sent(:), got(:, :)
        integer, intent(out) :: request
        call MPI_Ialltoallv(sent, counts, offsets, MPI_INTEGER, got, counts, offsets, MPI_INTEGER, world, &
                            request, ierr)
    end subroutine

    ! Only the root's commands and arguments may be read.
    subroutine spawns()
        character(1000) :: commands(1), words(1, 3)
        integer :: children, count
        call get_command_argument(0, commands(1))
        words(1, :) = ['a', 'b', merge(' ', 'c', rank == 0)]
        call MPI_Comm_spawn_multiple(merge(1, 10**8, rank == 0), commands, words, [1], [MPI_INFO_NULL], 0, &
                                     world, children, MPI_ERRCODES_IGNORE, ierr)
        count = 2
        if (rank == 0) call MPI_Recv(count, 1, MPI_INTEGER, 0, 0, children, MPI_STATUS_IGNORE, ierr)
        if (count /= 2) error stop 'the arguments of a spawn'
        call MPI_Comm_disconnect(children, ierr)
    end subroutine

    subroutine failed_calls()
        integer :: word, requests(1), index, indices(1), count, file
        logical :: done
        call MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN, ierr)
        call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN, ierr)
        call MPI_Irecv(word, 1, MPI_INTEGER, 1 - rank, 1, world, requests(1), ierr)
        call MPI_Send([1, 2], 2, MPI_INTEGER, 1 - rank, 1, world, ierr)
        index = 0
        done = .false.
        do while (ierr == MPI_SUCCESS .and. .not. done)
            call MPI_Testany(1, requests, index, done, MPI_STATUS_IGNORE, ierr)
        end do
        if (ierr == MPI_SUCCESS .or. .not. done .or. index /= 1) error stop 'a truncated receive'

        count = 10**8
        indices = 5
        call MPI_Waitsome(-1, requests, count, indices, MPI_STATUSES_IGNORE, ierr)
        if (ierr == MPI_SUCCESS .or. indices(1) /= 5) error stop 'an invalid count'
        call MPI_File_open(MPI_COMM_SELF, 'none', 0, MPI_INFO_NULL, file, ierr)
        if (ierr == MPI_SUCCESS .or. file /= MPI_FILE_NULL) error stop 'a file that did not open'
    end subroutine

    subroutine extra_states()
        integer(MPI_ADDRESS_KIND), volatile :: state
        integer, volatile :: short
        integer :: keys(2), request
        state = 2_MPI_ADDRESS_KIND**40
        short = -3
        call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, note_state, keys(1), state, ierr)
        call MPI_Keyval_create(MPI_NULL_COPY_FN, note_short_state, keys(2), short, ierr)
        call MPI_Grequest_start(note_query, free_nothing, free_nothing, state, request, ierr)
        state = 0
        short = 0
        call MPI_Comm_set_attr(world, keys(1), state, ierr)
        call MPI_Comm_delete_attr(world, keys(1), ierr)
        if (seen /= 2_MPI_ADDRESS_KIND**40) error stop 'the extra state of a key'
        call MPI_Attr_put(world, keys(2), short, ierr)
        call MPI_Attr_delete(world, keys(2), ierr)
        if (seen /= -3) error stop 'the extra state of an old key'
        call MPI_Grequest_complete(request, ierr)
        call MPI_Wait(request, MPI_STATUS_IGNORE, ierr)
        if (seen /= 2_MPI_ADDRESS_KIND**40) error stop 'the extra state of a request'
    end subroutine

    subroutine errors_in_callbacks()
        integer :: handler, file, request, code, class
        call MPI_File_open(world, 'scratch', MPI_MODE_CREATE + MPI_MODE_RDWR + MPI_MODE_DELETE_ON_CLOSE, &
                           MPI_INFO_NULL, file, ierr)
        call MPI_File_create_errhandler(note_file, handler, ierr)
        call MPI_File_set_errhandler(file, handler, ierr)
        call MPI_File_write(file, code, -1, MPI_INTEGER, MPI_STATUS_IGNORE, ierr)
        if (seen /= file) error stop 'the file that a handler got'
        call MPI_File_close(file, ierr)

        call MPI_Grequest_start(fail_query, free_nothing, free_nothing, seen, request, ierr)
        call MPI_Grequest_complete(request, ierr)
        call MPI_Wait(request, MPI_STATUS_IGNORE, code)
        call MPI_Error_class(code, class, ierr)
        if (class /= MPI_ERR_IO) error stop 'the error of a query'
    end subroutine
end program
