! class(t) buffers in nonblocking calls of mpi_f08, in one file with components of arrays.
! ranks: 1
! configurations: shm
program f08_class
    use mpi_f08
    implicit none
    type :: base
        integer :: first, second
    end type
    type, extends(base) :: extended
        character(4) :: name
    end type
    type(MPI_Comm), parameter :: self = MPI_COMM_SELF
    type(extended), parameter :: blank = extended(0, 0, '')
    type(extended), asynchronous :: plain(3)
    class(base), allocatable, asynchronous :: one, many(:)
    type(MPI_Request) :: request

    call MPI_Init()
    allocate (one, source=base(0, 0))
    allocate (many(0:2), source=blank)
    plain = blank
    call messages()
    call collectives()
    call windows()
    call files()
    call components()
    call temporaries()
    call MPI_Finalize()

contains

    ! The data comes only after the receive has returned.
    subroutine deliver(numbers)
        integer, intent(in) :: numbers(:)

        call MPI_Send(numbers, 4 * size(numbers), MPI_BYTE, 0, 0, self)
        call MPI_Wait(request, MPI_STATUS_IGNORE)
    end subroutine

    subroutine messages()
        type(MPI_Message) :: message

        call MPI_Irecv(one, 8, MPI_BYTE, 0, 0, self, request)
        call deliver([1, 2])
        if (one%first /= 1 .or. one%second /= 2) error stop 'a scalar'
        call MPI_Irecv(many, 36_MPI_COUNT_KIND, MPI_BYTE, 0, 0, comm=self, request=request)
        call deliver([1, 2, 0, 3, 4, 0, 5, 6, 0])
        if (any(many%second /= [2, 4, 6])) error stop 'an array'
        call MPI_Recv_init(many(::2), 24, MPI_BYTE, 0, 0, self, request)
        call MPI_Start(request)
        call deliver([7, 8, 0, 9, 10, 0])
        call MPI_Request_free(request)
        if (any(many%second /= [8, 4, 10])) error stop 'a section'
        call PMPI_Isend(many(1), 8, MPI_BYTE, 0, 0, self, request)
        call MPI_Request_free(request)
        call MPI_Mprobe(0, 0, self, message, MPI_STATUS_IGNORE)
        call MPI_Imrecv(one, 8, MPI_BYTE, message, request)
        call MPI_Wait(request, MPI_STATUS_IGNORE)
        call MPI_F_sync_reg(one)
        if (one%second /= 4) error stop 'an element'
    end subroutine

    subroutine collectives()
        integer, asynchronous :: numbers(2)

        call MPI_Iallgather(one, 2, MPI_INTEGER, numbers, 2, MPI_INTEGER, self, request)
        call MPI_Wait(request, MPI_STATUS_IGNORE)
        if (any(numbers /= [3, 4])) error stop 'beside an intrinsic type'
    end subroutine

    subroutine windows()
        type(MPI_Win) :: window
        integer(MPI_ADDRESS_KIND) :: addresses(2)

        call MPI_Get_address(many(1), addresses(1))
        call MPI_Get_address(many(1)%first, addresses(2))
        if (addresses(1) /= addresses(2)) error stop 'an address'
        call MPI_Win_create(many, 36_MPI_ADDRESS_KIND, 1, MPI_INFO_NULL, self, window)
        call MPI_Win_fence(0, window)
        call MPI_Get(one, 8, MPI_BYTE, 0, 24_MPI_ADDRESS_KIND, 8, MPI_BYTE, window)
        call MPI_Win_fence(0, window)
        call MPI_Win_free(window)
        if (one%second /= 10) error stop 'a window'
    end subroutine

    subroutine files()
        type(MPI_File) :: file
        integer :: numbers(2), code

        call MPI_File_open(self, 'f08-class.data', &
                           MPI_MODE_CREATE + MPI_MODE_RDWR + MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, file)
        call MPI_File_iwrite_at(file, 0_MPI_OFFSET_KIND, one, 8, MPI_BYTE, request)
        call MPI_Wait(request, MPI_STATUS_IGNORE)
        call MPI_File_read(file, numbers, 2, MPI_INTEGER, MPI_STATUS_IGNORE)
        if (any(numbers /= [9, 10])) error stop 'a file'
        call MPI_File_iread_at(file, 0_MPI_OFFSET_KIND, plain%base, 8, MPI_BYTE, request, code)
        call expect_right_or_refused(code, 9, 'a file and a component')
        call MPI_File_close(file)
    end subroutine

    subroutine components()
        call MPI_Irecv(plain%second, 12, MPI_BYTE, 0, 0, self, request)
        call deliver([1, 2, 3])
        if (any(plain%second /= [1, 2, 3])) error stop 'a component'
        call MPI_Irecv(plain(2:)%name, 8_MPI_COUNT_KIND, MPI_BYTE, 0, 0, self, request)
        call deliver(transfer('ironzinc', [0]))
        if (any(plain%name /= ['    ', 'iron', 'zinc'])) error stop 'a string component'
        call MPI_Iallreduce(plain%second, plain%first, 3, MPI_INTEGER, MPI_SUM, self, request)
        call MPI_Wait(request, MPI_STATUS_IGNORE)
        if (any(plain%first /= [1, 2, 3])) error stop 'two components'
    end subroutine

    ! A compiler that needs no include/polymorphic makes no temporary.
    subroutine expect_right_or_refused(code, first, what)
        integer, intent(in) :: code, first
        character(*), intent(in) :: what
        integer :: class

        call MPI_Error_class(code, class)
        if (class == MPI_ERR_BUFFER) return
        call MPI_Wait(request, MPI_STATUS_IGNORE)
        if (class /= MPI_SUCCESS .or. plain(1)%first /= first) error stop what
    end subroutine

    subroutine temporaries()
        integer :: code

        call MPI_Comm_set_errhandler(self, MPI_ERRORS_RETURN)
        call MPI_Irecv(plain%base, 8, MPI_BYTE, 0, 0, self, request, code)
        if (code == MPI_SUCCESS) call deliver([11, 12])
        call expect_right_or_refused(code, 11, 'a component of derived type')
    end subroutine
end program
