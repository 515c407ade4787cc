/* The small text files that users write. */
#ifndef MEP_TEXT_H
#define MEP_TEXT_H

#include "pm/cli/words.h"

/* Splits a file's bytes into lines, whatever its line ends and byte-order mark. `name` is for the
 * message. Returns 0 or -EINVAL. */
int mep_text_lines(const char *name, const char *bytes, size_t length, struct mep_words *lines,
                   struct mep_problem *problem);

/* The same for the file at `path`, which may be a pipe. Returns 0 or a negative errno. */
int mep_text_read(const char *path, struct mep_words *lines, struct mep_problem *problem);

#endif
