/* Messages to the user, on standard error. Any thread may call these. */
#ifndef MEP_MESSAGE_H
#define MEP_MESSAGE_H

#define MEP_PRINTF(text, first) __attribute__((format(printf, text, first)))

enum { MEP_MESSAGE_BYTES = 512 };

/* A problem that is found in one place and reported in another. Empty text means none. */
struct mep_problem {
    char text[MEP_MESSAGE_BYTES];
};

/* Returns `error`, for the caller to pass on. */
int mep_problem_set(struct mep_problem *problem, int error, const char *format, ...)
    MEP_PRINTF(3, 4);

/* Writes one line. Control characters, which may come from the user's text, become '?'. */
void mep_say(const char *format, ...) MEP_PRINTF(1, 2);

/* Writes one line that names the rank, and ends the whole job. */
_Noreturn void mep_die(const char *format, ...) MEP_PRINTF(1, 2);

/* For a job that others end: names any resource that is short, and waits for what has been written
 * to be read. */
void mep_say_last_words(void);

/* Tells mep_die who we are and how to end the other ranks. */
void mep_die_setup(int rank, void (*end_job)(void));

#endif
