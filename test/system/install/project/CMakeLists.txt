cmake_minimum_required(VERSION 3.13)
project(sum C CXX Fortran)
find_package(MPI 4.0 REQUIRED)

foreach(fact MPI_Fortran_HAVE_F77_HEADER MPI_Fortran_HAVE_F90_MODULE MPI_Fortran_HAVE_F08_MODULE
        MPIEXEC_EXECUTABLE)
    message(STATUS "${fact} ${${fact}}")
endforeach()

add_executable(sum-c sum.c)
add_executable(sum-cxx sum.cpp)
add_executable(sum-fortran sum.f90)
target_link_libraries(sum-c MPI::MPI_C)
target_link_libraries(sum-cxx MPI::MPI_CXX)
target_link_libraries(sum-fortran MPI::MPI_C MPI::MPI_Fortran)
