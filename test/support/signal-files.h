/* Files by which ranks signal each other without a call of MPI's. */
#ifndef SIGNAL_FILES_H
#define SIGNAL_FILES_H

#include "check.h"
#include <fcntl.h>
#include <unistd.h>

static inline void await_file(const char *name)
{
    while (access(name, F_OK))
        usleep(1000);
}

static inline void make_file(const char *name)
{
    expect(close(creat(name, 0600)), 0);
}

#endif
