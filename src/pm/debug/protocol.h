/* mpirun -gdb: the console (console.c) talks to a gdb around each rank (rank.c) through Hydra's
 * standard input and output, so it needs no connection of its own.
 *
 * All ranks get each line "RANKS ORDER TEXT" of the console. A rank answers with lines of
 * MEP_GDB_MARK and "RANK NEWS TEXT". No line is longer than a pipe takes in one piece. */
#ifndef MEP_DEBUG_PROTOCOL_H
#define MEP_DEBUG_PROTOCOL_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#define MEP_GDB_MARK "\032"

enum mep_gdb_order { MEP_GDB_COMMAND = 'c', MEP_GDB_INTERRUPT = 'i', MEP_GDB_QUIT = 'q' };
enum mep_gdb_news { MEP_GDB_OUTPUT = 'o', MEP_GDB_READY = 'r', MEP_GDB_GONE = 'g' };

/* Cuts what a descriptor gives into lines. One longer than `limit` comes in pieces. */
struct mep_lines {
    int file;
    size_t limit; /* below PIPE_BUF */
    bool ended;
    size_t used;
    char pending[PIPE_BUF + 1], line[PIPE_BUF + 1];
};

/* Reads once. Call it when the descriptor is readable and there is no line to take. */
void mep_lines_fill(struct mep_lines *lines);
/* Without its newline, until the next call, or NULL. With `partial`, it need not have ended. */
char *mep_lines_take(struct mep_lines *lines, bool partial);

#endif
