! The mpi module. The one in include/implicit has MPICH's few interfaces, none with a buffer.
module mpi
    use mpi_constants
#ifdef IMPLICIT
    use mpi_base
#else
    include 'mpi.inc'
#endif
    include 'mep_mpi.inc'
end module
