/* engine/wait.c: threads wait on one endpoint, for an answer that comes only once another endpoint
 * has received a message and has sent what it had queued. That endpoint's user leaves MPI at any
 * moment. There is no background thread, and no doorbell rings for another endpoint, so it is for
 * time limits and for help to end every wait.
 *
 * The lock is taken for granted: see handover.pml. Its waiters do not park either: mep_back_off()
 * returns by itself. */

#define WAITERS 2

/* mep_endpoint_peek() */
#define NONE 0
#define UNKNOWN 1
#define WAITING 2
#define PEEK (has_task || (arrived && !by_network) -> WAITING : (by_network -> UNKNOWN : NONE))

/* The other endpoint. */
bool locked, has_task;
bool by_network; /* its peer is on another node */
bool arrived, received, backlog, has_room, sent;
byte visits, seen_visits;
byte neglect; /* since seen_ns: 0, 1 from NEGLECT_NS, or 2 from LONG_NEGLECT_NS */
byte claimant = 255;

bool answered, started;

/* flush() */
inline flush() {
    if
    :: backlog && has_room -> d_step { backlog = false; sent = true }
    :: backlog && !has_room ->
#ifdef BREAK_POSTING_AGAIN
       skip
#else
       has_task = true
#endif
    :: !backlog
    fi
}

/* mep_endpoint_poll(). The message is an RTS, to which a reply must be sent. */
inline poll() {
#ifndef BREAK_DEQUEUING_FIRST
    has_task = false;
#endif
    if
    :: d_step { arrived; arrived = false; received = true; backlog = true }
    :: !arrived
    fi;
    flush();
#ifdef BREAK_DEQUEUING_FIRST
    has_task = false;
#endif
    locked = false
}

active proctype peer() {
    atomic {
        if
        :: by_network = true
        :: true
        fi;
        /* mep_lock_is_mine() may hold for a waiter, from an earlier call. */
        if
        :: claimant = _pid + 2
        :: true
        fi;
        started = true
    };
    arrived = true;
    has_room = true;
    sent;
    answered = true
}

/* poll_set(), for a while. */
active proctype user() {
    started;
    do
    :: d_step { visits < 2 && !locked; locked = true; claimant = _pid; visits++ }; poll()
    :: break
    od
}

/* mep_wait_round(), help_if_due() and mep_help_endpoints() */
active [WAITERS] proctype waiter() {
    byte seen, least;
    started;
accept_waiting:
    if
    :: answered -> goto done
    :: else
    fi;

    /* help() and neglected_ns() */
    if
    :: claimant == _pid -> least = UNKNOWN
    :: claimant != _pid && !neglect -> goto rest
    :: claimant != _pid && neglect ->
       d_step { seen = visits; least = (neglect < 2 -> WAITING : UNKNOWN) };
       if
       :: seen != seen_visits -> seen_visits = seen; neglect = 0; goto rest
       :: else
       fi
    fi;
#ifdef BREAK_POLLING_THE_UNKNOWN
    least = WAITING;
#endif
    if
    :: PEEK >= least ->
       if
       :: d_step { !locked; locked = true; seen = 0; least = 0 }; poll()
       :: locked
       fi
    :: else
    fi;

    /* rest(): time passes. */
rest:
#ifdef BREAK_TIMED_SLEEP
    answered;
#endif
    atomic { neglect = (neglect < 2 -> neglect + 1 : 2); seen = 0; least = 0 };
    goto accept_waiting;
done:
    skip
}
