! Every kind that the compiler has is sent, and reduced with every operation that applies to it, in
! collectives and in accumulates. Values need all of a kind's digits, and results are exact.
! ranks: 3
! configurations: shm ofi mixed
program kinds
    use, intrinsic :: iso_c_binding, only: c_f_pointer, c_ptr
    use, intrinsic :: iso_fortran_env, only: int8
    use mpi
    implicit none
    integer, parameter :: n = 300, world = MPI_COMM_WORLD, ucs4 = selected_char_kind('ISO_10646')
    integer, parameter :: wide = selected_real_kind(18), quad = selected_real_kind(33)
    integer(MPI_ADDRESS_KIND), parameter :: room = 32 * n + 4
    integer, parameter :: integers(5) = [MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8, MPI_INTEGER16]
    integer, parameter :: logicals(5) = [MPI_LOGICAL1, MPI_LOGICAL2, MPI_LOGICAL4, MPI_LOGICAL8, MPI_LOGICAL16]
    integer, parameter :: ranges(5) = [range(0_1), range(0_2), range(0_4), range(0_8), range(0_16)]
    ! As bytes: each rank's terms, and where in them there is no padding.
    integer(int8), allocatable :: terms(:, :)
    logical, allocatable :: significant(:)
    integer(int8), target, asynchronous :: created(room)
    integer(int8), pointer, contiguous, asynchronous :: allocated(:)
    type(c_ptr) :: base
    integer :: rank, windows(2), datatype, bytes, real_kind, k, ierr

    call MPI_Init(ierr)
    call MPI_Comm_rank(world, rank, ierr)
    call MPI_Win_create(created, room, 1, MPI_INFO_NULL, world, windows(1), ierr)
    call MPI_Win_allocate(room, 1, MPI_INFO_NULL, world, base, windows(2), ierr)
    call c_f_pointer(base, allocated, [room])

    do k = 1, 5
        bytes = 2**(k - 1)
        call MPI_Type_match_size(MPI_TYPECLASS_INTEGER, bytes, datatype, ierr)
        call expect(datatype == integers(k), 'the integer of a size')
        call try_integers()
        call MPI_Type_create_f90_integer(ranges(k), datatype, ierr)
        call try_integers()
        datatype = logicals(k)
        call try_logicals()
    end do
    call try_kind(kind(0.0), precision(0.0), range(0.0), real(epsilon(0.0), quad), MPI_REAL4, MPI_COMPLEX8)
    call try_kind(kind(0d0), precision(0d0), range(0d0), real(epsilon(0d0), quad), MPI_REAL8, MPI_COMPLEX16)
    if (wide /= quad) call try_kind(wide, 18, 4931, real(epsilon(0.0_wide), quad), MPI_DATATYPE_NULL, 0)
    call try_kind(quad, 33, 4931, epsilon(0.0_quad), MPI_REAL16, MPI_COMPLEX32)
    call try_characters()
    call try_sizes()
    call try_selection()

    call MPI_Win_free(windows(1), ierr)
    call MPI_Win_free(windows(2), ierr)
    call MPI_Finalize(ierr)
contains
    subroutine expect(holds, what)
        logical, intent(in) :: holds
        character(*), intent(in) :: what
        if (holds) return
        print '(a, 3(a, i0))', what, ' is wrong for datatype ', datatype, ' of size ', bytes, ' on rank ', rank
        error stop
    end subroutine

    subroutine expect_bytes(got, wanted, what)
        integer(int8), intent(in) :: got(:), wanted(:)
        character(*), intent(in) :: what
        call expect(all(got == wanted(:size(got)) .or. .not. significant(:size(got))), what)
    end subroutine

    subroutine set_terms(values, padded)
        integer(int8), intent(in) :: values(:)
        logical, intent(in) :: padded
        integer(int8) :: got(n * bytes)
        integer(MPI_ADDRESS_KIND) :: lower, extent
        integer :: i
        terms = reshape(values, [n * bytes, 3])
        significant = [(mod(i, 16) < 10 .or. .not. padded, i = 0, n * bytes - 1)]
        call MPI_Type_get_extent(datatype, lower, extent, ierr)
        call expect(extent == bytes, 'the extent')
        call MPI_Sendrecv(terms(:, rank + 1), n, datatype, mod(rank + 1, 3), 0, got, n, datatype, &
                          mod(rank + 2, 3), 0, world, MPI_STATUS_IGNORE, ierr)
        call expect_bytes(got, terms(:, mod(rank + 2, 3) + 1), 'a message')
    end subroutine

    subroutine reduce(op, wanted)
        integer, intent(in) :: op
        integer(int8), intent(in) :: wanted(:)
        integer(int8), asynchronous :: mine(n * bytes), got(n * bytes)
        integer :: request
        mine = terms(:, rank + 1)
        got = 0
        call MPI_Allreduce(mine, got, 1, datatype, op, world, ierr)
        call expect_bytes(got(:bytes), wanted, 'a short MPI_Allreduce')
        call MPI_Allreduce(mine, got, n, datatype, op, world, ierr)
        call expect_bytes(got, wanted, 'MPI_Allreduce')
        got = 0
        call MPI_Iscan(mine, got, n, datatype, op, world, request, ierr)
        call MPI_Wait(request, MPI_STATUS_IGNORE, ierr)
        if (rank == 2) call expect_bytes(got, wanted, 'MPI_Iscan')
        got = terms(:, 1)
        call MPI_Reduce_local(terms(:, 2), got, n, datatype, op, ierr)
        call MPI_Reduce_local(terms(:, 3), got, n, datatype, op, ierr)
        call expect_bytes(got, wanted, 'MPI_Reduce_local')
        call accumulate(windows(1), created, 4, op, wanted)
        call accumulate(windows(2), allocated, 0, op, wanted)
    end subroutine

    ! Ranks 1 and 2 add to the terms of rank 0; rank 2 fetches its first element apart.
    subroutine accumulate(window, memory, offset, op, wanted)
        integer, intent(in) :: window, offset, op
        integer(int8), asynchronous :: memory(:)
        integer(int8), intent(in) :: wanted(:)
        integer(int8), asynchronous :: old(bytes)
        integer(MPI_ADDRESS_KIND) :: at
        at = offset
        memory(at + 1:at + n * bytes) = terms(:, 1)
        call MPI_Win_fence(0, window, ierr)
        if (rank == 1) call MPI_Accumulate(terms(1, 2), n, datatype, 0, at, n, datatype, op, window, ierr)
        if (rank == 2) then
            call MPI_Fetch_and_op(terms(1, 3), old, datatype, 0, at, op, window, ierr)
            call MPI_Accumulate(terms(bytes + 1, 3), n - 1, datatype, 0, at + bytes, n - 1, datatype, op, &
                                window, ierr)
        end if
        call MPI_Win_fence(0, window, ierr)
        if (rank == 0) call expect_bytes(memory(at + 1:at + n * bytes), wanted, 'an accumulate')
    end subroutine

    ! Only the first of two swaps finds what it expects.
    subroutine swap(first, second)
        integer(int8), intent(in), asynchronous :: first(bytes), second(bytes)
        integer(int8), asynchronous :: old(bytes, 2)
        integer :: w
        created(:bytes) = first
        allocated(:bytes) = first
        do w = 1, 2
            call MPI_Win_fence(0, windows(w), ierr)
            call MPI_Compare_and_swap(second, first, old(1, 1), datatype, mod(rank + 1, 3), &
                                      0_MPI_ADDRESS_KIND, windows(w), ierr)
            call MPI_Compare_and_swap(first, first, old(1, 2), datatype, mod(rank + 1, 3), &
                                      0_MPI_ADDRESS_KIND, windows(w), ierr)
            call MPI_Win_fence(0, windows(w), ierr)
            call expect(all(old(:, 1) == first .and. old(:, 2) == second), 'what a swap found')
        end do
        call expect(all(created(:bytes) == second .and. allocated(:bytes) == second), 'a swap')
    end subroutine

    function of_integers(values) result(image)
        integer(16), intent(in) :: values(:)
        integer(int8), allocatable :: image(:)
        if (bytes == 1) image = transfer(int(values, 1), [0_int8])
        if (bytes == 2) image = transfer(int(values, 2), [0_int8])
        if (bytes == 4) image = transfer(int(values, 4), [0_int8])
        if (bytes == 8) image = transfer(int(values, 8), [0_int8])
        if (bytes == 16) image = transfer(values, [0_int8])
    end function

    function of_logicals(values) result(image)
        logical, intent(in) :: values(:)
        integer(int8), allocatable :: image(:)
        if (bytes == 1) image = transfer(logical(values, 1), [0_int8])
        if (bytes == 2) image = transfer(logical(values, 2), [0_int8])
        if (bytes == 4) image = transfer(logical(values, 4), [0_int8])
        if (bytes == 8) image = transfer(logical(values, 8), [0_int8])
        if (bytes == 16) image = transfer(logical(values, 16), [0_int8])
    end function

    function of_reals(values) result(image)
        real(quad), intent(in) :: values(:)
        integer(int8), allocatable :: image(:)
        if (real_kind == kind(0.0)) image = transfer(real(values), [0_int8])
        if (real_kind == kind(0d0)) image = transfer(dble(values), [0_int8])
        if (real_kind == wide) image = transfer(real(values, wide), [0_int8])
        if (real_kind == quad) image = transfer(values, [0_int8])
    end function

    function of_complex(values) result(image)
        complex(quad), intent(in) :: values(:)
        integer(int8), allocatable :: image(:)
        image = of_reals(transfer(values, [0.0_quad]))
    end function

    ! Sums carry through all the bytes.
    subroutine try_integers()
        integer(16) :: values(n, 3)
        integer :: i
        do i = 1, n
            values(i, :) = cshift([(-1)**i * (2_16**(8 * bytes - 5) - 1), 3_16, mod(i, 7) - 3_16], i)
        end do
        call set_terms(of_integers([values]), .false.)
        call reduce(MPI_SUM, of_integers(sum(values, 2)))
        call reduce(MPI_PROD, of_integers(product(values, 2)))
        call reduce(MPI_MAX, of_integers(maxval(values, 2)))
        call reduce(MPI_MIN, of_integers(minval(values, 2)))
        call reduce(MPI_BAND, of_integers(iall(values, 2)))
        call reduce(MPI_BOR, of_integers(iany(values, 2)))
        call reduce(MPI_BXOR, of_integers(iparity(values, 2)))
        call swap(of_integers([1_16]), of_integers([1 + 2_16**(8 * bytes - 2)]))
    end subroutine

    subroutine try_logicals()
        logical :: values(n, 3)
        integer :: i, j
        values = reshape([((btest(i, j), i = 1, n), j = 0, 2)], [n, 3])
        call set_terms(of_logicals([values]), .false.)
        call reduce(MPI_LAND, of_logicals(all(values, 2)))
        call reduce(MPI_LOR, of_logicals(any(values, 2)))
        call reduce(MPI_LXOR, of_logicals(parity(values, 2)))
        call swap(of_logicals([.false.]), of_logicals([.true.]))
    end subroutine

    subroutine try_reals(step)
        real(quad), intent(in) :: step
        real(quad) :: values(n, 3)
        integer :: i
        do i = 1, n
            values(i, :) = cshift([1 + 4 * step, 2.0_quad, -1.0_quad], i) * (-2)**mod(i, 5)
        end do
        call set_terms(of_reals([values]), real_kind == 10)
        call reduce(MPI_SUM, of_reals(sum(values, 2)))
        call reduce(MPI_PROD, of_reals(product(values, 2)))
        call reduce(MPI_MAX, of_reals(maxval(values, 2)))
        call reduce(MPI_MIN, of_reals(minval(values, 2)))
    end subroutine

    subroutine try_complex(step)
        real(quad), intent(in) :: step
        complex(quad) :: values(n, 3)
        integer :: i
        do i = 1, n
            values(i, :) = cshift(cmplx([1 + 8 * step, 1.0_quad, 1.0_quad], [2, 1, -1], quad), i) * 2**mod(i, 5)
        end do
        call set_terms(of_complex([values]), real_kind == 10)
        call reduce(MPI_SUM, of_complex(sum(values, 2)))
        call reduce(MPI_PROD, of_complex(product(values, 2)))
    end subroutine

    subroutine try_kind(number, digits, exponents, step, real_type, complex_type)
        integer, intent(in) :: number, digits, exponents, real_type, complex_type
        real(quad), intent(in) :: step
        real_kind = number
        bytes = size(of_reals([step]))
        call MPI_Type_create_f90_real(digits, exponents, datatype, ierr)
        call try_reals(step)
        bytes = 2 * bytes
        call MPI_Type_create_f90_complex(digits, MPI_UNDEFINED, datatype, ierr)
        call try_complex(step)
        if (real_type == MPI_DATATYPE_NULL) return
        call MPI_Type_match_size(MPI_TYPECLASS_COMPLEX, bytes, datatype, ierr)
        call expect(datatype == complex_type, 'the complex of a size')
        call try_complex(step)
        bytes = bytes / 2
        call MPI_Type_match_size(MPI_TYPECLASS_REAL, bytes, datatype, ierr)
        call expect(datatype == real_type, 'the real of a size')
        call try_reals(step)
    end subroutine

    subroutine try_characters()
        character(3, ucs4) :: text
        text = repeat(char(int(z'1F600') + rank, ucs4), 3)
        call MPI_Bcast(text, len(text), MPI_WCHAR, 2, world, ierr)
        call expect(text == repeat(char(int(z'1F602'), ucs4), 3), 'a wide string')
    end subroutine

    subroutine try_sizes()
        integer(16) :: long(2, 3)
        complex(wide) :: cube(2, 2, 2)
        integer :: sizes(9)
        call MPI_Sizeof(0_1, sizes(1), ierr)
        call MPI_Sizeof(long(1, :), sizes(2), ierr)
        call MPI_Sizeof(0.0_wide, sizes(3), ierr)
        call MPI_Sizeof([0.0_quad], sizes(4), ierr)
        call MPI_Sizeof((0d0, 0d0), sizes(5), ierr)
        call PMPI_Sizeof(ierror=ierr, size=sizes(6), x=cube)
        call MPI_Sizeof(.true._2, sizes(7), ierr)
        call MPI_Sizeof('text', sizes(8), ierr)
        call MPI_Sizeof(ucs4_'a', sizes(9), ierr)
        call expect(all(sizes == [1, 16, 16, 16, 16, 32, 2, 1, 4]), 'MPI_Sizeof')
    end subroutine

    ! For every precision and many ranges, the choice is the compiler's.
    subroutine try_selection()
        integer, parameter :: exponents(*) = [0, 6, 37, 38, 307, 308, 4931, 4932]
        integer(MPI_ADDRESS_KIND) :: addresses(1)
        integer :: p, r, again, given(2), types(1), class
        call MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN, ierr)
        call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN, ierr)
        do p = 0, 34
            do r = 1, size(exponents)
                real_kind = selected_real_kind(p, exponents(r))
                call MPI_Type_create_f90_real(p, exponents(r), datatype, k)
                call MPI_Error_class(k, class, ierr)
                call expect(class == merge(MPI_ERR_ARG, MPI_SUCCESS, real_kind < 0), 'the error class')
                if (real_kind < 0) cycle
                call MPI_Type_size(datatype, bytes, ierr)
                call expect(bytes == size(of_reals([0.0_quad])), 'the size')
                call MPI_Type_create_f90_real(p, exponents(r), again, ierr)
                call MPI_Type_get_contents(again, 2, 0, 0, given, addresses, types, ierr)
                call expect(again == datatype .and. all(given == [p, exponents(r)]), 'a second request')
            end do
        end do
        call MPI_Type_create_f90_integer(ranges(5) + 1, datatype, ierr)
        call expect(ierr /= MPI_SUCCESS .and. datatype == MPI_DATATYPE_NULL, 'too long an integer')
    end subroutine
end program
