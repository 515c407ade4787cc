/* Every reduction, in every form, gives what sending all terms and reducing them in rank order
 * gives, and touches nothing else. See differential.h for the seed.
 * ranks: 5
 * configurations: shm ofi mixed
 */
#include "shapes.h"

enum call { REDUCE, ALLREDUCE, REDUCE_SCATTER, REDUCE_SCATTER_BLOCK, SCAN, EXSCAN, CALLS };
enum operation { SUM, MAXLOC, USER_SUM, USER_COMPOSITION, OPERATIONS };

static const char *const call_names[CALLS] = {
    "reduce", "allreduce", "reduce_scatter", "reduce_scatter_block", "scan", "exscan"};

static enum call call;
static enum operation operation;
static MPI_Op op;
static struct shape shape;
static struct buffer out, in;
static struct block terms, result;
static int first_of_result; /* among the elements of the whole reduced vector */
static int counts[MAX_RANKS];
static MPI_Count counts_c[MAX_RANKS];
static bool sends, receives, in_place;

/* A word is the map x -> a * x + b on 16 bits, which composes associatively but not in any order.
 */
static unsigned combine_words(unsigned left, unsigned right)
{
    if (operation != USER_COMPOSITION)
        return left + right;
    unsigned a = left >> 16 | 1;
    return (a * (right >> 16 | 1)) << 16 | ((a * right + left) & 0xffff);
}

static void user_function_c(void *left, void *right, MPI_Count *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count * shape.words; i++) {
        ptrdiff_t place = place_of(&shape, i);
        unsigned *word = (unsigned *)right + place;
        *word = combine_words(((unsigned *)left)[place], *word);
    }
}

static void user_function(void *left, void *right, int *count, MPI_Datatype *type)
{
    user_function_c(left, right, &(MPI_Count){*count}, type);
}

/* Reduces packed words: left = left op right. */
static void combine(unsigned *left, const unsigned *right, int words)
{
    for (int i = 0; i < words && operation != MAXLOC; i++)
        left[i] = combine_words(left[i], right[i]);
    /* Random values of 62 bits have no ties. */
    for (int i = 0; i < words && operation == MAXLOC; i += shape.words) {
        long a, b;
        memcpy(&a, &left[i], sizeof a);
        memcpy(&b, &right[i], sizeof b);
        if (b > a)
            memcpy(&left[i], &right[i], shape.words * sizeof *left);
    }
}

static void draw_operation(void)
{
    operation = shared_below(OPERATIONS);
    if (operation == SUM) {
        op = MPI_SUM;
        shape = plain_shape();
    } else if (operation == MAXLOC) {
        op = MPI_MAXLOC;
        shape = (struct shape){.type = MPI_LONG_INT, .words = 3, .extent = 4, .offsets = {0, 1, 2}};
    } else {
        int words = shared_below(MAX_WORDS + 1), layout = shared_below(LAYOUTS);
        shape = words ? make_shape(words, layout) : empty_shape(layout);
        if (own_below(2))
            MPI_Op_create(user_function, operation == USER_SUM, &op);
        else
            MPI_Op_create_c(user_function_c, operation == USER_SUM, &op);
    }
}

/* Cuts the vector into this group's parts. On an intercommunicator both groups have one total. */
static void draw_parts(void)
{
    uint64_t key = mix(next_random(&shared_stream), group.side);
    if (call == REDUCE_SCATTER_BLOCK)
        terms.count = (terms.count + 1) / 2 * group.size * (group.inter ? group.peers : 1);
    else
        terms.count *= 3;
    for (int i = 0, left = terms.count; i < group.size; i++) {
        if (call == REDUCE_SCATTER_BLOCK)
            counts[i] = terms.count / group.size;
        else if (i == group.size - 1)
            counts[i] = left;
        else
            counts[i] = next_random(&key) % 4 ? next_random(&key) % (left + 1) : 0;
        counts_c[i] = counts[i];
        left -= counts[i];
        first_of_result += i < group.rank ? counts[i] : 0;
    }
    result.count = counts[group.rank];
}

static void draw_buffers(void)
{
    terms = (struct block){.shape = shape, .count = length_for(next_random(&shared_stream))};
    result = terms;
    first_of_result = 0;
    if (call == REDUCE_SCATTER || call == REDUCE_SCATTER_BLOCK)
        draw_parts();
    sends = call != REDUCE || test.root >= 0;
    receives = call == REDUCE ? is_root() : call != EXSCAN || group.rank > 0;
    in_place = test.in_place && (call != REDUCE || is_root());
    out = make_buffer(0, terms.count * shape.extent);
    in = make_buffer(0, (in_place ? terms : result).count * shape.extent);
}

static bool counts_at(int from, int to)
{
    switch (call) {
    case REDUCE:
        return to == test.root || test.root == MPI_ROOT;
    case SCAN:
        return from <= to;
    case EXSCAN:
        return from < to;
    default:
        return true;
    }
}

static void expect_reduction(void)
{
    int words = words_in(&terms);
    unsigned *total = blank(words * sizeof *total), *term = blank(words * sizeof *term);
    for (int from = 0; from < group.peers && counts_at(from, group.rank); from++) {
        MPI_Recv(from ? term : total, words, MPI_UNSIGNED, from, 0, group.comm, MPI_STATUS_IGNORE);
        if (from > 0)
            combine(total, term, words);
    }
    expect_block(&in, &result, total + first_of_result * shape.words);
    free(total);
    free(term);
}

static void prepare(void)
{
    MPI_Request requests[MAX_RANKS];
    int started = 0;
    scramble(&out);
    scramble(&in);
    unsigned *mine = read_block(in_place ? &in : &out, &terms);
    for (int to = 0; sends && to < group.peers; to++)
        if (counts_at(group.rank, to))
            MPI_Isend(mine, words_in(&terms), MPI_UNSIGNED, to, 0, group.comm,
                      &requests[started++]);
    if (receives)
        expect_reduction();
    MPI_Waitall(started, requests, MPI_STATUSES_IGNORE);
    free(mine);
}

#define BUFFERS                                                                                    \
    in_place ? MPI_IN_PLACE : (sends ? out.origin : NULL), receives || in_place ? in.origin : NULL
#define ROOTED(c) BUFFERS, result.count, shape.type, op, test.root, group.comm
#define ONE_COUNT(c) BUFFERS, result.count, shape.type, op, group.comm
#define MANY_COUNTS(c) BUFFERS, counts##c, shape.type, op, group.comm

static int call_collective(void)
{
    switch (call) {
    case REDUCE:
        return call_in_form(Reduce, Ireduce, ROOTED);
    case ALLREDUCE:
        return call_in_form(Allreduce, Iallreduce, ONE_COUNT);
    case REDUCE_SCATTER:
        return call_in_form(Reduce_scatter, Ireduce_scatter, MANY_COUNTS);
    case REDUCE_SCATTER_BLOCK:
        return call_in_form(Reduce_scatter_block, Ireduce_scatter_block, ONE_COUNT);
    case SCAN:
        return call_in_form(Scan, Iscan, ONE_COUNT);
    default:
        return call_in_form(Exscan, Iexscan, ONE_COUNT);
    }
}

/* A request must outlive the handles of its type and operation. */
static void call_and_free_handles(void)
{
    expect(call_collective(), MPI_SUCCESS);
    free_type(shape);
    if (operation == USER_SUM || operation == USER_COMPOSITION)
        MPI_Op_free(&op);
}

static void verify(void)
{
    /* MPI does not say what is left of in-place terms beyond the result, nor of a pair's padding.
     */
    struct block rest = {shape, terms.count - result.count, result.count * shape.extent};
    struct block padding = {{.words = 1, .extent = 4, .offsets = {3}}, terms.count, 0};
    if (!in_place) {
        rest.count = 0;
        padding.count = result.count;
    }
    const struct block *open[] = {&rest, &padding};
    for (int i = 0; i < (operation == MAXLOC ? 2 : 1); i++) {
        unsigned *words = read_block(&in, open[i]);
        expect_block(&in, open[i], words);
        free(words);
    }
    verify_buffer(&out);
    verify_buffer(&in);
}

static void one_case(void)
{
    char name[64];
    call = shared_below(group.inter ? SCAN : CALLS);
    draw_operation();
    draw_buffers();
    snprintf(name, sizeof name, "%s of %d with operation %d", call_names[call], terms.count,
             operation);
    name_case(name);
    run_case(prepare, call_and_free_handles, verify);
    free_buffer(&out);
    free_buffer(&in);
}

int main(void)
{
    return run_differential(one_case);
}
