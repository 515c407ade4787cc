! A threaded allreduce. Each OpenMP thread reduces its slice of an array on its own duplicate of
! MPI_COMM_WORLD. MEP gives each duplicate an endpoint, so the threads communicate in parallel.
! The program is standard MPI and runs with any library.
!
!     mpifort -O2 -fopenmp allreduce.f90 -o allreduce
!     OMP_NUM_THREADS=4 mpirun -np 2 ./allreduce
program threaded_allreduce
    use, intrinsic :: iso_fortran_env, only: error_unit, int64, real64
    use mpi_f08
    use omp_lib
    implicit none

    integer, parameter :: length = 1048576, warm_ups = 3, repetitions = 20
    integer, allocatable :: input(:), output(:)
    type(MPI_Comm), allocatable :: comms(:)
    integer :: level, rank, ranks, threads, t, i
    real(real64) :: start, ms
    logical :: correct

    call MPI_Init_thread(MPI_THREAD_MULTIPLE, level)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    if (level < MPI_THREAD_MULTIPLE) then
        write (error_unit, '(a)') 'allreduce: this MPI library lacks MPI_THREAD_MULTIPLE'
        call MPI_Abort(MPI_COMM_WORLD, 1)
    end if

    ! All ranks must cut the array alike, even if some have more CPUs.
    call MPI_Allreduce(omp_get_max_threads(), threads, 1, MPI_INTEGER, MPI_MIN, MPI_COMM_WORLD)
    allocate (comms(threads), input(length), output(length))
    do t = 1, threads
        call MPI_Comm_dup(MPI_COMM_WORLD, comms(t))
    end do

    ! The first messages open the endpoints and their connections.
    input = 0
    call allreduce(warm_ups)

    do i = 1, length
        input(i) = mod(i, 1009) + rank
    end do
    call MPI_Barrier(MPI_COMM_WORLD)
    start = MPI_Wtime()
    call allreduce(repetitions)
    ms = (MPI_Wtime() - start) * 1000 / repetitions

    correct = all(output == (input - rank) * ranks + ranks * (ranks - 1_int64) / 2)
    call MPI_Allreduce(MPI_IN_PLACE, correct, 1, MPI_LOGICAL, MPI_LAND, MPI_COMM_WORLD)
    if (rank == 0) print '(i0, a, i0, a, f8.3, 2a)', ranks, ' ranks x ', threads, ' threads:', ms, &
        ' ms per allreduce, result ', trim(merge('correct', 'WRONG  ', correct))

    do t = 1, threads
        call MPI_Comm_free(comms(t))
    end do
    call MPI_Finalize()
    if (.not. correct) error stop 1

contains

    subroutine allreduce(times)
        integer, intent(in) :: times
        integer :: slice, first, last, n

        !$omp parallel do num_threads(threads) schedule(static, 1) private(first, last, n)
        do slice = 1, threads
            first = int(length * (slice - 1_int64) / threads) + 1
            last = int(length * int(slice, int64) / threads)
            do n = 1, times
                call MPI_Allreduce(input(first:last), output(first:last), last - first + 1, &
                                   MPI_INTEGER, MPI_SUM, comms(slice))
            end do
        end do
    end subroutine allreduce

end program threaded_allreduce
