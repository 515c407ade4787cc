#!/usr/bin/env bash
# The mpi module has every procedure, with the standard's keywords. It takes all that the standard
# allows, copies none of it, and refuses a call without ierror.
# shellcheck source-path=SCRIPTDIR source=install.bash
source "$(dirname "$0")/install.bash"
need python3
mpifort=$prefix/bin/mpifort
[[ $("$mpifort" --version) == *'GNU Fortran'* ]] || skip "needs gfortran"

nm -D --defined-only "$prefix/lib/libmpifort.so" >names
for mode in right no-ierror; do
    "$tests/system/install/every-call" $mode names "$prefix"/include/{mpi_proto,mpio,mpi_mep}.h >$mode.f90
done
(($(grep -c '^call' no-ierror.f90) > 850)) || fail "procedures are missing"

quietly "$mpifort" -std=f2008 -ffree-line-length-none -Warray-temporaries right.f90 -o right

refuse "$mpifort" -ffree-line-length-none -fmax-errors=0 -c no-ierror.f90
grep -n '^call' no-ierror.f90 | cut -d: -f1 | sort >wanted
sed -nE 's/^no-ierror.f90:([0-9]+):.*/\1/p' output | sort -u | comm -23 wanted - >accepted
[[ ! -s accepted ]] || fail "the calls on these lines compile: $(xargs <accepted)"

# mpifort's further tries, which are for older code, must not let a wrong call through.
for start in 'use mpi' "include 'mpif.h'"; do
    printf '%s\n' "$start" 'call own(1)' 'call own(1.0)' 'call MPI_Bcast(x, 1, MPI_REAL, 0, icomm)' end >short.f90
    refuse "$mpifort" -c short.f90
    expect_lines 'Error: Missing actual argument .*'
done
printf '%s\n' 'use mpi' 'call MPI_Put(x, 1, MPI_REAL, 0, 0, 1, MPI_REAL, iwin, ierror)' end >narrow.f90
refuse "$mpifort" -c narrow.f90
expect_lines 'Error: Type mismatch in argument .target_disp.*'

# A scalar for an array of one needs no option, so it builds where mpifort does not run the compiler.
cat >scalars.f90 <<'END'
use mpi
integer :: request, requests(1), got, counts = 1, dims = 0, ring, rank
logical :: periodic = .true.
call MPI_Init(ierror)
call MPI_Irecv(got, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, request, ierror)
call MPI_Isend(7, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, requests, ierror)
call MPI_Waitall(count=1, array_of_requests=request, array_of_statuses=MPI_STATUSES_IGNORE, ierror=ierror)
call MPI_Waitall(1, requests, MPI_STATUSES_IGNORE, ierror)
if (got /= 7 .or. any([request, requests] /= MPI_REQUEST_NULL)) error stop 'requests'
call MPI_Gatherv(8, 1, MPI_INTEGER, got, counts, 0, MPI_INTEGER, 0, MPI_COMM_SELF, ierror)
if (got /= 8) error stop 'counts'
call MPI_Dims_create(1, 1, dims, ierror)
call MPI_Cart_create(MPI_COMM_SELF, 1, dims, periodic, .false., ring, ierror)
call MPI_Cart_rank(ring, 5, rank, ierror)
if (dims /= 1 .or. rank /= 0) error stop 'a topology'
call MPI_Finalize(ierror)
end
END
quietly "$mpifort" scalars.f90 -o scalars
job ./scalars

# gfortran takes no such buffer through an interface.
cat >bound.f90 <<'END'
module objects
    use mpi
    type object
        real :: value
    contains
        procedure :: share
    end type
contains
    subroutine share(self)
        class(object) :: self
        type(object) :: copy
        call MPI_Bcast(copy, 1, MPI_REAL, 0, MPI_COMM_WORLD, ierror)
        self%value = copy%value
    end subroutine
end module
END
run "$mpifort" -c bound.f90

# The functions have their result kinds whether a program declares them or not.
for start in 'use mpi' "include 'mpif.h'" \
    "include 'mpif.h'"$'\ninteger(MPI_ADDRESS_KIND), external :: MPI_Aint_add, MPI_Aint_diff, PMPI_Aint_add'; do
    cat >results.f90 <<END
$start
integer(MPI_ADDRESS_KIND), parameter :: far = 2_MPI_ADDRESS_KIND**40
call MPI_Init(ierror)
if (MPI_Aint_add(far, far) /= 2 * far .or. PMPI_Aint_add(far, far) /= 2 * far) error stop 'a sum'
if (MPI_Aint_diff(3 * far, far) /= 2 * far) error stop 'a difference'
if (any([kind(MPI_Wtime()), kind(PMPI_Wtime()), kind(MPI_Wtick())] /= kind(0d0))) error stop 'a time'
call MPI_Finalize(ierror)
end
END
    run "$mpifort" results.f90 -o results
    job ./results
done
