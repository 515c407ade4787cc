#include "pm/cli/words.h"

#include "util/system.h"
#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct allocation {
    struct allocation *next;
    max_align_t data[];
} * blocks;

void *mep_keep(size_t bytes)
{
    struct allocation *block = mep_alloc(sizeof *block + bytes);
    block->next = blocks;
    blocks = block;
    return memset(block->data, 0, bytes);
}

char *mep_keep_text(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t room = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = mep_keep(room);
    va_start(arguments, format);
    vsnprintf(text, room, format, arguments);
    va_end(arguments);
    return text;
}

char *mep_keep_prefix(const char *text, size_t length)
{
    return memcpy(mep_keep(length + 1), text, length);
}

void *mep_keep_growing(void *array, size_t count, size_t item_bytes)
{
    if (count & (count - 1))
        return array;
    void *larger = mep_keep((2 * count + 2) * item_bytes);
    return count ? memcpy(larger, array, count * item_bytes) : larger;
}

void mep_keep_release(void)
{
    while (blocks) {
        struct allocation *next = blocks->next;
        free(blocks);
        blocks = next;
    }
}

void mep_words_add(struct mep_words *words, const char *word)
{
    words->at = mep_keep_growing(words->at, words->count, sizeof *words->at);
    words->at[words->count++] = word;
}

void mep_words_add_all(struct mep_words *words, const struct mep_words *more)
{
    for (size_t i = 0; i < more->count; i++)
        mep_words_add(words, more->at[i]);
}

void mep_words_add_split(struct mep_words *words, const char *text)
{
    struct mep_words more = mep_words_split(text, " ");
    mep_words_add_all(words, &more);
}

const char *mep_words_join(const struct mep_words *words, const char *joint)
{
    size_t room = 1;
    for (size_t i = 0; i < words->count; i++)
        room += strlen(joint) + strlen(words->at[i]);
    char *text = mep_keep(room), *end = text;
    for (size_t i = 0; i < words->count; i++)
        end = stpcpy(stpcpy(end, i ? joint : ""), words->at[i]);
    return text;
}

struct mep_words mep_words_split(const char *text, const char *separators)
{
    struct mep_words words = {0};
    while (*(text += strspn(text, separators))) {
        size_t length = strcspn(text, separators);
        mep_words_add(&words, mep_keep_prefix(text, length));
        text += length;
    }
    return words;
}

bool mep_words_match(const char *patterns, const char *text)
{
    struct mep_words words = mep_words_split(patterns, " ");
    for (size_t i = 0; i < words.count; i++) {
        if (!fnmatch(words.at[i], text, FNM_CASEFOLD))
            return true;
    }
    return false;
}

static const char **find(const struct mep_words *words, const char *name, size_t length)
{
    for (size_t i = 0; i < words->count; i++) {
        if (!strncmp(words->at[i], name, length) && words->at[i][length] == '=')
            return &words->at[i];
    }
    return NULL;
}

const char *mep_words_get(const struct mep_words *words, const char *name)
{
    const char **word = find(words, name, strlen(name));
    return word ? *word + strlen(name) + 1 : NULL;
}

static void assign(struct mep_words *words, const char *assignment)
{
    const char **word = find(words, assignment, strcspn(assignment, "="));
    if (word)
        *word = assignment;
    else
        mep_words_add(words, assignment);
}

void mep_words_set(struct mep_words *words, const char *name, const char *value)
{
    assign(words, mep_keep_text("%s=%s", name, value));
}

void mep_words_set_all(struct mep_words *words, const struct mep_words *more)
{
    for (size_t i = 0; i < more->count; i++)
        assign(words, more->at[i]);
}

void mep_words_unset(struct mep_words *words, const char *name)
{
    const char **word = find(words, name, strlen(name));
    if (word)
        memmove(word, word + 1, (words->at + words->count-- - word) * sizeof *word);
}
