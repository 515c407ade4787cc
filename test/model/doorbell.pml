/* engine/doorbell.c: two threads wait on one endpoint, each for a packet of its own. Either may read
 * the other's. No wake-up is lost.
 *
 * A sender's packet goes through its store buffer, so its look at the armed word may overtake it.
 * A sleep has a time limit here only if such a packet was on its way, which shows that nothing else
 * depends on the limit. The lock is taken for granted: see handover.pml. */

#define WAITERS 2
#define ME (_pid % WAITERS)

bool armed, locked;
byte rings;
bool asleep[WAITERS];
bool buffered[WAITERS], arrived[WAITERS], received[WAITERS];

/* mep_doorbell_ring() and mep_doorbell_wake() */
inline ring() {
    if
    :: armed ->
       d_step { was = armed; armed = false };
       if
       :: was ->
#ifndef BREAK_COUNTING_RINGS
          rings++;
#endif
          d_step { asleep[0] = false; asleep[1] = false; was = false }
       :: else
       fi
    :: else
    fi
}

/* mep_endpoint_poll(). A long copy lies between reading a packet and completing its receive. */
inline poll() {
    if
    :: d_step { !locked; locked = true };
       d_step { taken = arrived[0] + 2 * arrived[1]; arrived[0] = false; arrived[1] = false };
       if
       :: taken ->
          d_step {
              received[0] = received[0] || taken & 1;
              received[1] = received[1] || taken & 2;
              taken = 0
          };
#ifndef BREAK_RINGING_AFTER_POLL
          ring()
#endif
       :: else
       fi;
       locked = false
    :: locked
    fi
}

/* send_eager() */
active [WAITERS] proctype sender() {
    bool was;
    buffered[ME] = true;
    if
    :: d_step { buffered[ME] = false; arrived[ME] = true }; ring()
    /* The locked instruction in a wake-up empties the buffer, so only an unarmed word is overtaken. */
    :: !armed; d_step { buffered[ME] = false; arrived[ME] = true }
    fi
}

/* mep_wait_round() */
active [WAITERS] proctype waiter() {
    bool was, limited, news;
    byte ticket, taken;
    do
    :: received[ME] -> break
    :: else ->
       /* arm() */
#ifdef BREAK_TICKET_FIRST
       armed = true;
       ticket = rings;
#else
       ticket = rings;
       armed = true;
#endif
#ifndef BREAK_CHECKING_AFTER_ARMING
       if
       :: received[ME] -> break
       :: else
       fi;
#endif
       poll();
       /* sleep_until_rung() */
       d_step { news = arrived[0] || arrived[1]; limited = buffered[0] || buffered[1] };
#ifdef BREAK_PEEKING
       news = false;
#endif
#ifdef BREAK_TIME_LIMIT
       limited = false;
#endif
       /* A poll that found something has rung, and so spoilt the ticket. */
       d_step { asleep[ME] = !news && rings == ticket; ticket = 0; news = false };
       if
       :: !asleep[ME]
       :: limited && !buffered[0] && !buffered[1] -> asleep[ME] = false
       fi;
       limited = false
    od
}
