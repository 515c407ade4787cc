/* The hosts that a job may use, and the ways in which users list them. No I/O. */
#ifndef MEP_HOSTS_H
#define MEP_HOSTS_H

#include "pm/cli/words.h"
#include <stdint.h>

/* Of hosts and users. A shell takes none of them for more than a letter. */
#define MEP_NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-@"

enum { MEP_MAX_HOSTS = 1 << 20, MEP_MAX_RANKS = 1 << 24 };

struct mep_host {
    const char *name;
    const char *user, *binding; /* for Hydra, or NULL */
    int slots;
    int max_slots; /* 0 for no limit */
};

/* Each name once, whatever its letter case. Starts zeroed. */
struct mep_hosts {
    struct mep_host *at;
    size_t count;
    bool counted;    /* the user has said how many ranks go where */
    size_t expanded; /* how many more names than patterns there were */
    uint32_t *index; /* open hashing: a position in `at`, plus one */
    size_t index_size;
};

/* These return a host that stays where it is until the next is added. */
struct mep_host *mep_hosts_find(const struct mep_hosts *hosts, const char *name);
/* The slots of a name that is there already add up. */
struct mep_host *mep_hosts_add(struct mep_hosts *hosts, const struct mep_host *host);

/* The functions below return 0 or -EINVAL. */

/* `what` is for the message. */
int mep_ranks_parse(const char *what, const char *text, int *ranks, struct mep_problem *problem);

/* Adds the names in a pattern such as "login,node[01-04,07]" to `names`. */
int mep_names_expand(const char *pattern, struct mep_words *names, struct mep_problem *problem);

/* "a,b:2,node[1-4]:8" */
int mep_hosts_parse_list(struct mep_hosts *hosts, const char *list, struct mep_problem *problem);

/* `name` is the file's, for the message. */
int mep_hostfile_parse(struct mep_hosts *hosts, const char *name, const struct mep_words *lines,
                       struct mep_problem *problem);

#endif
