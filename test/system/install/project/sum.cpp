// Prints the sum of the ranks' numbers, through the C++ bindings.
#include <cstdio>
#include <mpi.h>

int main()
{
    MPI::Init();
    int number = MPI::COMM_WORLD.Get_rank() + 1, sum = 0;
    MPI::COMM_WORLD.Allreduce(&number, &sum, 1, MPI::INT, MPI::SUM);
    if (number == 1)
        std::printf("sum %d\n", sum);
    MPI::Finalize();
}
