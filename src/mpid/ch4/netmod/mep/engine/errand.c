#include "engine/errand.h"

static _Thread_local bool is_on_errand;

static int attempt(struct mep_task *task)
{
    struct mep_errand *errand = MEP_CONTAINER(task, struct mep_errand, task);
    struct mep_endpoint *from = errand->from, *to = errand->to;
    /* Not mep_endpoint_try: a visit is no claim to own the endpoint. */
    if (to != from && !mep_lock_enter_owned(&to->lock) && !mep_lock_try(&to->lock)) {
        mep_task_post(from, task);
        return 0;
    }
    is_on_errand = true;
    errand->run(errand);
    is_on_errand = false;
    mep_endpoint_wake_waiters(to);
    if (to != from)
        mep_endpoint_leave(to);
    return 1;
}

void mep_errand_post(struct mep_errand *errand, struct mep_endpoint *from, struct mep_endpoint *to,
                     void (*run)(struct mep_errand *errand))
{
    *errand = (struct mep_errand){{.run = attempt}, from, to, run};
    mep_task_post(from, &errand->task);
    mep_endpoint_wake_waiters(from);
}

void mep_errand_try(struct mep_errand *errand)
{
    /* The other lock may then be one that this thread holds. */
    if (is_on_errand)
        return;
    mep_task_cancel(errand->from, &errand->task);
    attempt(&errand->task);
}
