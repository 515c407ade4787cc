# Turns the names that libmpifort and libmpicxx define, one a line, into a linker script that adds
# the names under which other releases of MPICH export the same code.

# mpi_f08's procedures with a large count
s/^(.*)_c_(f08|f08ts)_$/\1_\2_large_ = &;/p

# The mpi module's procedures that return a C_PTR: the address is passed as an integer would be.
s/^(p?mpi_(alloc_mem|win_allocate|win_allocate_shared|win_shared_query))(_{0,2})$/\1_cptr\3 = &;/p
s/^P?MPI_(ALLOC_MEM|WIN_ALLOCATE|WIN_ALLOCATE_SHARED|WIN_SHARED_QUERY)$/&_CPTR = &;/p

# MPI_Sizeof, by the size of the kind
s/^(__mpi_sizeofs_MOD_mpi_sizeof_)([ilr])(v?)$/\1\24\3 = &;/p
s/^(__mpi_sizeofs_MOD_mpi_sizeof_)d(v?)$/\1r8\2 = &;/p
s/^(__mpi_sizeofs_MOD_mpi_sizeof_)ch(v?)$/\1ch1\2 = &;/p
s/^(__mpi_sizeofs_MOD_mpi_sizeof_)cx(v?)$/\1cx8\2 = &;/p

# Comparisons of handles, all of which hold one integer
s/^(__mpi_constants_MOD_)comm(n?eq)$/\1stream\2 = &;/p
s/^(__mpi_f08_types_MOD_)mpi_comm_((f_|f08_)?n?eq.*)$/\1mpix_stream_\2 = &;/p

# Conversions of a status, which has one layout
s/^(__mpi_f08_types_MOD_)mpi_status_f2f08$/\1mpi_status_c2f08 = &; \1pmpi_status_c2f08 = &;/p
s/^(__mpi_f08_types_MOD_)mpi_status_f082f$/\1mpi_status_f082c = &; \1pmpi_status_f082c = &;/p

# MPI::Register_datarep and the methods of MPI::File, where MPI_Offset is long long, not long
s/^(_ZNK?3MPI4File[0-9]+[A-Z][a-z_]+ER?)l(.*)$/\1x\2 = &;/p
s/^(_ZN3MPI16Register_datarep.*_)l(S[0-9]_E.*)$/\1x\2 = &;/p
