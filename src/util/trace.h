/* MEP_TRACE: a log of what MEP finds and decides, on standard error. Any thread may write to it.
 *
 *     MEP_TRACE(MEP_TRACE_NIC, "%s is left out: its link is down", name);
 *
 * A call costs one branch when its subject is off, and its arguments are not evaluated. Even so,
 * none belongs on the path of a short message. */
#ifndef MEP_TRACE_H
#define MEP_TRACE_H

#include "util/message.h"
#include "util/system.h"

/* In the order of MEP_TRACE_SUBJECTS. */
enum mep_trace_subject {
    MEP_TRACE_PROVIDER, /* libraries and providers found, chosen and left out, and their limits */
    MEP_TRACE_NIC,      /* NICs found, chosen and left out */
    MEP_TRACE_PORT,     /* ports opened, refused and shared */
    MEP_TRACE_PEER,     /* the transport to each peer */
    MEP_TRACE_CMA,      /* whether a neighbour's memory can be reached */
    MEP_TRACE_WIREUP,   /* addresses learnt, and connections made */
    MEP_TRACE_PROTOCOL, /* how each long message moves */
    MEP_TRACE_MEMORY,   /* registrations, and the placement of buffers */
    MEP_TRACE_RETRY,    /* what the network refused, and is tried again */
    MEP_TRACE_SUBJECT_COUNT
};

#define MEP_TRACE_SUBJECTS "provider,nic,port,peer,cma,wireup,protocol,memory,retry"

/* A bit for each subject that is on. Only mep_trace_start writes it. */
extern unsigned mep_trace_subjects;

/* For a line whose text takes work to prepare. */
static inline bool mep_tracing(enum mep_trace_subject subject)
{
    return MEP_UNLIKELY(mep_trace_subjects >> subject & 1);
}

#define MEP_TRACE(subject, ...)                                                                    \
    (mep_tracing(subject) ? mep_trace_write(subject, __VA_ARGS__) : (void)0)

/* Leaves errno as it is. */
void mep_trace_write(enum mep_trace_subject subject, const char *format, ...) MEP_PRINTF(2, 3)
    __attribute__((cold));

/* Turns on what the setting names, before MEP starts any thread. A tool has the rank -1. */
void mep_trace_start(int rank);

/* For the table of settings. */
int mep_trace_check(const char *text, struct mep_problem *problem);

#endif
