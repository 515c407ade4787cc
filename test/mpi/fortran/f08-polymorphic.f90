! Buffers of mpi_f08 whose descriptors do not state the length of an element: they arrive rightly, or
! the call is refused.
! ranks: 1
! configurations: shm
program f08_polymorphic
    use mpi_f08
    use iso_c_binding
    implicit none
    type :: base
        integer :: first, second
    end type
    type, extends(base) :: extended
        integer :: third
    end type
    type(MPI_Comm), parameter :: self = MPI_COMM_SELF
    integer, target :: numbers(6) = [1, 2, 3, 4, 5, 6]
    character(4), target :: names(4) = ['iron', 'zinc', 'lead', 'gold']
    integer, asynchronous :: got(6)
    integer :: code

    call MPI_Init()
    call MPI_Comm_set_errhandler(self, MPI_ERRORS_RETURN)
    call unlimited()
    call assumed(numbers(::2))
    call strings()
    call pointers()
    call extensions()
    call components()
    call MPI_Finalize()

contains

    subroutine expect(wanted, what)
        integer, intent(in) :: wanted(:)
        character(*), intent(in) :: what

        if (code /= MPI_SUCCESS .or. any(got(:size(wanted)) /= wanted)) error stop what
        got = 0
    end subroutine

    subroutine expect_refusal(what)
        character(*), intent(in) :: what
        character(MPI_MAX_ERROR_STRING) :: message
        integer :: class, length

        call MPI_Error_class(code, class)
        call MPI_Error_string(code, message, length)
        if (class /= MPI_ERR_BUFFER .or. index(message, 'select type') == 0) error stop what
    end subroutine

    subroutine blocking(from, count, type)
        class(*), intent(in) :: from(:)
        integer, intent(in) :: count
        type(MPI_Datatype), intent(in) :: type

        call MPI_Sendrecv(from, count, type, 0, 0, got, count, type, 0, 0, self, MPI_STATUS_IGNORE, code)
    end subroutine

    subroutine nonblocking(from, count, type)
        class(*), intent(in), asynchronous :: from(:)
        integer, intent(in) :: count
        type(MPI_Datatype), intent(in) :: type
        type(MPI_Request) :: request

        call MPI_Isend(from, count, type, 0, 0, self, request, code)
        if (code /= MPI_SUCCESS) return
        call MPI_Recv(got, count, type, 0, 0, self, MPI_STATUS_IGNORE)
        call MPI_Wait(request, MPI_STATUS_IGNORE)
    end subroutine

    subroutine unlimited()
        call blocking(numbers(::2), 12, MPI_BYTE)
        call expect([1, 3, 5], 'strided bytes')
        call blocking(numbers, 8, MPI_BYTE)
        call expect([1, 2, 0], 'some adjacent bytes')
        call nonblocking(numbers, 24, MPI_BYTE)
        call expect(numbers, 'adjacent bytes, nonblocking')
        call nonblocking(numbers(::2), 3, MPI_INTEGER)
        call expect([1, 3, 5], 'strided integers, nonblocking')
        call nonblocking(numbers(::2), 12, MPI_BYTE)
        call expect_refusal('strided bytes, nonblocking')
    end subroutine

    subroutine assumed(from)
        type(*), intent(in) :: from(:)

        call MPI_Allgather(from, 3, MPI_INTEGER, got, 3, MPI_INTEGER, self, code)
        call expect([1, 3, 5], 'type(*)')
    end subroutine

    subroutine strings()
        call blocking(names, 16, MPI_CHARACTER)
        call expect(transfer(names, got), 'strings')
        call nonblocking(names, 16, MPI_CHARACTER)
        call expect(transfer(names, got), 'strings, nonblocking')
        call blocking(names(::2), 8, MPI_CHARACTER)
        call expect_refusal('strided strings')
        call nonblocking(names(::2), 8, MPI_CHARACTER)
        call expect_refusal('strided strings, nonblocking')
    end subroutine

    subroutine pointers()
        type(c_ptr) :: addresses(3)

        addresses = transfer(numbers, addresses)
        call MPI_Allgather(addresses(::2), 16, MPI_BYTE, got, 16, MPI_BYTE, self, code)
        call expect([1, 2, 5, 6], 'type(c_ptr)')
    end subroutine

    subroutine extensions()
        class(base), allocatable :: objects(:)
        type(MPI_Datatype) :: type

        allocate (objects, source=[extended(1, 2, 3), extended(4, 5, 6)])
        call MPI_Allgather(objects, 24, MPI_BYTE, got, 24, MPI_BYTE, self, code)
        call expect(numbers, 'the dynamic type')
        call MPI_Type_contiguous(2, MPI_INTEGER, type)
        call MPI_Type_commit(type)
        call MPI_Allgather(objects, 2, type, got, 2, type, self, code)
        call expect([1, 2, 4, 5], 'the declared type')
        call MPI_Type_free(type)
    end subroutine

    ! The descriptor is the same as for class(base) with a longer dynamic type.
    subroutine send_bytes(from)
        type(base), pointer, intent(in) :: from(:)

        call MPI_Allgather(from, 16, MPI_BYTE, got, 16, MPI_BYTE, self, code)
    end subroutine

    subroutine components()
        type(extended), target :: objects(2)
        type(base), pointer :: parents(:)

        objects = [extended(1, 2, 3), extended(4, 5, 6)]
        parents => objects%base
        call send_bytes(parents)
        call expect_refusal('a pointer to a component, as bytes')
    end subroutine
end program
