#include "pm/pinning/identity.h"

#include "pm/cli/words.h"
#include "util/parse.h"
#include <stdlib.h>

int mep_identity_number(const char *variable)
{
    const char *text = getenv(variable);
    return text ? (int)mep_parse_count(text) : -1;
}

int mep_identity_rank(void)
{
    return mep_identity_number(getenv("PMI_ID") ? "PMI_ID" : "PMI_RANK");
}

/* A value that is not known must not be left as an outer job's. */
static void publish(const char *library, const char *name, int value)
{
    const char *variable = mep_keep_text("%s_%s", library, name);
    if (value < 0)
        unsetenv(variable);
    else
        setenv(variable, mep_keep_text("%d", value), 1);
}

void mep_identity_publish(int size)
{
    static const char *const libraries[] = {"OMPI_COMM_WORLD", "MV2_COMM_WORLD", "MVP_COMM_WORLD"};
    int local_rank = mep_identity_number("MPI_LOCALRANKID");
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++) {
        publish(libraries[i], "RANK", mep_identity_rank());
        publish(libraries[i], "SIZE", size);
        publish(libraries[i], "LOCAL_RANK", local_rank);
        publish(libraries[i], "LOCAL_SIZE", mep_identity_number("MPI_LOCALNRANKS"));
    }
    publish("OMPI_COMM_WORLD", "NODE_RANK", local_rank);
    /* It would be the proxy's, and so the same for all ranks of a host. */
    if (getenv("SLURM_LOCALID"))
        publish("SLURM", "LOCALID", local_rank);
}
