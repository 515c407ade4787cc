#include "util/notice.h"

#include "util/message.h"

static const char *const texts[MEP_NOTICES] = {
    [MEP_NOTICE_CMA] =
        "cannot reach another rank's memory by CMA, so large messages are copied "
        "twice; CMA needs one PID and user namespace, process_vm_readv allowed, dumpable "
        "processes and kernel.yama.ptrace_scope below 2, and MEP_SHM_LMT=shm does "
        "without it",
    [MEP_NOTICE_SHARED_MEMORY] = "cannot get more shared memory, so some collectives, windows or "
                                 "messages take a slower path; check the node's free memory, "
                                 "ulimit -v and ulimit -f",
    [MEP_NOTICE_DESCRIPTORS] = "is short of descriptors, so threads share endpoints; raise "
                               "ulimit -n",
    [MEP_NOTICE_ADDRESS_SPACE] = "is short of address space, so threads share endpoints; raise "
                                 "ulimit -v",
    [MEP_NOTICE_FILE_SIZE] = "may not make its shared memory long enough, so threads share "
                             "endpoints; raise ulimit -f",
    [MEP_NOTICE_NO_THREAD] = "cannot start a thread, so transfers move only within calls to MPI; "
                             "raise ulimit -u or ulimit -v, or set MEP_PROGRESS=off",
    [MEP_NOTICE_PORT_REFUSED] = "was refused another of the network's endpoints, so threads share "
                                "those that it has; each needs one of the NIC's contexts, and room "
                                "under ulimit -l",
    [MEP_NOTICE_LOCKED_MEMORY] = "cannot register memory with the network, so some transfers take "
                                 "a slower path; raise ulimit -l",
    [MEP_NOTICE_LOCKED_PORTS] = "is short of locked memory, so it opens fewer of the network's "
                                "endpoints; raise ulimit -l",
};

static uint32_t own_rank;
static _Atomic uint32_t held, *told_by_node;

void mep_notice_setup(uint32_t rank, _Atomic uint32_t *told)
{
    own_rank = rank;
    told_by_node = told;
}

void mep_notice(enum mep_notice notice)
{
    uint32_t bit = 1U << notice;
    if (atomic_load_explicit(&held, memory_order_relaxed) & bit)
        return;
    atomic_fetch_or_explicit(&held, bit, memory_order_relaxed);
    if (told_by_node)
        mep_notices_tell(bit, own_rank);
}

uint32_t mep_notices_held(void)
{
    return atomic_load_explicit(&held, memory_order_relaxed);
}

void mep_notices_tell(uint32_t notices, uint32_t rank)
{
    notices &= ~atomic_fetch_or_explicit(told_by_node, notices, memory_order_relaxed);
    for (unsigned notice = 0; notice < MEP_NOTICES; notice++) {
        if (notices >> notice & 1)
            mep_say("warning: rank %u %s", rank, texts[notice]);
    }
}

void mep_notice_waive(enum mep_notice notice)
{
    atomic_fetch_or_explicit(told_by_node, 1U << notice, memory_order_relaxed);
}
