/* Many ranks in one process. State that is not behind their jobs would mix them up, or race. */
#include "cma-mock.h"
#include "engine/background.h"
#include "engine/wait.h"
#include "harness.h"
#include "job.h"
#include <stdlib.h>

enum { THREADED_RANKS = 16, DRIVEN_RANKS = 256 };

/* One packet, several, a rendezvous, and one that both sides copy. */
static const size_t lengths[] = {0, 8, 20000, JOB_EAGER_BYTES + 1, 150001};
enum { KINDS = COUNT_OF(lengths) };

struct shift {
    struct transfer *sends[KINDS], *receives[KINDS];
};

static int rank_before(uint32_t distance)
{
    return (int)((this_job()->rank + this_job()->size - distance) % this_job()->size);
}

static bool is_synchronous(uint32_t distance, int kind)
{
    return (distance + kind) % 3 == 0;
}

static void start_shift(struct shift *shift, uint32_t distance)
{
    uint32_t to = (this_job()->rank + distance) % this_job()->size;
    for (int kind = 0; kind < KINDS; kind++) {
        bool synchronous = is_synchronous(distance, kind);
        shift->sends[kind] =
            (synchronous ? start_synchronous_send : start_send)(to, kind, lengths[kind]);
        shift->receives[kind] = start_receive(rank_before(distance), kind, lengths[kind]);
    }
}

static bool is_over(const struct shift *shift)
{
    for (int kind = 0; kind < KINDS; kind++) {
        if (!shift->sends[kind]->completions || !shift->receives[kind]->completions)
            return false;
    }
    return true;
}

static void finish_shift(struct shift *shift, uint32_t distance)
{
    for (int kind = 0; kind < KINDS; kind++) {
        finish_receive(shift->receives[kind], rank_before(distance), kind, lengths[kind]);
        finish_send(shift->sends[kind]);
    }
}

static void talk_to_all(uint32_t rank)
{
    if (rank % 2)
        CHECK_EQ(mep_background_start(this_job()), 0);
    for (uint32_t distance = 0; distance < THREADED_RANKS; distance++) {
        struct shift shift;
        start_shift(&shift, distance);
        finish_shift(&shift, distance);
    }
}

static void threads_are_ranks(void)
{
    job_run_in_threads(THREADED_RANKS, MEP_LMT_SHM, JOB_EAGER_BYTES, talk_to_all);
    job_run_in_threads(THREADED_RANKS, MEP_LMT_AUTO, JOB_EAGER_BYTES, talk_to_all);
}

static void ranks_of_one_process_copy_directly(void)
{
    require_cma();
    job_run_in_threads(THREADED_RANKS, MEP_LMT_DIRECT, JOB_EAGER_BYTES, talk_to_all);
    /* The RTS of a short synchronous send takes its data along. */
    size_t each = (THREADED_RANKS - 1) * (lengths[3] + lengths[4]);
    CHECK_EQ(cma_reads.bytes + cma_writes.bytes, THREADED_RANKS * each);
}

static void one_thread_drives_hundreds(void)
{
    static struct shift shifts[DRIVEN_RANKS];
    struct mep_job *jobs = job_start_all(DRIVEN_RANKS, MEP_LMT_AUTO, JOB_EAGER_BYTES);
    struct random random = random_stream(1);
    for (int round = 0; round < 2; round++) {
        uint32_t distance = 1 + random_below(&random, DRIVEN_RANKS - 1);
        for (unsigned rank = 0; rank < DRIVEN_RANKS; rank++) {
            job_become(&jobs[rank]);
            start_shift(&shifts[rank], distance);
        }
        for (unsigned rank = 0; rank < DRIVEN_RANKS; rank++) {
            while (!is_over(&shifts[rank]))
                mep_wait_test(&jobs[random_below(&random, DRIVEN_RANKS)], mep_endpoint_bit(0));
            job_become(&jobs[rank]);
            finish_shift(&shifts[rank], distance);
        }
    }
    for (unsigned rank = 0; rank < DRIVEN_RANKS; rank++)
        mep_job_stop(&jobs[rank]);
    free(jobs);
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {CASE(threads_are_ranks),
                                      CASE(ranks_of_one_process_copy_directly),
                                      CASE(one_thread_drives_hundreds)};
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
