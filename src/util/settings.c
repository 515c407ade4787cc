#include "util/settings.h"

#include "util/parse.h"
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FIELD(name) offsetof(struct mep_settings, name)

struct mep_settings mep_settings;

const struct mep_setting mep_setting_table[] = {
    {.name = "MEP_ENDPOINTS",
     .aliases = {"I_MPI_THREAD_MAX", "MPIR_CVAR_CH4_NUM_VCIS"},
     .type = MEP_TYPE_ENDPOINTS,
     .initial = "auto",
     .help = "The most endpoints that a process opens.",
     .field = FIELD(endpoints)},
    {.name = "MEP_THREAD_SPLIT",
     .aliases = {"I_MPI_THREAD_SPLIT"},
     .type = MEP_TYPE_CHOICE,
     .choices = "0|off|no|false|disable,1|on|yes|true|enable",
     .initial = "0",
     .help = "Promises that each communicator is used by one thread at a time.",
     .field = FIELD(thread_split)},
    {.name = "MEP_THREAD_RUNTIME",
     .aliases = {"I_MPI_THREAD_RUNTIME"},
     .type = MEP_TYPE_CHOICE,
     .choices = "generic,openmp",
     .initial = "generic",
     .help = "Whether to ask the OpenMP runtime for the team's size and for thread numbers.",
     .field = FIELD(thread_runtime)},
    {.name = "MEP_THREAD_ID_KEY",
     .aliases = {"I_MPI_THREAD_ID_KEY"},
     .type = MEP_TYPE_NAME,
     .initial = "thread_id",
     .help = "The info key that chooses a communicator's endpoint.",
     .field = FIELD(thread_id_key)},
    {.name = "MEP_FABRICS",
     .aliases = {"I_MPI_FABRICS"},
     .type = MEP_TYPE_CHOICE,
     .choices = "shm:ofi,shm,ofi|ofi:ofi",
     .initial = "shm:ofi",
     .help = "The transports within and between nodes. With ofi, each rank is a node of its own.",
     .field = FIELD(fabrics)},
    {.name = "MEP_EAGER_THRESHOLD",
     .aliases = {"I_MPI_EAGER_THRESHOLD", "MV2_IBA_EAGER_THRESHOLD"},
     .type = MEP_TYPE_BYTES,
     .initial = "auto",
     .help = "The largest message that is sent before its receive is posted.",
     .field = FIELD(eager_threshold)},
    {.name = "MEP_SHM_EAGER_THRESHOLD",
     .aliases = {"I_MPI_INTRANODE_EAGER_THRESHOLD", "MV2_SMP_EAGERSIZE"},
     .type = MEP_TYPE_BYTES,
     .initial = "auto",
     .help = "The same within a node. With auto, it follows MEP_EAGER_THRESHOLD if that is set.",
     .field = FIELD(shm_eager_threshold)},
    {.name = "MEP_SHM_LMT",
     .aliases = {"I_MPI_SHM_LMT"},
     .type = MEP_TYPE_CHOICE,
     .choices = "auto,direct|cma,shm,off|0|no|false|disable",
     .initial = "auto",
     .help = "How large messages move within a node: the faster way, by CMA, by a pipelined copy, "
             "or all eagerly.",
     .field = FIELD(shm_lmt)},
    {.name = "MEP_OFI_RMA",
     .type = MEP_TYPE_CHOICE,
     .choices = "auto,0|off|no|false|disable,1|on|yes|true|enable",
     .initial = "auto",
     .help = "Whether to use the provider's RMA, if it has any. With auto, windows do, and large "
             "messages only if it is done in hardware.",
     .field = FIELD(ofi_rma)},
    {.name = "MEP_WAIT",
     .aliases = {"I_MPI_WAIT_MODE"},
     .type = MEP_TYPE_CHOICE,
     .choices = "auto,spin|0|off|no|false|disable,sleep|1|on|yes|true|enable",
     .initial = "auto",
     .help = "What an idle wait does: spin, yield and then sleep; only spin; or sleep early.",
     .field = FIELD(wait)},
    {0},
};

/* The first spelling of each choice: "a, b or c". */
static void list_choices(const char *choices, char *text, size_t room)
{
    text[0] = '\0';
    while (choices) {
        const char *next = strchr(choices, ',');
        size_t used = strlen(text);
        snprintf(text + used, room - used, "%s%.*s", !used ? "" : (next ? ", " : " or "),
                 (int)strcspn(choices, ",|"), choices);
        choices = next ? next + 1 : NULL;
    }
}

void mep_setting_allowed(const struct mep_setting *setting, char *text, size_t room)
{
    switch (setting->type) {
    case MEP_TYPE_CHOICE:
        list_choices(setting->choices, text, room);
        break;
    case MEP_TYPE_ENDPOINTS:
        snprintf(text, room, "auto or a number from 1 to %d", MEP_MAX_ENDPOINTS);
        break;
    case MEP_TYPE_BYTES:
        snprintf(text, room, "auto or a size such as 4096, 64K or 1MiB");
        break;
    case MEP_TYPE_NAME:
        snprintf(text, room, "a name of up to %d characters", MEP_NAME_BYTES - 1);
        break;
    }
}

static bool parse(const struct mep_setting *setting, const char *text, bool aliased,
                  struct mep_settings *settings)
{
    void *field = (char *)settings + setting->field;
    int64_t *value = field;
    if (setting->type == MEP_TYPE_NAME)
        return mep_parse_trim(text, field, MEP_NAME_BYTES);
    if (setting->type == MEP_TYPE_CHOICE) {
        *value = mep_parse_choice(text, setting->choices);
        return *value >= 0;
    }
    if (mep_parse_choice(text, "auto") == 0) {
        *value = MEP_AUTO;
        return true;
    }
    if (setting->type == MEP_TYPE_BYTES) {
        *value = mep_parse_bytes(text);
        return *value >= 0;
    }
    *value = mep_parse_count(text);
    /* Intel MPI has no such limit, and a script written for it must still run. */
    if (aliased && *value > MEP_MAX_ENDPOINTS)
        *value = MEP_MAX_ENDPOINTS;
    return *value >= 1 && *value <= MEP_MAX_ENDPOINTS;
}

/* Job scripts unset a variable by making it empty. */
static bool is_set(const char *name)
{
    const char *text = name ? getenv(name) : NULL;
    return text && text[strspn(text, " \t\r\n")];
}

static const char *name_in_use(const struct mep_setting *setting)
{
    if (is_set(setting->name))
        return setting->name;
    for (int i = 0; i < MEP_MAX_ALIASES; i++) {
        if (is_set(setting->aliases[i]))
            return setting->aliases[i];
    }
    return NULL;
}

int mep_settings_read(struct mep_settings *settings, struct mep_problem *problem)
{
    int error = 0;
    for (const struct mep_setting *setting = mep_setting_table; setting->name; setting++) {
        const char *name = name_in_use(setting);
        const char *text = name ? getenv(name) : NULL;
        if (text && parse(setting, text, name != setting->name, settings))
            continue;
        parse(setting, setting->initial, false, settings);
        if (text && !error) {
            char allowed[MEP_NAME_BYTES];
            mep_setting_allowed(setting, allowed, sizeof allowed);
            error = mep_problem_set(problem, -EINVAL, "%s=%.100s is not valid: use %s", name, text,
                                    allowed);
        }
    }
    if (settings->shm_eager_threshold == MEP_AUTO)
        settings->shm_eager_threshold = settings->eager_threshold;
    return error;
}

void mep_settings_warn_unknown(void)
{
    for (char **entry = environ; entry && *entry; entry++) {
        char name[MEP_NAME_BYTES];
        if (strncmp(*entry, "MEP_", 4) != 0)
            continue;
        snprintf(name, sizeof name, "%.*s", (int)strcspn(*entry, "="), *entry);
        const struct mep_setting *setting = mep_setting_table;
        const char *nearest = setting->name;
        while ((++setting)->name) {
            if (mep_parse_distance(name, setting->name) < mep_parse_distance(name, nearest))
                nearest = setting->name;
        }
        if (strcmp(name, nearest) != 0)
            mep_say("%s is not a setting and has no effect; the nearest is %s", name, nearest);
    }
}
