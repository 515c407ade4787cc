/* The user's settings. They are read once at start, and only meptune changes any after that.
 *
 * A setting is a field here and a row in settings.c. The row feeds the parser, the check that ranks
 * agree, mepinfo, MPI_T and the manual. The launcher and the tools link the table too, so a row's
 * functions must be among the core's sources. */
#ifndef MEP_SETTINGS_H
#define MEP_SETTINGS_H

#include "util/algorithms.h"
#include "util/message.h"
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A request's handle has six bits for its endpoint. */
enum { MEP_MAX_ENDPOINTS = 64 };
enum { MEP_AUTO = -1, MEP_NAME_BYTES = 256, MEP_MAX_SETTINGS = 96, MEP_MAX_ALIASES = 8 };

/* In the order of their choices in the table. */
enum mep_runtime { MEP_RUNTIME_GENERIC, MEP_RUNTIME_OPENMP };
enum mep_fabrics {
    MEP_FABRICS_AUTO,
    MEP_FABRICS_SHM_OFI,
    MEP_FABRICS_SHM,
    MEP_FABRICS_OFI,
    MEP_FABRICS_SHM_UCX,
    MEP_FABRICS_UCX
};
enum mep_lmt { MEP_LMT_AUTO, MEP_LMT_DIRECT, MEP_LMT_SHM, MEP_LMT_OFF };
enum mep_switch { MEP_SWITCH_AUTO, MEP_SWITCH_OFF, MEP_SWITCH_ON };
enum mep_cuda_ipc { MEP_IPC_OFF, MEP_IPC_ON, MEP_IPC_KEEP };
enum mep_wait_mode { MEP_WAIT_AUTO, MEP_WAIT_SPIN, MEP_WAIT_SLEEP };
enum mep_stats { MEP_STATS_OFF, MEP_STATS_IPM, MEP_STATS_JSON, MEP_STATS_HTML, MEP_STATS_ALL };

struct mep_settings {
    /* Threads */
    int64_t endpoints;
    int64_t thread_split;
    int64_t thread_runtime;
    const char *thread_id_key;
    int64_t wait;
    int64_t progress;

    /* Placement */
    const char *perhost;
    const char *pin_domain;
    const char *pin_processor_list;

    /* Transports */
    int64_t fabrics;
    const char *provider;
    int64_t eager_threshold;
    int64_t shm_eager_threshold;
    int64_t unreceived_limit;
    int64_t shm_lmt;
    int64_t ofi_rma;
    const char *nic;
    int64_t connect_timeout;
    int64_t link_timeout;

    /* Collectives */
    const char *adjust[MEP_COLLECTIVES];
    const char *tuning_file;

    /* GPUs */
    int64_t cuda;
    int64_t cuda_ipc;
    int64_t gdrcopy;
    int64_t gdr_copy_send_thresh;
    int64_t gdr_copy_recv_thresh;
    int64_t gpudirect;
    int64_t gpudirect_send_thresh;
    int64_t gpudirect_recv_thresh;

    /* Reports */
    int64_t report;
    const char *trace;
    int64_t timeout_s;
    int64_t stats;
    const char *stats_file;

    const char *origins[MEP_MAX_SETTINGS]; /* by row: see mep_setting_origin */
};

enum mep_setting_type {
    MEP_TYPE_CHOICE, /* int64_t: which of `choices`, see mep_parse_choice */
    MEP_TYPE_COUNT,  /* int64_t: from `least` to `most`, or MEP_AUTO for the word in `choices` */
    MEP_TYPE_BYTES,  /* int64_t: a size, or MEP_AUTO for the word in `choices` */
    MEP_TYPE_TEXT,   /* const char *: without the spaces around it; NULL if unset and no default */
};

struct mep_setting {
    const char *name;
    const char *aliases[MEP_MAX_ALIASES]; /* the first that is set wins, after `name` */
    /* Optional. Returns what `alias` set to `text` means as a value of this setting: `text`, a
     * literal, or a result of mep_setting_text. NULL means that the alias counts as unset or, if
     * `problem` says what it allows ("use 0 or 1"), that its value is wrong. */
    const char *(*translate)(const char *alias, const char *text, struct mep_problem *problem);
    enum mep_setting_type type;
    const char *choices;
    int64_t least, most; /* a `most` of 0 stands for INT32_MAX */
    /* For text, optional. Returns 0, or else may set `problem` to what is wrong with the text. */
    int (*check)(const char *text, struct mep_problem *problem);
    const char *allowed; /* for text, in words that follow "use": "a list such as 0,2,4-7" */
    const char *initial; /* text, so that it passes through the user's parser */
    bool agreed;         /* all ranks must have the same value */
    bool early;          /* it takes effect before the program runs, so MPI_T cannot change it */
    const char *help;
    size_t field;
};

extern struct mep_settings mep_settings;
/* Ends with a row that has no name. */
extern const struct mep_setting mep_setting_table[];

/* Fills `settings` from the environment. Returns 0, or -EINVAL with the first wrong value
 * described in `problem` and the default in its place. One thread at a time may call it. */
int mep_settings_read(struct mep_settings *settings, struct mep_problem *problem);

/* Has later reads take `text` for the setting with this name or alias, whatever the environment
 * says. Empty text ends that. Returns 0, or -EINVAL and changes nothing. */
int mep_setting_override(const char *name, const char *text, struct mep_problem *problem);

/* Drops the overrides, and frees the texts to which all settings that were read point. */
void mep_settings_forget(void);

/* The row that has this name or alias, or NULL. */
const struct mep_setting *mep_setting_find(const char *name);

/* The variable from which the setting called `name` has its value, or NULL for the default. */
const char *mep_setting_origin(const struct mep_settings *settings, const char *name);

/* A setting's value in the user's terms; "" for unset text. The result may point into `buffer`. */
const char *mep_setting_value(const struct mep_settings *settings,
                              const struct mep_setting *setting, char buffer[MEP_NAME_BYTES]);

/* What a setting accepts, in words. */
void mep_setting_allowed(const struct mep_setting *setting, char *text, size_t room);

/* For `translate`: formats a text that lasts as long as the process. */
const char *mep_setting_text(const char *format, ...) MEP_PRINTF(1, 2);

#endif
