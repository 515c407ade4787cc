/* The rules of this process: those of MEP_ADJUST_, then the tuning file's, MPICH's variables, the
 * site's, and MEP's own. They are read once at start. doc/tuning.md gives the file's format. */
#ifndef MEP_TUNING_H
#define MEP_TUNING_H

#include "util/rules.h"
#include "util/settings.h"
#include <stdio.h>

/* A list for each collective, and one from which thyme picks. */
enum { MEP_THYME_RULES = MEP_COLLECTIVES, MEP_RULE_SETS };

enum { MEP_TUNING_VERSION = 1 };

/* It starts zeroed. */
struct mep_tuning {
    struct mep_rules rules[MEP_RULE_SETS];
    /* Thresholds, or MEP_AUTO. */
    int64_t eager_threshold, shm_eager_threshold;
    uint64_t digest; /* of what the file says; ranks must agree on it */
};

extern struct mep_tuning mep_tuning;

/* defaults.c: MEP's own rules, as a tuning file. */
extern const char mep_default_tuning[];

/* Fills `tuning` anew, and gives `settings` the file's thresholds where the user set none. Returns
 * 0, or -EINVAL with the variable, or the file and the line, in `problem`. */
int mep_tuning_load(struct mep_tuning *tuning, struct mep_settings *settings,
                    struct mep_problem *problem);

/* Adds what one file says. `name` is for messages. */
int mep_tuning_read(struct mep_tuning *tuning, FILE *file, const char *name,
                    struct mep_problem *problem);
void mep_tuning_destroy(struct mep_tuning *tuning);

#endif
