/* Every kind of one-sided operation, with datatypes for each way in which a target learns them. */
#ifndef ACCESS_H
#define ACCESS_H

#include "../../support/check.h"

enum kind { PUT, GET, ACCUMULATE, GET_ACCUMULATE, SWAP, KINDS };
/* The description of the last takes more than a packet. */
enum shape { WORD, STRIDED, SCATTERED, SHAPES };
enum { SCATTERED_WORDS = 6000, MAX_WORDS = 3 * SCATTERED_WORDS };

struct words {
    MPI_Datatype type;
    int count;
    MPI_Aint bytes; /* from the first to after the last */
};

static inline struct words words_of(enum shape shape)
{
    static int lengths[SCATTERED_WORDS], places[SCATTERED_WORDS];
    struct words words = {MPI_INT, shape == WORD ? 1 : shape == STRIDED ? 3 : SCATTERED_WORDS, 0};
    for (int i = 0; i < SCATTERED_WORDS; i++) {
        lengths[i] = 1;
        places[i] = 3 * i + i % 2;
    }
    if (shape == STRIDED)
        MPI_Type_vector(words.count, 1, 2, MPI_INT, &words.type);
    if (shape == SCATTERED)
        MPI_Type_indexed(words.count, lengths, places, MPI_INT, &words.type);
    if (shape != WORD)
        MPI_Type_commit(&words.type);
    MPI_Aint lower;
    MPI_Type_get_true_extent(words.type, &lower, &words.bytes);
    return words;
}

/* Returns the class of the error. The window has a unit of one byte, and is under lock_all. */
static inline int access_words(enum kind kind, struct words words, int target, MPI_Aint place,
                               MPI_Win window)
{
    static int ours[SCATTERED_WORDS], theirs[SCATTERED_WORDS];
    int n = words.count, error, expected;
    memset(ours, 1, sizeof ours);
    memset(&expected, BLANK, sizeof expected);
    if (kind == PUT)
        error = MPI_Put(ours, n, MPI_INT, target, place, 1, words.type, window);
    else if (kind == GET)
        error = MPI_Get(theirs, n, MPI_INT, target, place, 1, words.type, window);
    else if (kind == ACCUMULATE)
        error = MPI_Accumulate(ours, n, MPI_INT, target, place, 1, words.type, MPI_SUM, window);
    else if (kind == GET_ACCUMULATE)
        error = MPI_Get_accumulate(ours, n, MPI_INT, theirs, SCATTERED_WORDS, MPI_INT, target,
                                   place, 1, words.type, MPI_SUM, window);
    else
        error = MPI_Compare_and_swap(ours, &expected, theirs, MPI_INT, target,
                                     place + words.bytes - (MPI_Aint)sizeof(int), window);
    return class_of(error ? error : MPI_Win_flush(target, window));
}

#endif
