! Array sections in mpi_f08, beyond the comparison of f08-every-procedure.sh: any shape under any
! datatype, other kinds of elements, operations that overlap in time, and calls that must be refused.
! ranks: 3
! configurations: shm ofi
program f08_sections
    use mpi_f08
    implicit none
    type :: particle
        real(8) :: x
        complex(8) :: z
        character(5) :: name
        integer :: id
    end type
    type(MPI_Comm), parameter :: self = MPI_COMM_SELF, world = MPI_COMM_WORLD
    type(MPI_Status) :: status
    integer :: rank, i

    if (.not. MPI_SUBARRAYS_SUPPORTED) error stop 'MPI_SUBARRAYS_SUPPORTED'
    call MPI_Init()
    call MPI_Comm_rank(world, rank)
    call random_shapes()
    call long_vectors()
    call results_of_intrinsics()
    call components()
    call strings()
    call polymorphic()
    call empty_and_absolute()
    call disjoint_parts()
    call freed_requests()
    call partitions()
    call intercommunicator()
    call fence()
    call refused()
    call MPI_Finalize()

contains

    integer function below(limit)
        integer, intent(in) :: limit
        integer(8), save :: state = 1

        state = modulo(state * 48271 + rank, 2147483647_8)
        below = int(modulo(state, int(limit, 8)))
    end function

    ! A message goes through a datatype, and a collective through a copy.
    subroutine random_shapes()
        integer, parameter :: sides(4) = [40, 36, 3, 2]
        integer, allocatable, target :: field(:, :, :, :)
        integer, allocatable :: copy(:), expected(:), got(:)
        integer, pointer :: section(:, :, :, :)
        integer :: trial, low(4), high(4), step(4), d, length, stride, blocks, count, bytes
        type(MPI_Datatype) :: type

        field = reshape([(i, i = 1, product(sides))], sides)
        do trial = 1, 300
            do d = 1, 4
                low(d) = 1 + below(2) * below(sides(d))
                high(d) = sides(d) - below(2) * below(sides(d) - low(d) + 1)
                step(d) = 1 + below(2) * below(3)
                if (below(4) > 0) cycle
                step(d) = -step(d)
                length = low(d)
                low(d) = high(d)
                high(d) = length
            end do
            section => field(low(1):high(1):step(1), low(2):high(2):step(2), &
                             low(3):high(3):step(3), low(4):high(4):step(4))
            copy = reshape(section, [size(section)])
            length = 1 + below(2) * below(1 + size(copy) / 3)
            stride = length + below(3)
            blocks = 1 + below(min(3, 1 + (size(copy) - length) / stride))
            call MPI_Type_vector(blocks, length, stride, MPI_INTEGER, type)
            call MPI_Type_commit(type)
            count = size(copy) / ((blocks - 1) * stride + length)
            count = count - below(2) * below(count)
            bytes = 4 * count * blocks * length
            expected = 0 * copy
            got = expected
            call MPI_Sendrecv(copy, count, type, 0, 0, expected, bytes, MPI_BYTE, 0, 0, self, status)

            if (below(2) == 0) then
                call MPI_Sendrecv(section, count, type, 0, 0, got, bytes, MPI_BYTE, 0, 0, self, status)
                call MPI_Gather(-got, bytes / 4, MPI_INTEGER, section, count, type, 0, self)
            else
                call MPI_Gather(section, count, type, got, bytes / 4, MPI_INTEGER, 0, self)
                call MPI_Sendrecv(-got, bytes, MPI_BYTE, 0, 0, section, count, type, 0, 0, self, status)
            end if
            if (any(got /= expected)) error stop 'sent from a random section'
            call MPI_Sendrecv(-got, bytes, MPI_BYTE, 0, 0, copy, count, type, 0, 0, self, status)
            if (any(reshape(section, [size(copy)]) /= copy)) error stop 'received into one'
            section = abs(section)
            if (any(field /= reshape([(i, i = 1, size(field))], sides))) error stop 'written outside'
            call MPI_Type_free(type)
        end do
    end subroutine

    ! A datatype whose blocks meet the section's gaps in a cycle, in both directions.
    subroutine long_vectors()
        integer, parameter :: blocks = 700
        integer, allocatable :: field(:, :), copy(:), got(:), expected(:)
        type(MPI_Datatype) :: pair, type
        integer :: stride, count

        field = reshape([(i, i = 1, 12 * 4000)], [12, 4000])
        copy = reshape(field(2:11:2, 4000:1:-1), [5 * 4000])
        do stride = 1, 6
            call MPI_Type_indexed(2, [1, 2], [0, 2], MPI_INTEGER, pair)
            call MPI_Type_vector(blocks + stride, 1, stride, pair, type)
            call MPI_Type_commit(type)
            count = 3 * (blocks + stride)
            got = [(0, i = 1, count)]
            expected = got
            call MPI_Sendrecv(copy, 1, type, 0, 0, expected, count, MPI_INTEGER, 0, 0, self, status)
            call MPI_Sendrecv(field(2:11:2, 4000:1:-1), 1, type, 0, 0, got, count, MPI_INTEGER, &
                              0, 0, self, status)
            if (any(got /= expected)) error stop 'a long vector in a section'
            call MPI_Type_free(type)
            call MPI_Type_free(pair)
        end do
    end subroutine

    ! gfortran leaves a field of their descriptors unset, which in a saved one is 0.
    subroutine results_of_intrinsics()
        integer, allocatable, save, asynchronous :: shaped(:, :)
        integer :: plain(12), got(12)
        type(MPI_Request) :: request

        plain = [(i + rank, i = 1, 12)]
        shaped = reshape(plain, [3 + rank / 9, 4])
        call MPI_Sendrecv(shaped, 12, MPI_INTEGER, 0, 0, got, 12, MPI_INTEGER, 0, 0, self, status)
        if (any(got /= plain)) error stop 'a result of reshape, in a blocking call'
        got = 0
        call MPI_Isend(shaped, 12, MPI_INTEGER, 0, 0, self, request)
        call MPI_Recv(got, 12, MPI_INTEGER, 0, 0, self, status)
        call MPI_Wait(request, status)
        if (any(got /= plain)) error stop 'a result of reshape, in a nonblocking call'
    end subroutine

    subroutine components()
        type(particle), asynchronous :: sent(4, 6), got(4, 6)
        type(MPI_Request) :: requests(6)
        type(MPI_Datatype) :: members, whole
        integer(MPI_ADDRESS_KIND) :: places(3)

        sent = reshape([(particle(i, cmplx(i, -i, 8), 'abcde', i), i = 1, 24)], [4, 6])
        got = particle(0, 0, '.....', 0)
        call MPI_Irecv(got%x, 24, MPI_REAL8, 0, 1, self, requests(1))
        call MPI_Irecv(got(2:3, ::2)%z, 12, MPI_REAL8, 0, 2, self, requests(2))
        call MPI_Irecv(got(1, :)%name(2:3), 12, MPI_CHARACTER, 0, 3, self, requests(3))
        call MPI_Issend(sent%z%im, 24, MPI_REAL8, 0, 1, self, requests(4))
        call MPI_Issend(sent(2:3, ::2)%z, 6, MPI_COMPLEX16, 0, 2, self, requests(5))
        call MPI_Issend(sent(:, 1)%name(3:), 12, MPI_CHARACTER, 0, 3, self, requests(6))
        call MPI_Waitall(6, requests, MPI_STATUSES_IGNORE)
        if (any(got%x /= -sent%x)) error stop 'a component'
        if (any(got(2:3, ::2)%z /= sent(2:3, ::2)%z) .or. count(got%z /= 0) /= 6) &
            error stop 'a component that does not divide its type'
        if (any(got(1, :3)%name /= ['.cd..', '.ec..', '.de..'])) error stop 'part of a component'

        call MPI_Get_address(sent%x, places(1))
        call MPI_Get_address(sent%id, places(2))
        call MPI_Get_address(sent(2, 1), places(3))
        places = places - places(1)
        call MPI_Type_create_struct(2, [1, 1], places, [MPI_REAL8, MPI_INTEGER], members)
        call MPI_Type_create_resized(members, places(1), places(3), whole)
        call MPI_Type_commit(whole)
        got = particle(0, 0, '.....', 0)
        call MPI_Sendrecv(sent(3, :), 6, whole, 0, 0, got(4, 6:1:-1), 6, whole, 0, 0, self, status)
        call MPI_Get_count(status, whole, i)
        if (i /= 6 .or. any(got(4, 6:1:-1)%id /= sent(3, :)%id) .or. count(got%x /= 0) /= 6 .or. &
            any(got%name /= '.....')) error stop 'a struct'
        call MPI_Type_free(whole)
        call MPI_Type_free(members)
    end subroutine

    subroutine strings()
        character(4) :: names(2, 3)

        names = '....'
        if (rank == 0) names(1, :) = ['iron', 'zinc', 'lead']
        call MPI_Bcast(names(1, :), 10, MPI_CHARACTER, 0, world)
        if (rank > 0 .and. any(names(1, :) /= ['iron', 'zinc', 'le..'])) error stop 'strings'
        if (any(names(2, :) /= '....')) error stop 'the other strings'
    end subroutine

    subroutine copy_any(from, to, count)
        class(*), intent(in) :: from(:)
        class(*), asynchronous :: to(:)
        integer, intent(in) :: count
        type(MPI_Request) :: request

        call MPI_Irecv(to, count, MPI_INTEGER2, 0, 0, self, request)
        call MPI_Send(from, count, MPI_INTEGER2, 0, 0, self)
        call MPI_Wait(request, status)
    end subroutine

    subroutine polymorphic()
        integer(2), asynchronous :: got(6)

        got = 0
        call copy_any([1_2, 2_2, 3_2], got(::2), 3)
        if (any(got /= [1, 0, 2, 0, 3, 0])) error stop 'polymorphic'
    end subroutine

    subroutine empty_and_absolute()
        integer, volatile :: table(3, 4), absolute(4)
        integer(MPI_ADDRESS_KIND) :: address(1)
        type(MPI_Datatype) :: type

        table = rank
        ! Only the root has room, and the others' count means nothing.
        call MPI_Gather(table(1, 4:1), 0, MPI_INTEGER, table(2, 4:1), 0, MPI_INTEGER, 0, world)
        call MPI_Gather([rank], 1, MPI_INTEGER, table(2, :merge(3, 2, rank == 0)), &
                        merge(1, 99, rank == 0), MPI_INTEGER, 0, world)
        if (rank == 0 .and. any(table(2, :) /= [0, 1, 2, 0])) error stop 'gather'
        call MPI_Send(table(1, :), 99, MPI_INTEGER, MPI_PROC_NULL, 0, world)

        absolute = [5, 6, 7, 8]
        call MPI_Get_address(absolute, address(1))
        call MPI_Type_create_hindexed(1, [4], address, MPI_INTEGER, type)
        call MPI_Type_commit(type)
        call MPI_Allgather(MPI_BOTTOM, 1, type, table(3, :), 4, MPI_INTEGER, self)
        if (any(table(3, :) /= absolute)) error stop 'MPI_BOTTOM'
        call MPI_Type_free(type)
    end subroutine

    subroutine disjoint_parts()
        integer, asynchronous :: table(2, 8)
        integer, parameter :: ones(3) = 1, evens(3) = [0, 2, 4], odds(3) = [1, 3, 5]
        type(MPI_Request) :: requests(2)

        table = -1
        call MPI_Iallgatherv(rank, 1, MPI_INTEGER, table(2, :), ones, evens, MPI_INTEGER, world, &
                             requests(1))
        call MPI_Iallgatherv(rank, 1, MPI_INTEGER, table(2, :), ones, odds, MPI_INTEGER, world, &
                             requests(2))
        table(2, 7) = 9
        call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
        if (any(table(2, :) /= [0, 0, 1, 1, 2, 2, 9, -1])) error stop 'two results in one section'
    end subroutine

    subroutine freed_requests()
        integer, asynchronous :: table(3, 4)
        type(MPI_Request) :: request
        type(MPI_File) :: file
        character(20) :: name

        table = reshape([(i, i = 1, 12)], [3, 4])
        call MPI_Irecv(table(1, :), 4, MPI_INTEGER, 0, 0, self, request)
        call MPI_Cancel(request)
        call MPI_Wait(request, status)
        call MPI_Issend(table(3, :), 4, MPI_INTEGER, 0, 0, self, request)
        call MPI_Request_free(request)
        call MPI_Recv(table(2, :), 4, MPI_INTEGER, 0, 0, self, status)
        if (any(table(:2, 4) /= [10, 12])) error stop 'a freed send'

        write (name, '(a, i0)') 'freed.', rank
        call MPI_File_open(self, name, MPI_MODE_CREATE + MPI_MODE_RDWR + MPI_MODE_DELETE_ON_CLOSE, &
                           MPI_INFO_NULL, file)
        call MPI_File_iwrite(file, table(1, :), 4, MPI_INTEGER, request)
        call MPI_Request_free(request)
        call MPI_File_read_at(file, 0_MPI_OFFSET_KIND, table(2, :), 4, MPI_INTEGER, status)
        if (any(table(2, :) /= [1, 4, 7, 10])) error stop 'a freed write'
        call MPI_File_close(file)
    end subroutine

    ! A partition that has arrived is the program's.
    subroutine partitions()
        integer, asynchronous :: table(3, 4)
        type(MPI_Request) :: requests(2)
        logical :: arrived

        table = 0
        call MPI_Psend_init(table(1, :), 2, 2_MPI_COUNT_KIND, MPI_INTEGER, 0, 0, self, &
                            MPI_INFO_NULL, requests(1))
        call MPI_Precv_init(table(3, :), 2, 2_MPI_COUNT_KIND, MPI_INTEGER, 0, 0, self, &
                            MPI_INFO_NULL, requests(2))
        call MPI_Startall(2, requests)
        table(1, 3:) = [3, 4]
        call MPI_Pready(1, requests(1))
        table(1, :2) = [1, 2]
        call MPI_Pready(0, requests(1))
        arrived = .false.
        do while (.not. arrived)
            call MPI_Parrived(requests(2), 1, arrived)
        end do
        table(3, 3:) = -table(3, 3:)
        call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
        if (any(table(3, :) /= [1, 2, -3, -4])) error stop 'partitions'
        call MPI_Request_free(requests(1))
        call MPI_Request_free(requests(2))
    end subroutine

    ! Rank 0 is alone in its group.
    subroutine intercommunicator()
        integer :: table(2, 4)
        type(MPI_Comm) :: side, inter

        call MPI_Comm_split(world, min(rank, 1), 0, side)
        call MPI_Intercomm_create(side, 0, world, 1 - min(rank, 1), 0, inter)
        table = rank
        call MPI_Gather(table(1, :), 2, MPI_INTEGER, table(2, :), 2, MPI_INTEGER, &
                        merge(MPI_ROOT, 0, rank == 0), inter)
        if (rank == 0 .and. any(table(2, :) /= [1, 1, 2, 2])) error stop 'gather between groups'
        call MPI_Bcast(table(1, :), 4, MPI_INTEGER, &
                       merge(1, merge(MPI_ROOT, MPI_PROC_NULL, rank == 2), rank == 0), inter)
        if (any(table(1, :) /= merge(1, 2, rank == 1))) error stop 'broadcast between groups'
        call MPI_Comm_free(inter)
        call MPI_Comm_free(side)
    end subroutine

    ! Each pair lies across a gap.
    subroutine fence()
        integer, asynchronous :: table(2, 4), exposed(4)
        type(MPI_Win) :: win

        exposed = -1
        table(1, :) = [rank, rank, 2 - rank, rank]
        call MPI_Win_create(exposed, 16_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, world, win)
        call MPI_Win_fence(0, win)
        call MPI_Accumulate(table(1, :), 2, MPI_2INTEGER, 0, 0_MPI_ADDRESS_KIND, 2, MPI_2INTEGER, &
                            MPI_MAXLOC, win)
        call MPI_Win_fence(0, win)
        call MPI_Get(table(2, :), 2, MPI_2INTEGER, 0, 0_MPI_ADDRESS_KIND, 2, MPI_2INTEGER, win)
        call MPI_Win_fence(0, win)
        if (any(table(2, :) /= [2, 2, 2, 0])) error stop 'pairs'
        call MPI_Win_free(win)
    end subroutine

    subroutine expect_error(code, class, text)
        integer, intent(in) :: code, class
        character(*), intent(in) :: text
        character(MPI_MAX_ERROR_STRING) :: message
        integer :: actual, length

        call MPI_Error_class(code, actual)
        call MPI_Error_string(code, message, length)
        if (actual /= class .or. index(message, text) == 0) error stop text // ', not ' // message
    end subroutine

    subroutine refused()
        integer(MPI_ADDRESS_KIND), parameter :: bytes = 400
        integer, asynchronous :: table(3, 100)
        type(particle), asynchronous :: particles(50)
        type(MPI_Win) :: win
        integer :: code

        call MPI_Comm_set_errhandler(self, MPI_ERRORS_RETURN)
        call MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN)
        call MPI_Send(table(1, :), 101, MPI_INTEGER, 0, 0, self, code)
        call expect_error(code, MPI_ERR_COUNT, 'array section of 400 bytes')
        call MPI_Gatherv(rank, 1, MPI_INTEGER, table(1, :), [1], [100], MPI_INTEGER, 0, self, code)
        call expect_error(code, MPI_ERR_COUNT, 'array section of 400 bytes')
        call MPI_Send(table(1, :), 2, MPI_DATATYPE_NULL, 0, 0, self, code)
        call expect_error(code, MPI_ERR_TYPE, '')
        call MPI_Bcast(table(1, :), -2, MPI_INTEGER, 0, self, code)
        call expect_error(code, MPI_ERR_COUNT, '')
        call MPI_Allreduce(table(1, :), table(2, :), 2, MPI_INTEGER, MPI_SUM, MPI_COMM_NULL, code)
        call expect_error(code, MPI_ERR_COMM, '')
        call MPI_Gather(table(1, :), 2, MPI_INTEGER, table(2, :), 2, MPI_INTEGER, 0, MPI_Comm(0), code)
        call expect_error(code, MPI_ERR_COMM, '')
        call MPI_Alltoall(table(1, :), 2, MPI_INTEGER, table(2, :), 2, MPI_INTEGER, MPI_Comm(0), code)
        call expect_error(code, MPI_ERR_COMM, '')

        call MPI_Buffer_attach(table(1, :), 400, code)
        call expect_error(code, MPI_ERR_BUFFER, 'must be contiguous')
        call MPI_Comm_attach_buffer(self, table(1, :), 400, code)
        call expect_error(code, MPI_ERR_BUFFER, 'must be contiguous')
        call MPI_Win_create(particles%x, bytes, 8, MPI_INFO_NULL, self, win, code)
        call expect_error(code, MPI_ERR_BUFFER, 'must be contiguous')
        call MPI_Win_create_dynamic(MPI_INFO_NULL, self, win)
        call MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN)
        call MPI_Win_attach(win, table(1, :), bytes, code)
        call expect_error(code, MPI_ERR_BUFFER, 'must be contiguous')
        call MPI_Win_free(win)
    end subroutine
end program
