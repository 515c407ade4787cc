/* The site's defaults: lines NAME=VALUE in etc/mep.conf, which is found from the place of the
 * library or program. A process reads it once. One thread at a time may call these. */
#ifndef MEP_SITE_H
#define MEP_SITE_H

#include "util/message.h"
#include <limits.h>
#include <stdbool.h>

enum { MEP_SITE_BYTES = 64 << 10, MEP_SITE_LINES = 256 };

struct mep_site_line {
    const char *name, *value;
    unsigned number;
};

extern struct mep_site_file {
    char path[PATH_MAX];
    bool is_read, exists;
    struct mep_problem problem;
    unsigned count;
    struct mep_site_line lines[MEP_SITE_LINES]; /* one for each setting or variable */
    char text[MEP_SITE_BYTES + 1];
} mep_site;

/* Returns 0, also if there is no file, or -EINVAL. It does not judge the values of settings. */
int mep_site_read(struct mep_problem *problem);

/* The line that gives a variable its value. NULL if there is none, or if the user has set the
 * variable, another name of it, or one that the line would overrule. */
const struct mep_site_line *mep_site_default(const char *name);

/* The line from which a result of mep_setting_origin stems, or NULL. */
const struct mep_site_line *mep_site_line_of(const char *origin);

/* Says where `cause` lies, and returns -EINVAL. */
int mep_site_blame(unsigned number, const char *cause, struct mep_problem *problem);

/* Puts the defaults of other software, whose names start with `prefix`, into the environment. */
void mep_site_export(const char *prefix);

#endif
