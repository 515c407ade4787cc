/* The input is a hostfile. Its first two lines are also what a batch system says of its hosts. */
#include "input.h"
#include "pm/cli/text.h"
#include "pm/hosts/batch.h"
#include <string.h>

static struct mep_problem problem;

/* The names go into commands of ssh, and into a hostfile for Hydra. */
static bool is_plain(const char *name)
{
    return *name && *name != '-' && !strpbrk(name, " \t\r\n:#;$`'\"\\|&<>()*?=");
}

static void check_hosts(int error, const struct mep_hosts *hosts)
{
    CHECK(error ? problem.text[0] != '\0' : hosts->count > 0);
    for (size_t h = 0; !error && h < hosts->count; h++) {
        const struct mep_host *host = &hosts->at[h];
        CHECK(is_plain(host->name) && (!host->user || is_plain(host->user)));
        CHECK(!host->binding || !strpbrk(host->binding, " \t\r\n#"));
        CHECK(host->slots > 0 && host->slots <= MEP_MAX_RANKS);
        CHECK(!host->max_slots || host->max_slots >= host->slots);
        CHECK(mep_hosts_find(hosts, host->name) == host);
    }
    problem.text[0] = '\0';
}

static void read_as_variable(const char *system, const char *name, const struct mep_words *lines)
{
    struct mep_words environment = {0};
    struct mep_hosts hosts = {0};
    mep_words_set(&environment, name, lines->at[0]);
    if (lines->count > 1)
        mep_words_set(&environment, "SLURM_TASKS_PER_NODE", lines->at[1]);
    if (mep_batch_system(&environment, system))
        check_hosts(mep_batch_hosts(system, &environment, &hosts, &problem), &hosts);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct mep_words lines = {0};
    struct mep_hosts hosts = {0};
    int error = mep_text_lines("hosts", (const char *)data, size, &lines, &problem);
    if (!asks_for_much(mep_words_join(&lines, "\n"))) {
        check_hosts(error ? error : mep_hostfile_parse(&hosts, "hosts", &lines, &problem), &hosts);
        if (lines.count) {
            read_as_variable("slurm", "SLURM_NODELIST", &lines);
            read_as_variable("lsf", "LSB_MCPU_HOSTS", &lines);
            read_as_variable("lsf", "LSB_HOSTS", &lines);
        }
    }
    mep_keep_release();
    return 0;
}
