#!/usr/bin/env bash
# Correct Fortran needs no option, and what needs -fallow-argument-mismatch still builds.
# shellcheck source-path=SCRIPTDIR source=install.bash
source "$(dirname "$0")/install.bash"
mpifort=$prefix/bin/mpifort
[[ $("$mpifort" --version) == *'GNU Fortran'* ]] || skip "needs gfortran"
note='mpifort: note: this compiled only with -fallow-argument-mismatch( -I.*/implicit)?'

quietly "$mpifort" -O2 -Wall "$project/sum.f90" -o sum
expect_sums ./sum

cat >fixed.f <<'EOF'
      SUBROUTINE S(I, X)
      INCLUDE 'mpif.h'
      REAL X(2)
      CALL MPI_SEND(I, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, IERROR)
      CALL MPI_SEND(X, 2, MPI_REAL, 0, 0, MPI_COMM_SELF, IERROR)
      END
EOF
for length in 72 132 none; do
    quietly "$mpifort" -ffixed-line-length-$length -c fixed.f
done

quietly env TMPDIR=/nonexistent "$mpifort" -c fixed.f

# A copy of a contiguous buffer would be gone before a nonblocking call had finished with it.
cat >no-copy.f90 <<'EOF'
program no_copy
    use mpi
    real, pointer :: grid(:, :)
    call MPI_Init(ierror)
    allocate (grid(4, 4))
    call expect_in_place(grid(:, 2:3))
    call MPI_Finalize(ierror)
contains
    subroutine expect_in_place(part)
        real :: part(:, :)
        integer(MPI_ADDRESS_KIND) :: address(5)
        call MPI_Get_address(part, address(1), ierror)
        call MPI_Get_address(part(1, 1), address(2), ierror)
        call MPI_Get_address(part(:, 1), address(3), ierror)
        call MPI_Get_address(grid(1, 2), address(4), ierror)
        call MPI_Get_address(grid(:, 2), address(5), ierror)
        if (any(address /= loc(grid(1, 2)))) error stop 'a buffer was copied'
    end subroutine
end program
EOF
for level in -O0 -O2; do
    quietly "$mpifort" $level no-copy.f90 -o no-copy
    job ./no-copy
done

cat >own-mismatch.f90 <<'EOF'
call own(1)
call own(1.0)
end
EOF
cat >own-declaration.f90 <<'EOF'
include 'mpif.h'
external MPI_Bcast
call MPI_Bcast(i, 1, MPI_INTEGER, 0, MPI_COMM_SELF, ierror)
call MPI_Bcast(x, 1, MPI_REAL, 0, MPI_COMM_SELF, ierror)
end
EOF
cat >pmpi-tool.f90 <<'EOF'
subroutine MPI_Bcast(buffer, n, itype, iroot, icomm, ierror)
    use mpi
    call PMPI_Bcast(buffer, n, itype, iroot, icomm, ierror)
end
EOF
for name in own-mismatch own-declaration pmpi-tool; do
    run "$mpifort" "-I$prefix/include" -c $name.f90
    expect_lines "$note"
    [[ -s $name.o ]] || fail "no object"
done
run "$mpifort" -x f95 -ffree-form -c - -o piped.o <own-mismatch.f90
expect_lines "$note"
run nm piped.o
expect_lines ' *U own_'

refuse "$mpifort" -fno-allow-argument-mismatch -c own-mismatch.f90

echo 'no such statement' >wrong.f90
refuse "$mpifort" -c wrong.f90
(($(grep -c 'wrong.f90:1' output) == 1)) || fail "the error is not shown once"

# Two modules that both pass on mpif.h's interfaces conflict. The manual gives this way out.
cat >twice.f90 <<'EOF'
module a
    include 'mpif.h'
end module
module b
    include 'mpif.h'
end module
use a
use b
call MPI_Bcast(i, 1, itype, 0, icomm, ierror)
end
EOF
quietly "$mpifort" "-I$prefix/include/implicit" -c twice.f90

# The manual has another for class(t) in a nonblocking call, where mpi_f08 comes through another module.
printf '%s\n' 'module passed_on' 'use mpi_f08' 'type t' 'integer i' 'end type' end >passed-on.f90
printf '%s\n' 'use passed_on' 'class(t), allocatable :: x' 'call MPI_F_sync_reg(x)' end >class.f90
quietly "$mpifort" -c passed-on.f90
if ! "$mpifort" -c class.f90 >output 2>&1; then
    expect_lines 'mpifort: class.t. in a nonblocking call needs -I.*/polymorphic, also for .*'
fi
quietly "$mpifort" "-I$prefix/include/polymorphic" -std=f2018 -Wall -c passed-on.f90 class.f90

# gfortran 12 would move the array itself. A compiler that builds this must leave it in place.
# component DECLARATION BUFFER
component() {
    printf '%s\n' 'use mpi_f08' 'type t' 'integer x, y' 'end type' "$1 :: a(:)" 'integer(MPI_ADDRESS_KIND) at' \
        'allocate(a(4))' 'a%x = 1' 'a%y = 2' 'call MPI_Init()' "call MPI_Get_address($2, at)" \
        'if (any(a%x /= 1)) error stop' 'call MPI_Finalize()' end >component.f90
    rm -f component
    if "$mpifort" component.f90 -o component >output 2>&1; then
        quietly timeout 30 ./component
    else
        [[ $2 == 'a%y' && ! -e component ]] || fail "$1 :: a(:), $2"
        expect_lines "mpifort: gfortran would corrupt the array 'a', .* write a\(:\)%x .*"
    fi
}
for declaration in 'type(t), allocatable' 'type(t), pointer' 'class(t), allocatable'; do
    component "$declaration" 'a%y'
    component "$declaration" 'a(:)%y'
done
