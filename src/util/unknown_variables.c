#include "util/unknown_variables.h"

#include "util/parse.h"
#include "util/settings.h"
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { LISTED_BYTES = 300 };

static const char *const foreign_prefixes[] = {
    "I_MPI_",
    "MV2_",
    "MVP_",
    "OMPI_MCA_",
    "MPIR_CVAR_CH4_OFI_",
    "MPIR_CVAR_CH4_UCX_",
    "MPIR_CVAR_CH4_SHM_",
    NULL,
};

static const char *const harmless_prefixes[] = {
    /* Module files set these, not the user, and they never were about how a job runs. */
    "I_MPI_ROOT", "I_MPI_CC", "I_MPI_CXX", "I_MPI_FC", "I_MPI_F77", "I_MPI_F90",
    /* Slurm sets these in every job. */
    "I_MPI_HYDRA_BOOTSTRAP", "OMPI_MCA_plm_slurm_args", "OMPI_MCA_orte_precondition_transports",
    /* mpirun sets these for wrapper scripts. */
    "MV2_COMM_WORLD_", "MVP_COMM_WORLD_", NULL};

static bool starts_with_any(const char *name, const char *const prefixes[])
{
    while (*prefixes && strncmp(name, *prefixes, strlen(*prefixes)) != 0)
        prefixes++;
    return *prefixes != NULL;
}

/* Copies the name from an entry of the environment. Returns its kind, or 0 if there is nothing to
 * warn of. */
static unsigned classify(const char *entry, char name[MEP_NAME_BYTES])
{
    size_t length = strcspn(entry, "=");
    snprintf(name, MEP_NAME_BYTES, "%.*s", (int)length, entry);
    if (!entry[length + strspn(entry + length, "= \t\r\n")])
        return 0;
    if (!strncasecmp(name, "MEP_", 4))
        return mep_setting_find(name) ? 0 : MEP_UNKNOWN_MISSPELT;
    bool foreign =
        starts_with_any(name, foreign_prefixes) && !starts_with_any(name, harmless_prefixes);
    return foreign && !mep_setting_find(name) ? MEP_UNKNOWN_FOREIGN : 0;
}

/* People also put MEP_ before the rest of Intel's name, so those count as spellings too. */
static size_t distance(const char *name, const struct mep_setting *setting)
{
    size_t least = mep_parse_distance(name, setting->name);
    for (int i = 0; i < MEP_MAX_ALIASES && setting->aliases[i]; i++) {
        if (strncmp(setting->aliases[i], "I_MPI_", 6) != 0)
            continue;
        size_t other = mep_parse_distance(name + 4, setting->aliases[i] + 6);
        least = other < least ? other : least;
    }
    return least;
}

static const char *nearest_to(const char *name)
{
    const struct mep_setting *nearest = mep_setting_table;
    for (const struct mep_setting *setting = nearest + 1; setting->name; setting++) {
        if (distance(name, setting) < distance(name, nearest))
            nearest = setting;
    }
    return nearest->name;
}

unsigned mep_unknown_variables_find(void)
{
    char name[MEP_NAME_BYTES];
    unsigned kinds = 0;
    for (char **entry = environ; entry && *entry; entry++)
        kinds |= classify(*entry, name);
    return kinds;
}

void mep_unknown_variables_warn(unsigned kinds)
{
    char name[MEP_NAME_BYTES], list[LISTED_BYTES] = "";
    unsigned unlisted = 0;
    for (char **entry = environ; kinds && entry && *entry; entry++) {
        unsigned kind = classify(*entry, name) & kinds;
        size_t used = strlen(list);
        if (kind == MEP_UNKNOWN_MISSPELT)
            mep_say("%s is not a setting and has no effect; the nearest is %s", name,
                    nearest_to(name));
        else if (kind && used + strlen(name) + 1 < sizeof list)
            snprintf(list + used, sizeof list - used, " %s", name);
        else if (kind)
            unlisted++;
    }
    if (unlisted)
        mep_say("variables of other MPI libraries that have no effect here:%s and %u more", list,
                unlisted);
    else if (list[0])
        mep_say("variables of other MPI libraries that have no effect here:%s", list);
}
