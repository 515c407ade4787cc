/* engine/background.c: a user polls, posts tasks and leaves MPI at any moment, and a peer sends
 * packets that need an answer. With no further call of the program all of that gets done, and the
 * thread then sleeps with no time limit. It also ends when it is told to.
 *
 * A task and a packet go through their writers' store buffers, which a tick outlasts. The lock is
 * taken for granted: see handover.pml. */

#define CALLS 3
#define PACKETS 2

bool locked, armed, summons, running = true;
bool task, packet;
bool task_buffered, packet_buffered;
bool ticking = true; /* the pace is not ASLEEP */
bool asleep, ended;
byte rings, visits, writers = 2;

/* mep_doorbell_wake_background() */
inline wake() {
    rings++;
    asleep = false
}

/* mep_task_post() and mep_background_summon() */
inline post() {
    task_buffered = true;
    if
    :: summons -> d_step { task_buffered = false; task = true }
    :: else ->
       /* mep_background_summon_anew() */
       d_step { task_buffered = false; task = true; summons = true };
#ifndef BREAK_SUMMONING
       if
       :: !ticking -> wake()
       :: else
       fi
#endif
    fi
}

active proctype user() {
    byte calls;
    do
    :: d_step { calls < CALLS && !locked; locked = true; calls++ };
       if
       :: post()
       :: d_step { visits++; task = false; packet = false }
       :: visits++ /* a poll may stop short */
       fi;
       locked = false
    :: break
    od;
    writers--
}

/* commit() */
active proctype peer() {
    byte sent;
    do
    :: d_step { sent < PACKETS; sent++; packet_buffered = true };
       if
       :: !armed -> d_step { packet_buffered = false; packet = true }
       :: d_step { packet_buffered = false; packet = true };
          if
          :: d_step { armed; armed = false }; wake()
          :: !armed
          fi
       fi
    :: break
    od;
    writers--
}

/* arm() */
inline arm() {
#ifndef BREAK_RECHECK_AFTER_ARMING
    d_step { recheck = recheck || !armed; armed = true };
#else
    armed = true;
#endif
    was_armed = true
}

/* run() */
active proctype thread() {
    bool again, recheck, was_armed, called;
    byte ticket, seen;
    do
    :: ticket = rings;
       if
       :: !running -> break
       :: else
       fi;
       /* look_after() */
       d_step { called = summons; summons = false };
#ifndef BREAK_RECHECK_AFTER_SUMMONS
       recheck = recheck || called;
#endif
       if
       :: !called && was_armed && armed && !task && !packet
       :: else ->
          if
          :: seen != visits ->
             /* leave_to_user(), which may linger or not */
             seen = visits;
             if
             :: !task ->
                arm();
#ifndef BREAK_PEEKING
                if
                :: packet -> d_step { armed = false; was_armed = false; again = true }
                :: else
                fi
#endif
             :: d_step { armed = false; was_armed = false; again = true }
             fi
          :: else ->
             /* serve() */
             if
             :: d_step { !locked && (task || packet); locked = true };
                d_step { task = false; packet = false };
                d_step { locked = false; again = true }
             :: locked && (task || packet) ->
                d_step { armed = false; was_armed = false; again = true }
             :: !task && !packet -> arm(); again = again || packet || task
             fi
          fi
       fi;

       /* rest() */
#ifdef BREAK_KEEPING_THE_RECHECK
       d_step { again = again || recheck; recheck = false };
#endif
       d_step { again = again || recheck; ticking = again };
#ifdef BREAK_LOOKING_AFTER_PACE
       called = false;
#else
       called = summons && !again;
#endif
       d_step { asleep = !called && rings == ticket; ticket = 0; called = false };
       if
       :: !asleep
       :: d_step { again && !task_buffered && !packet_buffered; asleep = false; recheck = false }
       fi;
       d_step { ticking = true; again = false }
    od;
    ended = true
}

/* mep_background_stop(), once nothing else can happen */
active proctype finalizer() {
    timeout;
    assert(!writers && !task && !packet);
    running = false;
    wake();
    ended
}
