project('sum', 'c', 'cpp', 'fortran')

executable('sum-c', 'sum.c', dependencies: dependency('mpi', language: 'c'))
executable('sum-cxx', 'sum.cpp', dependencies: dependency('mpi', language: 'cpp'))
executable('sum-fortran', 'sum.f90', dependencies: dependency('mpi', language: 'fortran'))
