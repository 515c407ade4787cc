/* The part of PMIx's standard ABI that MEP uses, so that building needs no header of PMIx's. It has
 * not changed since libpmix.so.2 began, and a test compares it with pmix.h. */
#ifndef MEP_PMIX_ABI_H
#define MEP_PMIX_ABI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MEP_PMIX_BOOL = 1,
    MEP_PMIX_STRING = 3,
    MEP_PMIX_UINT32 = 14,
    MEP_PMIX_GLOBAL = 3,
    MEP_PMIX_OPERATION_SUCCEEDED = -157,
};

#define MEP_PMIX_RANK_WILDCARD (UINT32_MAX - 1)

struct mep_pmix_proc {
    char nspace[256];
    uint32_t rank;
};

struct mep_pmix_value {
    uint16_t type;
    union {
        bool flag;
        char *string;
        uint32_t uint32;
        void *room[3];
    } data;
};

struct mep_pmix_info {
    char key[512];
    uint32_t flags;
    struct mep_pmix_value value;
};

struct mep_pmix_calls {
    int (*Init)(struct mep_pmix_proc *self, struct mep_pmix_info infos[], size_t count);
    int (*Finalize)(const struct mep_pmix_info infos[], size_t count);
    int (*Abort)(int status, const char *message, struct mep_pmix_proc procs[], size_t count);
    int (*Put)(uint8_t scope, const char *key, struct mep_pmix_value *value);
    int (*Commit)(void);
    int (*Fence_nb)(const struct mep_pmix_proc procs[], size_t proc_count,
                    const struct mep_pmix_info infos[], size_t count,
                    void (*done)(int status, void *context), void *context);
    int (*Get)(const struct mep_pmix_proc *proc, const char *key,
               const struct mep_pmix_info infos[], size_t count, struct mep_pmix_value **value);
    const char *(*Error_string)(int status);
};

#endif
