/* Datatypes made of unsigned words, and buffers of them, for the differential tests. A shape knows
 * where its words lie, so that the reference needs no derived datatype. */
#ifndef SHAPES_H
#define SHAPES_H

#include "differential.h"

enum { MAX_WORDS = 6, MARGIN_WORDS = 64 };
enum layout {
    DENSE,
    STRIDED,
    REVERSED,
    BELOW_ORIGIN,
    PADDED,
    BACKWARD,
    INTERLEAVED,
    WITH_HOLLOW,
    LAYOUTS
};

struct shape {
    MPI_Datatype type;
    bool derived;
    int words, extent, offsets[MAX_WORDS]; /* all in words */
};

/* Consecutive elements that start so many words from a buffer's origin. */
struct block {
    struct shape shape;
    int count, start;
};

struct buffer {
    unsigned *memory, *origin, *expected;
    size_t words;
};

static inline struct shape plain_shape(void)
{
    return (struct shape){.type = MPI_UNSIGNED, .words = 1, .extent = 1};
}

static inline MPI_Datatype resized(MPI_Datatype old, int lower_bound, int extent)
{
    MPI_Datatype type;
    MPI_Type_create_resized(old, lower_bound * (MPI_Aint)sizeof(unsigned),
                            extent * (MPI_Aint)sizeof(unsigned), &type);
    MPI_Type_free(&old);
    return type;
}

static inline struct shape empty_shape(int variant)
{
    struct shape shape = {.derived = true};
    MPI_Type_contiguous(0, MPI_UNSIGNED, &shape.type);
    if (variant % 2) {
        shape.extent = 3;
        shape.type = resized(shape.type, 0, shape.extent);
    }
    MPI_Type_commit(&shape.type);
    return shape;
}

static inline MPI_Datatype with_hollow_member(int words)
{
    struct shape hollow = empty_shape(0);
    MPI_Datatype type, members[] = {MPI_UNSIGNED, hollow.type, MPI_UNSIGNED};
    int lengths[] = {1, 2, words - 1};
    MPI_Aint places[] = {0, sizeof(unsigned), sizeof(unsigned)};
    MPI_Type_create_struct(LENGTH(members), lengths, places, members, &type);
    MPI_Type_free(&hollow.type);
    return type;
}

static inline struct shape make_shape(int words, enum layout layout)
{
    struct shape shape = {.derived = true, .words = words, .extent = words};
    for (int i = 0; i < words; i++)
        shape.offsets[i] = i;
    switch (layout) {
    case STRIDED:
        for (int i = 0; i < words; i++)
            shape.offsets[i] = 2 * i;
        shape.extent = 2 * words - 1;
        MPI_Type_vector(words, 1, 2, MPI_UNSIGNED, &shape.type);
        break;
    case REVERSED:
    case BELOW_ORIGIN:
        for (int i = 0; i < words; i++)
            shape.offsets[i] = layout == REVERSED ? words + 2 - i : i - 9;
        MPI_Type_create_indexed_block(words, 1, shape.offsets, MPI_UNSIGNED, &shape.type);
        break;
    case PADDED:
    case BACKWARD:
        shape.extent = layout == PADDED ? words + 2 : -words - words % 2;
        MPI_Type_contiguous(words, MPI_UNSIGNED, &shape.type);
        shape.type = resized(shape.type, -1, shape.extent);
        break;
    case INTERLEAVED: /* the last word lies among those of the next element */
        shape.offsets[words - 1] += words;
        MPI_Type_create_indexed_block(words, 1, shape.offsets, MPI_UNSIGNED, &shape.type);
        shape.type = resized(shape.type, 0, shape.extent);
        break;
    case WITH_HOLLOW:
        shape.type = with_hollow_member(words);
        break;
    default:
        if (words == 1)
            return plain_shape();
        MPI_Type_contiguous(words, MPI_UNSIGNED, &shape.type);
    }
    MPI_Type_commit(&shape.type);
    return shape;
}

static inline void free_type(struct shape shape)
{
    if (shape.derived)
        MPI_Type_free(&shape.type);
}

static inline int words_in(const struct block *block)
{
    return block->count * block->shape.words;
}

static inline ptrdiff_t place_of(const struct shape *shape, int word)
{
    return (ptrdiff_t)(word / shape->words) * shape->extent + shape->offsets[word % shape->words];
}

/* Returns the block's words side by side. The caller frees them. */
static inline unsigned *read_block(const struct buffer *buffer, const struct block *block)
{
    unsigned *words = blank(words_in(block) * sizeof *words);
    for (int i = 0; i < words_in(block); i++)
        words[i] = buffer->origin[block->start + place_of(&block->shape, i)];
    return words;
}

static inline void expect_block(struct buffer *buffer, const struct block *block,
                                const unsigned *words)
{
    unsigned *origin = buffer->expected + (buffer->origin - buffer->memory);
    for (int i = 0; i < words_in(block); i++)
        origin[block->start + place_of(&block->shape, i)] = words[i];
}

/* A buffer for the words between first and end, counted from its origin. */
static inline struct buffer make_buffer(int first, int end)
{
    struct buffer buffer = {.words = abs(end - first) + 2 * MARGIN_WORDS};
    buffer.memory = blank(buffer.words * sizeof(unsigned));
    buffer.expected = blank(buffer.words * sizeof(unsigned));
    buffer.origin = buffer.memory + MARGIN_WORDS - (first < end ? first : end);
    return buffer;
}

/* Fills the buffer, gaps too, and expects it to stay so. */
static inline void scramble(struct buffer *buffer)
{
    for (size_t i = 0; i < buffer->words; i++)
        buffer->expected[i] = buffer->memory[i] = next_random(&own_stream);
}

static inline void verify_buffer(const struct buffer *buffer)
{
    expect_received(buffer->memory, buffer->expected, buffer->words * sizeof(unsigned));
}

static inline void free_buffer(struct buffer *buffer)
{
    free(buffer->memory);
    free(buffer->expected);
}

#endif
