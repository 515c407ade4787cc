/* Memory in the file "watched", so that a script can look at it when the job has ended. */
#ifndef WATCHED_H
#define WATCHED_H

#include "../../support/check.h"
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* It starts zeroed. */
static inline char *watched_memory(size_t bytes)
{
    int file = open("watched", O_RDWR | O_CREAT, 0600);
    expect(file >= 0 && !ftruncate(file, (off_t)bytes), true);
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    expect(memory != MAP_FAILED && !close(file), true);
    return memory;
}

#endif
