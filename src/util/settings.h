/* The user's settings. They are read once at start and do not change after that. */
#ifndef MEP_SETTINGS_H
#define MEP_SETTINGS_H

#include "util/message.h"
#include <stddef.h>
#include <stdint.h>

/* A request's handle has six bits for its endpoint. */
enum { MEP_MAX_ENDPOINTS = 64 };
enum { MEP_AUTO = -1, MEP_NAME_BYTES = 256, MEP_MAX_ALIASES = 2 };

/* In the order of their choices in the table. */
enum mep_runtime { MEP_RUNTIME_GENERIC, MEP_RUNTIME_OPENMP };
enum mep_fabrics { MEP_FABRICS_SHM_OFI, MEP_FABRICS_SHM, MEP_FABRICS_OFI };
enum mep_lmt { MEP_LMT_AUTO, MEP_LMT_DIRECT, MEP_LMT_SHM, MEP_LMT_OFF };
enum mep_ofi_rma { MEP_RMA_AUTO, MEP_RMA_OFF, MEP_RMA_ON };
enum mep_wait_mode { MEP_WAIT_AUTO, MEP_WAIT_SPIN, MEP_WAIT_SLEEP };

struct mep_settings {
    int64_t endpoints;
    int64_t thread_split;
    int64_t thread_runtime;
    int64_t fabrics;
    int64_t eager_threshold;
    int64_t shm_eager_threshold;
    int64_t shm_lmt;
    int64_t ofi_rma;
    int64_t wait;
    char thread_id_key[MEP_NAME_BYTES];
};

enum mep_setting_type { MEP_TYPE_CHOICE, MEP_TYPE_ENDPOINTS, MEP_TYPE_BYTES, MEP_TYPE_NAME };

struct mep_setting {
    const char *name;
    const char *aliases[MEP_MAX_ALIASES]; /* the first that is set wins, after `name` */
    enum mep_setting_type type;
    const char *choices; /* see mep_parse_choice */
    const char *initial; /* text, so that it passes through the user's parser */
    const char *help;
    size_t field;
};

extern struct mep_settings mep_settings;
/* Ends with a row that has no name. */
extern const struct mep_setting mep_setting_table[];

/* Fills `settings` from the environment. Returns 0, or -EINVAL with the first wrong value
 * described in `problem` and the default in its place. */
int mep_settings_read(struct mep_settings *settings, struct mep_problem *problem);

/* What a setting accepts, in words. */
void mep_setting_allowed(const struct mep_setting *setting, char *text, size_t room);

/* Warns once about each MEP_ variable that is no setting. */
void mep_settings_warn_unknown(void);

#endif
