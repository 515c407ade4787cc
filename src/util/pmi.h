/* Lines of PMI-1 that MPICH's client cannot write: those that carry users' text, of any length. One
 * thread at a time may use a connection, and each request has one reply. */
#ifndef MEP_PMI_H
#define MEP_PMI_H

#include <stdbool.h>
#include <stdio.h>

/* With this in its environment, mpirun starts no rank. It serves the process that has started it
 * in their place, by this descriptor, and first writes a line to say that it is ready. */
#define MEP_PARENT_VARIABLE "HYDI_SERVE_PARENT"
enum { MEP_PARENT_CONNECTION = 3 };

/* A request to spawn is "cmd=mep_spawn words=" and escaped words, with a comma after each: the
 * parent's port, and then for each program these and its arguments. What is not given is empty. */
enum mep_spawn_word {
    MEP_SPAWN_RANKS,
    MEP_SPAWN_DIRECTORY,
    MEP_SPAWN_PATH,
    MEP_SPAWN_HOSTS,
    MEP_SPAWN_HOSTFILE,
    MEP_SPAWN_COMMAND,
    MEP_SPAWN_ARGUMENT_COUNT,
    MEP_SPAWN_WORDS
};

/* A port's name that only its own host can reach has this after a #. */
#define MEP_PORT_HERE "+"

/* The ranks of a job meet by "cmd=mep_meet step=STEP rank=OWN about=NUMBER value=TEXT".
 *
 *   step           about   reply
 *   init, session          once all ranks have come: outward, if their parent's port is open to
 *                          other hosts; or once one has parted: its value, as terms
 *   part                   none
 *
 * and after that, only if a rank has parted:
 *
 *   claim          a node  the value of the first claim by a rank that has not left
 *   ready          OWN     rc
 *   card           a rank  the value with which it became ready
 *   find           a rank  the first from there on that is not ready, as due, left or ended
 *   leave          OWN     over, which is 1 once all that have come are leaving */
#define MEP_MEET "cmd=mep_meet"

/* Writes %XX for each character that means something in a line. */
void mep_pmi_escape(FILE *line, const char *text);
/* In place. Returns `text`. */
char *mep_pmi_unescape(char *text);

/* Sends a whole line. Returns false if the other end has gone. */
bool mep_pmi_send(int connection, const char *line);
/* Returns a line without its end, for the caller to free, or NULL if the other end has gone. */
char *mep_pmi_receive(int connection);

/* Copies the value of `key`, unescaped. Returns false if the line has none, or if it does not fit.
 */
bool mep_pmi_value(const char *line, const char *key, char *value, size_t room);

#endif
