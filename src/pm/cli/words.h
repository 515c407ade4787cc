/* The launcher's memory, and lists of words. mpirun lives for a moment and then becomes Hydra, so
 * nothing is freed by itself. For one thread. */
#ifndef MEP_WORDS_H
#define MEP_WORDS_H

#include "util/message.h"
#include <stdbool.h>
#include <stddef.h>

/* Zeroed memory that lasts until mep_keep_release. */
void *mep_keep(size_t bytes) __attribute__((returns_nonnull));
char *mep_keep_text(const char *format, ...) MEP_PRINTF(1, 2) __attribute__((returns_nonnull));
char *mep_keep_prefix(const char *text, size_t length) __attribute__((returns_nonnull));
/* Returns `array`, or a larger copy, with room for one more than its `count` items and a zeroed one
 * after that. An array starts as NULL, and grows only here. */
void *mep_keep_growing(void *array, size_t count, size_t item_bytes);
void mep_keep_release(void);

/* Unless it is empty, NULL follows the last word. */
struct mep_words {
    const char **at;
    size_t count;
};

void mep_words_add(struct mep_words *words, const char *word);
void mep_words_add_all(struct mep_words *words, const struct mep_words *more);
/* The words of `text`, between its spaces. */
void mep_words_add_split(struct mep_words *words, const char *text);
const char *mep_words_join(const struct mep_words *words, const char *joint);
/* The pieces between any of the `separators`, without empty ones. */
struct mep_words mep_words_split(const char *text, const char *separators);
/* Whether `text` fits one of the globs in `patterns`, whatever its letter case. */
bool mep_words_match(const char *patterns, const char *text);

/* These take the words as NAME=VALUE. */
const char *mep_words_get(const struct mep_words *words, const char *name);
void mep_words_set(struct mep_words *words, const char *name, const char *value);
void mep_words_set_all(struct mep_words *words, const struct mep_words *more);
void mep_words_unset(struct mep_words *words, const char *name);

#endif
