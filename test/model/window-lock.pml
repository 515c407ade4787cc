/* rma/lock.c: two origins under MPI_Win_lock_all reach two targets in opposite orders, while an
 * exclusive claim is made on each and a shared one on the first. An exclusive holder is alone, and
 * all get through. */

#define SEATS 2
#define ALONE 255
/* The low half counts exclusive claims, and the high half shared ones. */
#define EXCLUSIVE 1
#define SHARED 16

byte tickets[SEATS], releases[SEATS], holders[SEATS];
byte writers[SEATS], readers[SEATS];

/* mep_claim_make() */
inline make(seat, step) {
    d_step { ticket = tickets[seat]; tickets[seat] = ticket + step }
}

inline read(seat) {
    readers[seat]++;
    assert(!writers[seat])
}

/* try_without_ticket(). Its patience may end at any time. */
inline take_for_all(seat) {
#ifdef BREAK_PASSING
    tickets[seat] % SHARED == releases[seat] % SHARED;
#endif
    d_step { holders[seat] != ALONE; holders[seat]++ };
    read(seat)
}

active [SEATS] proctype all_locker() {
    take_for_all(_pid);
    take_for_all(1 - _pid);
    /* mep_claim_release() */
    readers[0]--; holders[0]--;
    readers[1]--; holders[1]--
}

active [SEATS] proctype writer() {
    byte ticket, seat = _pid - SEATS;
    make(seat, EXCLUSIVE);
    /* mep_claim_try() */
#ifndef BREAK_TURNS
    releases[seat] == ticket;
#endif
#ifndef BREAK_HOLDERS
    d_step { !holders[seat]; holders[seat] = ALONE };
#endif
    writers[seat]++;
    assert(writers[seat] == 1 && !readers[seat]);
    writers[seat]--;
    holders[seat] = 0;
    releases[seat] = releases[seat] + EXCLUSIVE
}

active proctype reader() {
    byte ticket;
    make(0, SHARED);
    releases[0] % SHARED == ticket % SHARED;
    read(0);
    readers[0]--;
    releases[0] = releases[0] + SHARED
}
