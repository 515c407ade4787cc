/* Every option of mpirun, and where its value goes. command.c applies them. */
#ifndef MEP_OPTIONS_H
#define MEP_OPTIONS_H

#include <stddef.h>

enum mep_option_use {
    MEP_OPTION_JOB,           /* to `field` of mep_job_options */
    MEP_OPTION_PROGRAM,       /* to `field` of mep_program_options */
    MEP_OPTION_HYDRA,         /* to Hydra, as the option `target` or else the first spelling */
    MEP_OPTION_HYDRA_PROGRAM, /* the same, for one program */
    MEP_OPTION_VARIABLE,      /* to Hydra, as the variable `target` */
    MEP_OPTION_GENV,
    MEP_OPTION_ENV,
    MEP_OPTION_EXPORT,
    MEP_OPTION_MCA,
    MEP_OPTION_IDLE,    /* has no effect, and the user is told */
    MEP_OPTION_USUAL,   /* asks for what happens anyway */
    MEP_OPTION_REFUSED, /* `target` says what to do instead */
};

struct mep_option {
    const char *spellings; /* with '|' between them, and without dashes */
    int values;
    enum mep_option_use use;
    size_t field;
    const char *target;
    const char *before, *after; /* optional: they surround the value, or stand for it */
};

/* Ends with a row that has no spellings. */
extern const struct mep_option mep_option_table[];

/* Like Hydra, these mind the letter case only where two options differ in nothing else. They return
 * NULL if there is no such option. */
const struct mep_option *mep_option_find(const char *name);
/* The spelling that the user may have meant. */
const char *mep_option_nearest(const char *name);

extern const char mep_help[];

#endif
