/* The MPI:: bindings communicate, and turn errors into exceptions.
 * ranks: 2
 * configurations: shm ofi
 */
#include <mpi.h>

#include <cstdlib>
#include <iostream>
#include <vector>

static void expect(const char *what, int actual, int expected)
{
    if (actual != expected) {
        std::cerr << what << " is " << actual << ", expected " << expected << '\n';
        std::exit(EXIT_FAILURE);
    }
}

static int file_errors;

static void count_error(MPI::File & /* file */, int * /* code */, ...) // NOLINT
{
    file_errors++;
}

int main()
{
    const int count = 100000, tag = 3;
    expect("the thread level", MPI::Init_thread(MPI::THREAD_MULTIPLE), MPI::THREAD_MULTIPLE);
    MPI::Intracomm comm = MPI::COMM_WORLD.Dup();
    const int rank = comm.Get_rank(), peer = 1 - rank;

    std::vector<int> out(count), in(count);
    for (int i = 0; i < count; i++)
        out[i] = 2 * i + rank;
    MPI::Status status;
    MPI::Request request = comm.Irecv(in.data(), count, MPI::INT, MPI::ANY_SOURCE, MPI::ANY_TAG);
    comm.Send(out.data(), count, MPI::INT, peer, tag);
    request.Wait(status);
    expect("the source", status.Get_source(), peer);
    expect("the tag", status.Get_tag(), tag);
    expect("the count", status.Get_count(MPI::INT), count);
    for (int i = 0; i < count; i++)
        expect("a received value", in[i], 2 * i + peer);

    comm.Allreduce(MPI::IN_PLACE, out.data(), count, MPI::INT, MPI::SUM);
    for (int i = 0; i < count; i++)
        expect("a sum", out[i], 4 * i + 1);

    int error_class = MPI::SUCCESS;
    comm.Set_errhandler(MPI::ERRORS_THROW_EXCEPTIONS);
    try {
        comm.Send(out.data(), 1, MPI::INT, comm.Get_size(), tag);
    } catch (MPI::Exception &exception) {
        error_class = exception.Get_error_class();
    }
    expect("the error class", error_class, MPI::ERR_RANK);

    MPI::File file = MPI::File::Open(
        comm, "cxx.dat", MPI::MODE_CREATE | MPI::MODE_WRONLY | MPI::MODE_DELETE_ON_CLOSE,
        MPI::INFO_NULL);
    MPI::Errhandler counting = MPI::File::Create_errhandler(count_error);
    file.Set_errhandler(counting);
    file.Read(in.data(), 1, MPI::INT);
    expect("the calls of a file's handler", file_errors, 1);
    file.Close();
    counting.Free();

    comm.Free();
    MPI::Finalize();
}
