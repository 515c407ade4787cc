! mpi_f08 counts no terminator in a string's length, keeps the leading blanks of a name, strips those
! of a spawn's arguments, and reads these only at the root.
! ranks: 2
! configurations: shm
program f08_strings
    use mpi_f08
    implicit none
    type(MPI_Comm) :: parent

    call MPI_Init()
    call MPI_Comm_get_parent(parent)
    if (parent == MPI_COMM_NULL) then
        call process_sets()
        call names()
        call spawn()
    else
        call spawned()
    end if
    call MPI_Finalize()

contains

    subroutine process_sets()
        type(MPI_Session) :: session
        character(MPI_MAX_PSET_NAME_LEN) :: name, start
        integer :: length, needed, code

        call MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, session)
        name = 'as it was'
        needed = 0
        call MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, needed, name)
        if (name /= 'as it was') error stop 'a length of 0 changed the name'
        length = needed
        call MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, length, name)
        if (name /= 'mpi://WORLD' .or. needed /= len_trim(name) .or. length /= needed) &
            error stop 'the whole name'
        start = 'as it was'
        length = len(start)
        call MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, length, start(:3))
        if (start /= 'mpiit was') error stop 'a name that is cut'
        call MPI_Session_get_nth_pset(session, MPI_INFO_NULL, -1, length, name, code)
        if (code == MPI_SUCCESS .or. name /= 'mpi://WORLD') error stop 'no such set'
        call MPI_Session_finalize(session)
    end subroutine

    subroutine names()
        character(MPI_MAX_OBJECT_NAME) :: name
        integer :: length

        call MPI_Comm_set_name(MPI_COMM_SELF, '  indented  ')
        call MPI_Comm_get_name(MPI_COMM_SELF, name, length)
        if (name /= '  indented' .or. length /= 10) error stop 'leading blanks'
    end subroutine

    subroutine spawn()
        character(4096) :: command
        character(8) :: arguments(2)
        integer :: rank
        type(MPI_Comm) :: children

        call get_command_argument(0, command)
        call MPI_Comm_rank(MPI_COMM_WORLD, rank)
        arguments = [character(8) :: '  a b', merge(' ', 'x', rank == 0)]
        call MPI_Comm_spawn(command, arguments, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, children, &
                            MPI_ERRCODES_IGNORE)
        call MPI_Comm_disconnect(children)
        call MPI_Comm_spawn_multiple(1 - rank, [command], reshape(arguments, [1, 2]), [1], &
                                     [MPI_INFO_NULL], 0, MPI_COMM_WORLD, children, &
                                     MPI_ERRCODES_IGNORE)
        call MPI_Comm_disconnect(children)
    end subroutine

    subroutine spawned()
        character(8) :: argument

        call get_command_argument(1, argument)
        if (command_argument_count() /= 1 .or. argument /= 'a b') error stop 'arguments'
        call MPI_Comm_disconnect(parent)
    end subroutine
end program
