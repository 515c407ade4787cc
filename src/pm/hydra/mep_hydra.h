/* What the patches to Hydra call. Its programs have one thread. */
#ifndef MEP_HYDRA_HOOKS_H
#define MEP_HYDRA_HOOKS_H

#include <stdbool.h>

/* How far a rank has come. */
enum mep_stage { MEP_BEFORE_MPI, MEP_IN_MPI, MEP_AFTER_MPI };

enum {
    /* In place of a wait status: the rank has closed its line to the proxy, but has not ended. */
    MEP_STILL_RUNS = -1,
    /* The exit status of a proxy that has killed its ranks, for its keeper. */
    MEP_PROXY_CUT_SHORT = 75,
};

/* Whether this end of a rank ends its job, whatever the other ranks do. */
bool mep_rank_has_failed(enum mep_stage stage, int wait_status);

/* verdict.c, in mpirun: the first failure ends the job, and gives it its last line and status. */
struct mep_verdict_means {
    void (*kill_ranks)(void);
    /* Waits for the local proxies and for ssh or srun. With `force`, a signal handler calls it. */
    void (*end_launchers)(bool force);
    bool go_on; /* when a rank dies */
};
void mep_verdict_start(struct mep_verdict_means means);
/* Some rank of the first job waits for all others to start MPI. */
void mep_verdict_mpi_began(void);
void mep_verdict_rank_ended(bool spawned, int rank, const char *host, enum mep_stage stage,
                            int wait_status);
/* What the last line would say of that end. The text lasts until the next call. */
const char *mep_verdict_describe(bool spawned, int rank, const char *host, enum mep_stage stage,
                                 int wait_status);
/* The text is empty if the cause has been told already. */
void mep_verdict_give(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool mep_verdict_is_given(void);

/* meeting.c, in mpirun. A job goes by its number and size. A request comes as its words of the form
 * KEY=VALUE, which NULL ends, and its reply may be sent later. */
struct mep_caller {
    void (*send)(int proxy, int line, const char *reply);
    int proxy, line;
};
void mep_meeting_serve(int number, int size, char *const words[], struct mep_caller caller);
void mep_meeting_spawned(int number, int size, const char *parent_port);
void mep_meeting_rank_ended(int number, int size, int rank, int wait_status);

/* For the shim: the CPUs of -bind-to user: to which the proxy could not pin the rank. */
#define MEP_REFUSED_CPUS_VARIABLE "HYDI_MEP_REFUSED_CPUS"

/* wrapped.c, in the proxy: a rank's program may be a descendant of the process that was started.
 * The second call looks at who has written to the rank's line. Unless that is `started`, it returns
 * a descriptor that becomes readable when the writer ends; otherwise, or if it cannot tell, -1. */
void mep_wrapped_prepare(int line);
int mep_wrapped_find(int line, int started);

/* keepalive.c: the connection between mpirun and a proxy on another host, which may be idle for
 * days. `timeout` is the value of MEP_LINK_TIMEOUT, or NULL. Other descriptors are never cut. */
void mep_keepalive_enable(int descriptor, const char *timeout);
bool mep_keepalive_has_failed(int descriptor);

/* hosts/srun.c, in mpirun: the command that starts `proxy` once for each entry of `hosts`. It lasts
 * until the next spawn. */
char **mep_srun_command(const char *srun, const char *const hosts[], int host_count,
                        char *const proxy[]);

/* debug/mpir.c. In mpirun: the file that a rank runs, given its command with the shim. */
const char *mep_debugger_program(char *const command[], const char *directory);
/* In the proxy: waits until all shims have become their programs. */
void mep_debugger_await_programs(void);
/* Set for mpirun -gdb: see debug/protocol.h. */
#define MEP_GDB_VARIABLE "HYDI_MEP_GDB"

/* here.c. Only `look_up` may cause a query to a name server. */
const char *mep_host_own_name(void);
bool mep_host_is_here(const char *name, bool look_up);

/* secrets.c. Those that return a secret return NULL if they have said why there is none. */
/* In mpirun: the job's, before a launcher is started. It is then sent to the launcher's standard
 * input, which this closes. */
const char *mep_secret_offer(const char *launcher);
void mep_secret_send(int input);
/* In a proxy: the job's, which the ranks must not inherit, and a new one, which they do. */
const char *mep_secret_receive(const char *launcher);
void mep_secret_hide(void);
const char *mep_secret_for_ranks(void);
/* For a name server, which serves all jobs of one user. */
const char *mep_secret_of_user(bool make);

/* util/auth.h describes this. */
int mep_auth_prove(int socket, const char *secret, int attempt);

/* listener.c. The first takes over a listening socket, and returns the descriptor that stands for
 * it, or a negative errno. When that is readable, the second returns the socket of a caller that
 * holds the secret, or -EAGAIN, or -EMFILE. */
int mep_listener_open(int socket, const char *secret);
int mep_listener_admit(int descriptor);
void mep_listener_close(int descriptor);

/* parent.c, in mpirun: the connection to the process that it serves in place of rank 0, or -1. The
 * first call must come before the ranks' environment is listed. A line from it, which the caller
 * frees, is NULL if it has gone. */
int mep_parent_connection(void);
char *mep_parent_receive(void);

/* spawn.c, in mpirun */
struct mep_spawn {
    const char *port; /* the parent's */
    int ranks, program_count, block_count;
    struct mep_spawn_program {
        int ranks;
        const char **argv;
    } * programs;
    /* Consecutive ranks. With no block, the job's hosts take them. */
    struct mep_spawn_block {
        const char *host, *user, *binding;
        int ranks, node;
    } * blocks;
};
/* Returns NULL, or why it cannot be. Both results last until the next call. */
const char *mep_spawn_plan(struct mep_spawn *spawn, char *request);
/* The line that tells the parent of success, or the cause of a failure. The caller frees it. */
char *mep_spawn_reply(const char *cause);

#endif
