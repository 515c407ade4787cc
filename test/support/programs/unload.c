/* Loads MPI as a plug-in does, in a thread, and unloads it before that thread and the process end.
 * Arguments: the library, and "world" or "session". */
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *library;

static void *find(const char *name)
{
    void *function = library ? dlsym(library, name) : NULL;
    if (!function) {
        puts(dlerror());
        exit(1);
    }
    return function;
}

#define loaded(name) ((__typeof__(name) *)find(#name))

/* Leaves a destructor for the thread, which has owned an endpoint. */
static void use_world(void)
{
    int provided;
    loaded(MPI_Init_thread)(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    loaded(MPI_Barrier)(MPI_COMM_WORLD);
    loaded(MPI_Finalize)();
}

/* Leaves a handler for the exit. */
static void use_session(void)
{
    MPI_Session session;
    loaded(MPI_Session_init)(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    loaded(MPI_Session_finalize)(&session);
}

static void *visit(void *arguments)
{
    char **argv = arguments;
    library = dlopen(argv[1], RTLD_NOW);
    strcmp(argv[2], "world") == 0 ? use_world() : use_session();
    dlclose(library);
    return dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD);
}

int main(int argc, char **argv)
{
    pthread_t thread;
    void *resident;
    if (argc != 3 || pthread_create(&thread, NULL, visit, argv) || pthread_join(thread, &resident))
        return 1;
    /* In one write, since MPI_Init leaves stdout unbuffered and the ranks share a pipe. */
    fputs(resident ? "resident\n" : "unloaded\n", stdout);
    return !resident;
}
