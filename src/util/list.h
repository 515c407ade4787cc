/* A circular, doubly linked list whose nodes live inside their owners. */
#ifndef MEP_LIST_H
#define MEP_LIST_H

#include <stdbool.h>

struct mep_list {
    struct mep_list *next, *prev;
};

static inline void mep_list_init(struct mep_list *list)
{
    list->next = list->prev = list;
}

static inline bool mep_list_empty(const struct mep_list *list)
{
    return list->next == list;
}

static inline void mep_list_append(struct mep_list *list, struct mep_list *node)
{
    struct mep_list *last = list->prev;
    node->next = list;
    node->prev = last;
    last->next = node;
    list->prev = node;
}

static inline void mep_list_remove(struct mep_list *node)
{
    struct mep_list *next = node->next, *prev = node->prev;
    prev->next = next;
    next->prev = prev;
}

#endif
