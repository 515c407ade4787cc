/* engine/batch.c: the thread that sends what others have held back, and that parks once they stop.
 * No wake-up is lost: with no further call of the program, every batch leaves and the thread parks.
 * It also ends whenever it is told to.
 *
 * Its words are sequentially consistent, as the steps here are. An endpoint's lock is taken for
 * granted: see handover.pml. */

#define ENDPOINTS 2 /* each with a thread that uses it */
#define BATCHES (2 - _pid)

mtype = {ABSENT, TICKING, PARKED, STOPPING};
mtype state = ABSENT;
bool wanted, created, ended, mutex;
byte alarm_bell, users = ENDPOINTS;

bool locked[ENDPOINTS];
bool holding[ENDPOINTS]; /* holding_since_ns is not 0 */
bool fresh[ENDPOINTS];   /* and less than STALE_NS ago */
bool unsent[ENDPOINTS];  /* the transport does hold something */
byte refusals = 1;       /* of the network, that are yet to come */

inline lock(word) {
    d_step { !word; word = true }
}

/* mep_batch_release() */
inline release(e) {
    if
    :: d_step { refusals && unsent[e]; refusals-- }
#ifdef BREAK_REMEMBERING_A_REFUSAL
       ; holding[e] = false
#endif
    :: unsent[e] = false; d_step { holding[e] = false; fresh[e] = false }
    fi
}

inline ring_if_parked() {
    if
    :: d_step { state == PARKED; state = TICKING }; alarm_bell++
    :: state != PARKED
    fi
}

active [ENDPOINTS] proctype user() {
    byte batches;
    do
    :: batches < BATCHES ->
       lock(locked[_pid]);
       /* mep_batch_begin(), with start() */
       if
       :: state == ABSENT ->
          lock(mutex);
          if
          :: state == ABSENT -> created = true; state = TICKING
          :: else
          fi;
          mutex = false
       :: else
       fi;
#ifdef BREAK_TELLING_BEFORE_LOOKING
       ring_if_parked();
#endif
       if
       :: !holding[_pid] -> d_step { holding[_pid] = true; fresh[_pid] = true }
       :: else
       fi;
       wanted = true;
#if !defined(BREAK_TELLING_BEFORE_LOOKING) && !defined(BREAK_WAKING)
       ring_if_parked();
#endif
       d_step { unsent[_pid] = true; locked[_pid] = false; batches++ }
    /* mep_batch_release_own() or mep_endpoint_poll() */
    :: holding[_pid] -> lock(locked[_pid]); release(_pid); locked[_pid] = false
    :: d_step { users--; batches = 0 }; break
    od
}

/* sweep() */
inline sweep() {
    found = false;
    for (e : 0 .. ENDPOINTS - 1) {
        if
        :: holding[e] && !fresh[e] ->
           d_step { !locked[e]; locked[e] = true; found = true };
           release(e);
           locked[e] = false
        :: d_step { holding[e] && fresh[e]; found = true }
        :: !holding[e]
        fi
    }
}

/* tick(), with one tick for IDLE_TICKS. */
active proctype ticker() {
    byte e;
    bool found;
end_absent:
    created;
accept_ticking:
    if
    :: state == STOPPING -> goto stopped
    :: else
    fi;
    d_step { fresh[0] = false; fresh[1] = false };
    sweep();
    if
    :: d_step { wanted; wanted = false }; goto accept_ticking
    :: !wanted
    fi;

    /* park() */
    if
    :: d_step { state == TICKING; state = PARKED }
    :: state != TICKING -> goto accept_ticking
    fi;
#ifndef BREAK_LAST_LOOK
    sweep();
    if
    :: d_step { found && state == PARKED; state = TICKING }; goto accept_ticking
    :: !found || state != PARKED
    fi;
#endif
end_parked:
    d_step { alarm_bell; alarm_bell--; found = false };
    goto accept_ticking;
stopped:
    ended = true
}

active proctype program() {
    users == 0;
    if
    /* It computes, until nothing else can happen. */
    :: true -> timeout; assert(!unsent[0] && !unsent[1])
    :: true
    fi;
    /* mep_batch_stop() */
    if
    :: state != ABSENT ->
       state = STOPPING;
#ifndef BREAK_WAKING_TO_STOP
       alarm_bell++;
#endif
       ended
    :: else
    fi
}
