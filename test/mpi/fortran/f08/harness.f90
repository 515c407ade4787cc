! Makes a call on contiguous arrays and on sections with the same values, and compares all that the
! two leave behind. ./generate-calls writes the calls, whose arguments are the variables here.
module harness
    use mpi_f08
    implicit none
    integer, parameter :: ranks = 3, n = 96, wide = MPI_COUNT_KIND
    integer, parameter :: blocking = 0, nonblocking = 1, persistent = 2
    integer, parameter :: nothing = 0, send = 1, receive = 2, matched_receive = 3, &
        partitioned_send = 4, partitioned_receive = 5, one_sided = 6, file_access = 7

    integer, pointer, asynchronous :: a(:, :, :), b(:, :, :), c(:, :, :)
    integer, parameter :: tag = 5, root = 1, partitions = 3, room = 4 * (n - 1)
    integer(wide), parameter :: offset8 = 2, room8 = room
    character(*), parameter :: datarep = 'external32'
    type(MPI_Info), parameter :: info = MPI_INFO_NULL
    integer :: rank, source, dest, count, position
    integer(wide) :: count8, position8
    integer, asynchronous :: counts(ranks), displs(ranks), places(ranks)
    integer(wide), asynchronous :: counts8(ranks), displs8(ranks), places8(ranks)
    logical :: in_place
    type(MPI_Comm) :: comm
    type(MPI_Datatype) :: datatype, element, types(ranks)
    type(MPI_File) :: fh
    type(MPI_Message) :: message
    type(MPI_Op) :: op, predefined
    type(MPI_Request) :: request
    type(MPI_Status) :: status
    type(MPI_Win) :: win

    type, private :: record
        integer :: before, value, after
    end type
    type, private :: parent
        integer :: plain(4, 4, 6), field(9, 8, 12)
        type(record) :: records(4, 8, 6)
    end type
    type(parent), private, target, asynchronous :: parents(3)
    integer, private, asynchronous :: other(n), exposed(n)
    integer, private, allocatable :: trace(:)
    integer, private :: turn = 0, compared = 0
    type(MPI_Datatype), private :: spaced
    type(MPI_Op), private :: spaced_sum
    type(MPI_Request), private :: partner_request

contains

    subroutine set_up()
        character(20) :: name

        call MPI_Init()
        ! Open at its ends, so that some neighbours are MPI_PROC_NULL.
        call MPI_Cart_create(MPI_COMM_WORLD, 1, [ranks], [.false.], .false., comm)
        call MPI_Comm_rank(comm, rank)
        source = modulo(rank - 1, ranks)
        dest = modulo(rank + 1, ranks)
        call MPI_Type_vector(3, 1, 2, MPI_INTEGER, spaced)
        call MPI_Type_commit(spaced)
        call MPI_Op_create(add_spaced, .true., spaced_sum)
        call MPI_Win_create(exposed, 4_MPI_ADDRESS_KIND * n, 4, info, comm, win)
        write (name, '(a, i0)') 'sections.', rank
        call MPI_File_open(MPI_COMM_SELF, name, MPI_MODE_CREATE + MPI_MODE_RDWR + &
                           MPI_MODE_DELETE_ON_CLOSE, info, fh)
        call MPI_File_set_errhandler(fh, MPI_ERRORS_ARE_FATAL)
    end subroutine

    subroutine tear_down()
        call MPI_File_close(fh)
        call MPI_Win_free(win)
        call MPI_Op_free(spaced_sum)
        call MPI_Type_free(spaced)
        call MPI_Comm_free(comm)
        if (rank == 0) print '(i0, a)', compared, ' procedures agree'
        call MPI_Finalize()
    end subroutine

    subroutine add_spaced(in, inout, length, type)
        use, intrinsic :: iso_c_binding, only: c_f_pointer, c_ptr
        type(c_ptr), value :: in, inout
        integer :: length
        type(MPI_Datatype) :: type
        integer, pointer :: terms(:, :), sums(:, :)

        if (type /= spaced) error stop 'the operation got another datatype'
        call c_f_pointer(in, terms, [5, length])
        call c_f_pointer(inout, sums, [5, length])
        sums(::2, :) = sums(::2, :) + terms(::2, :)
    end subroutine

    ! An element of the datatype is one of the section's, spans several, or lies across a gap.
    subroutine choose_datatype(choice)
        integer, intent(in) :: choice
        integer, parameter :: lengths(3) = [29, 4, 7], extents(3) = [4, 20, 8]
        type(MPI_Datatype) :: datatypes(3)
        type(MPI_Op) :: ops(3)

        datatypes = [MPI_INTEGER, spaced, MPI_INTEGER8]
        ops = [MPI_SUM, spaced_sum, MPI_BXOR]
        datatype = datatypes(choice)
        types = datatype
        element = merge(MPI_INTEGER8, MPI_INTEGER, choice == 3)
        op = ops(choice)
        predefined = merge(MPI_BXOR, MPI_SUM, choice == 3)
        count = lengths(choice)
        counts = count
        displs = [2, 0, 1] * (count + 1)
        places = displs * extents(choice)
        count8 = count
        counts8 = counts
        displs8 = displs
        places8 = places
    end subroutine

    ! Shape 0 is contiguous. All have the same extents.
    subroutine point(buffer, index, shape)
        integer, pointer, intent(out) :: buffer(:, :, :)
        integer, intent(in) :: index, shape
        integer :: i

        parents(index)%field = -1
        parents(index)%records = record(-1, -1, -1)
        select case (shape)
        case (0); buffer => parents(index)%plain
        case (1); buffer => parents(index)%field(1:7:2, :4, 3:8)
        case (2); buffer => parents(index)%field(3:6, 2:8:2, ::2)
        case (3); buffer => parents(index)%field(8:5:-1, 5:8, 12:2:-2)
        case (4); buffer => parents(index)%field(2:5, 7:1:-2, 7:)
        case (5); buffer => parents(index)%records(:, ::2, :)%value
        end select
        buffer = reshape([(10000 * index + 1000 * rank + i, i = 1, n)], [4, 4, 6])
    end subroutine

    subroutine expect_only_section_changed(name, buffer, index)
        character(*), intent(in) :: name
        integer, pointer, intent(in) :: buffer(:, :, :)
        integer, intent(in) :: index

        buffer = -1
        associate (records => parents(index)%records)
            if (any(parents(index)%field /= -1) .or. any(records%before /= -1) .or. &
                any(records%value /= -1) .or. any(records%after /= -1)) &
                error stop name // ' wrote outside its section'
        end associate
    end subroutine

    subroutine begin_partner(partner, round)
        integer, intent(in) :: partner, round

        select case (partner)
        case (send)
            call MPI_Irecv(other, count, datatype, source, tag, comm, partner_request)
            call MPI_Barrier(comm) ! for the ready mode
        case (receive, matched_receive)
            ! The second message is shorter than the buffer.
            call MPI_Isend(other, count + 1 - round, datatype, dest, tag, comm, partner_request)
            if (partner == matched_receive) call MPI_Mprobe(source, tag, comm, message, status)
        case (partitioned_send)
            if (round == 1) call MPI_Precv_init(other, partitions, count8, datatype, source, tag, &
                                                comm, info, partner_request)
            call MPI_Start(partner_request)
        case (partitioned_receive)
            if (round == 1) call MPI_Psend_init(other, partitions, count8, datatype, dest, tag, &
                                                comm, info, partner_request)
            call MPI_Start(partner_request)
            call MPI_Pready_range(0, partitions - 1, partner_request)
        case (one_sided)
            call MPI_Barrier(comm)
            call MPI_Win_lock_all(0, win)
        case (file_access)
            ! A read in the second round meets the end.
            call MPI_File_set_size(fh, 0_wide)
            call MPI_File_write_at(fh, 0_wide, other, merge(40, 8, round == 1), MPI_INTEGER, status)
            call MPI_File_seek(fh, 0_wide, MPI_SEEK_SET)
            call MPI_File_seek_shared(fh, 0_wide, MPI_SEEK_SET)
        end select
    end subroutine

    subroutine end_partner(partner, round)
        integer, intent(in) :: partner, round

        select case (partner)
        case (send, receive, matched_receive, partitioned_send, partitioned_receive)
            call MPI_Wait(partner_request, MPI_STATUS_IGNORE)
            if (partner >= partitioned_send .and. round == 2) call MPI_Request_free(partner_request)
        case (one_sided)
            call MPI_Win_unlock_all(win)
            call MPI_Barrier(comm)
            call MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, win)
            other = exposed
            call MPI_Win_unlock(rank, win)
        case (file_access)
            call MPI_File_read_at(fh, 0_wide, other, n, MPI_INTEGER, MPI_STATUS_IGNORE)
        end select
    end subroutine

    subroutine note_buffers()
        trace = [trace, a, b, c]
    end subroutine

    subroutine complete(route)
        integer, intent(in) :: route
        type(MPI_Request) :: requests(1)
        integer :: found(1), finished
        logical :: done

        requests = request
        done = .false.
        do while (.not. done)
            done = .true.
            select case (modulo(route, 7))
            case (0); call MPI_Wait(requests(1), status)
            case (1); call MPI_Test(requests(1), done, status)
            case (2); call MPI_Waitall(1, requests, MPI_STATUSES_IGNORE)
            case (3); call MPI_Testall(1, requests, done, MPI_STATUSES_IGNORE)
            case (4); call MPI_Waitany(1, requests, finished, status)
            case (5); call MPI_Waitsome(1, requests, finished, found, MPI_STATUSES_IGNORE)
            case (6); call MPI_Request_get_status_all(1, requests, done, MPI_STATUSES_IGNORE)
            end select
        end do
        ! The result is there, and no later wait writes it again.
        call note_buffers()
        a(1, 1, 1) = 7
        b(1, 1, 1) = 7
        call MPI_Wait(requests(1), status)
    end subroutine

    subroutine run(operation, form, partner)
        interface
            subroutine operation()
            end subroutine
        end interface
        integer, intent(in) :: form, partner
        integer :: round, i

        trace = [integer ::]
        other = [(50000 + 1000 * rank + i, i = 1, n)]
        if (partner == one_sided) then
            call MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, win)
            exposed = other
            ! What the source compares with.
            exposed(3:4) = 20000 + 1000 * source + [1, 2]
            call MPI_Win_unlock(rank, win)
        end if
        position = 4
        position8 = 4
        if (form == persistent) call operation()
        do round = 1, 2
            a = a + 100
            b = b + 100 * (round - 1)
            call begin_partner(partner, round)
            if (form == persistent) then
                call MPI_Start(request)
            else
                call operation()
            end if
            if (partner == partitioned_send) then
                a = a + 1
                call MPI_Pready(1, request)
                call MPI_Pready_list(2, [2, 0], request)
            end if
            ! No call selects the last element, which thus remains the program's.
            a(4, 4, 6) = round
            b(4, 4, 6) = round
            if (form /= blocking) call complete(turn + round)
            call end_partner(partner, round)
            call note_buffers()
            trace = [trace, other, position, int(position8)]
        end do
        if (form == persistent) call MPI_Request_free(request)
    end subroutine

    subroutine compare(name, operation, form, partner)
        character(*), intent(in) :: name
        interface
            subroutine operation()
            end subroutine
        end interface
        integer, intent(in) :: form, partner
        integer, save :: attached(1024)
        integer, allocatable :: expected(:)
        integer :: choice, size
        type(c_ptr) :: detached

        if (partner == send) call MPI_Buffer_attach(attached, 4096)
        do choice = 0, 3
            turn = turn + 1
            in_place = modulo(choice + compared, 2) == 0
            call choose_datatype(max(choice, 1))
            if (partner == file_access) call MPI_File_set_view(fh, 0_wide, MPI_BYTE, MPI_BYTE, &
                merge('native    ', datarep, in_place), info)
            call point(a, 1, 0)
            call point(b, 2, 0)
            call point(c, 3, 0)
            call run(operation, form, partner)
            expected = trace

            ! The second may be contiguous.
            call point(a, 1, 1 + modulo(turn + rank, 5))
            call point(b, 2, modulo(turn + 2 * rank, 6))
            call point(c, 3, 1 + modulo(turn + 2, 5))
            call run(operation, form, partner)
            if (any(trace /= expected)) then
                print '(a, 4(a, i0))', name, ': rank ', rank, ', turn ', turn, ', datatype ', &
                    choice, ', first difference at ', findloc(trace /= expected, .true.)
                error stop 'sections and their copies differ'
            end if
            call expect_only_section_changed(name, a, 1)
            call expect_only_section_changed(name, b, 2)
            call expect_only_section_changed(name, c, 3)
        end do
        if (partner == send) call MPI_Buffer_detach(detached, size)
        compared = compared + 1
    end subroutine
end module
