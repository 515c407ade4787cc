/* What the limits of ulimit leave to this process. Any thread may call these. */
#ifndef MEP_RESOURCES_H
#define MEP_RESOURCES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The soft limit on one of getrlimit's resources, or UINT64_MAX if there is none. */
uint64_t mep_resource_limit(int resource);

/* How many more descriptors would leave the program a third of its hard limit. */
uint64_t mep_descriptors_left(void);
/* Whether `count` more would. The soft limit is then raised to suit. */
bool mep_descriptors_spare(size_t count);
/* Whether no descriptor can be had now, not even by raising the soft limit. */
bool mep_descriptors_are_exhausted(void);

/* The bytes that can still be mapped, or UINT64_MAX. */
uint64_t mep_address_space_left(void);

/* How much memory may be pinned, or UINT64_MAX. The soft limit is raised to the hard one. */
uint64_t mep_locked_memory_limit(void);

/* Whether the kernel may refuse a page of a sparse file when it is first touched, by SIGBUS. */
bool mep_memory_is_strict(void);

/* Libraries seldom say why they fail. If a resource has all but run out, this appends to the text
 * which one it is and what to do. */
void mep_resources_explain(char *text, size_t room);

#endif
