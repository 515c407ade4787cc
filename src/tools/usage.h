/* What the command lines of meptune and mepcheck share. Both return the status to exit with. */
#ifndef MEP_TOOLS_USAGE_H
#define MEP_TOOLS_USAGE_H

#include <stdbool.h>

enum { MEP_STATUS_REFUSED = 2 };

struct mep_usage {
    const char *name, *help;
    bool speaks; /* one rank does for all */
};

int mep_usage_refuse(const struct mep_usage *usage, const char *word, const char *complaint);
/* For what getopt_long returns besides the tool's own letters: 'h', 'v', ':' or '?'. */
int mep_usage_answer(const struct mep_usage *usage, int letter, const char *word);

#endif
