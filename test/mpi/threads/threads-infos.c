/* Calls of every kind read an info while another thread sets and deletes its keys.
 * ranks: 1
 * configurations: shm
 */
#include "../../support/check.h"
#include <omp.h>
#include <stdatomic.h>

enum { ROUNDS = 3000, FILE_ROUNDS = 100, SPAWNS = 2, KEYS = 20 };

static atomic_bool done;

static void change(MPI_Info info)
{
    static const char *const hints[][2] = {{"no_locks", "true"},
                                           {"mpi_assert_no_any_tag", "true"},
                                           {"mpi_minimum_memory_alignment", "64"},
                                           {"cb_buffer_size", "65536"}};
    for (int i = 0; i < 2 * KEYS; i++) {
        const char unknown[] = {'a' + i % KEYS, '\0'};
        bool known = i % KEYS < LENGTH(hints);
        if (i < KEYS)
            MPI_Info_set(info, known ? hints[i][0] : unknown, known ? hints[i][1] : "value");
        else
            MPI_Info_delete(info, known ? hints[i - KEYS][0] : unknown);
    }
}

static void use_communicators(MPI_Info info)
{
    MPI_Comm comm, node;
    MPI_Request request;
    MPI_Comm_dup_with_info(MPI_COMM_SELF, info, &comm);
    MPI_Comm_set_info(comm, info);
    MPI_Comm_split_type(comm, MPI_COMM_TYPE_HW_GUIDED, 0, info, &node);
    expect(node, MPI_COMM_NULL);
    MPI_Barrier_init(comm, info, &request);
    MPI_Request_free(&request);
    MPI_Comm_free(&comm);
}

static void use_memory(MPI_Info info)
{
    MPI_Win window;
    void *memory;
    MPI_Alloc_mem(KIB, info, &memory);
    MPI_Win_create(memory, KIB, 1, info, MPI_COMM_SELF, &window);
    MPI_Win_set_info(window, info);
    MPI_Win_free(&window);
    MPI_Free_mem(memory);
}

static void use_file(MPI_Info info)
{
    MPI_File file;
    int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    expect(MPI_File_open(MPI_COMM_SELF, "threads-infos.data", mode, info, &file), MPI_SUCCESS);
    expect(MPI_File_set_info(file, info), MPI_SUCCESS);
    expect(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", info), MPI_SUCCESS);
    MPI_File_close(&file);
}

static void spawn(char *program, MPI_Info info, bool multiple)
{
    MPI_Comm children;
    if (multiple)
        MPI_Comm_spawn_multiple(1, &program, MPI_ARGVS_NULL, (int[]){1}, &info, 0, MPI_COMM_SELF,
                                &children, MPI_ERRCODES_IGNORE);
    else
        MPI_Comm_spawn(program, MPI_ARGV_NULL, 1, info, 0, MPI_COMM_SELF, &children,
                       MPI_ERRCODES_IGNORE);
    MPI_Comm_disconnect(&children);
}

int main(int argc, char **argv)
{
    MPI_Comm parent;
    MPI_Info info;
    (void)argc;
    start(MPI_THREAD_MULTIPLE);
    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL) {
        MPI_Comm_disconnect(&parent);
        return MPI_Finalize();
    }

    MPI_Info_create(&info);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num()) {
        while (!done)
            change(info);
    } else {
        for (int i = 0; i < ROUNDS; i++) {
            use_communicators(info);
            use_memory(info);
            if (i < FILE_ROUNDS)
                use_file(info);
            if (i < SPAWNS)
                spawn(argv[0], info, i % 2);
        }
        done = true;
    }
    MPI_Info_free(&info);
    return MPI_Finalize();
}
