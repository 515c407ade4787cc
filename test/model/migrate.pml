/* p2p/migrate.c and engine/errand.c: one rendezvous and its receive, while their queues move from
 * endpoint to endpoint. Either side may cancel, and a matched probe may take the message. The two
 * end together or not at all, each at most once, a cancel always ends its wait, and nothing uses a
 * proxy that has been freed or waits for a lock for ever.
 *
 * spread.pml shows that a message and its receives are at one endpoint when they move. That is
 * `route` here. Receive n + 1 is the proxy of receive n, and receive 0 is the caller's. */

#define ENDPOINTS 3
#define MOVES 3
#define RECEIVES 5 /* the caller's, one for each move, and one at the source */
#define NOWHERE ENDPOINTS

mtype = { UNUSED, POSTED, MOVED, RECEIVING, CANCELLED, TO_SOURCE, BACK };

bool locked[ENDPOINTS];
byte route, moves;

mtype state[RECEIVES] = UNUSED, journey[RECEIVES];
byte place[RECEIVES];
bool cancellation[RECEIVES], is_done, wants_cancel;

/* The message: its connection's endpoint, whose queue has it, and its record while it has moved. */
byte source = NOWHERE, queue = NOWHERE, holder = NOWHERE;
byte withdrawal = NOWHERE; /* where that errand goes */
bool wants_withdrawal, is_fetched, is_withdrawn;
hidden byte n, m;

/* proxy_done() */
inline done(r) {
    if
    :: r == 0 -> assert(!is_done); is_done = true
    :: else -> assert(!journey[r]); journey[r] = BACK
    fi
}

inline fetch(r) {
    assert(place[r] == source && locked[source] && !is_fetched && !is_withdrawn);
    is_fetched = true;
    state[r] = RECEIVING;
    done(r)
}

/* mep_receive_message() and mep_migrate_receive_at_source() */
inline receive_message(r) {
    if
#ifndef BREAK_RETURN_TO_SOURCE
    :: holder != NOWHERE ->
       assert(holder == place[r]);
       state[r] = RECEIVING;
       state[r + 1] = RECEIVING;
       place[r + 1] = source;
       journey[r + 1] = TO_SOURCE
#endif
    :: else -> fetch(r)
    fi
}

inline post(r, endpoint) {
    place[r] = endpoint;
    if
    :: queue == endpoint -> queue = NOWHERE; receive_message(r)
    :: else -> state[r] = POSTED
    fi
}

/* mep_receive_cancel() and mep_migrate_cancel() */
inline cancel(r) {
    assert(state[r] != UNUSED && locked[place[r]]);
    if
#ifndef BREAK_PASSING_CANCEL_ON
    :: state[r] == MOVED -> cancellation[r + 1] = true
#endif
    :: state[r] == POSTED -> state[r] = CANCELLED; done(r)
    :: else
    fi
}

/* mep_rendezvous_give_back() */
inline give_back() {
    assert(locked[source] && !is_fetched);
    queue = NOWHERE;
    holder = NOWHERE;
    is_withdrawn = true
}

/* mep_rendezvous_withdraw() and mep_migrate_withdraw() */
inline withdraw() {
    if
    :: queue == source -> give_back()
    :: else -> withdrawal = holder
    fi
}

/* Sets n to the receive that is posted, or to RECEIVES. */
inline find_posted() {
    n = RECEIVES;
    for (m : 0 .. RECEIVES - 1) {
        n = (state[m] == POSTED -> m : n)
    }
}

/* mep_migrate() and hand_over() */
inline migrate(to) {
    if
    :: queue == route -> queue = to; holder = (to == source -> NOWHERE : to)
    :: else
    fi;
    find_posted();
    if
    :: n < RECEIVES -> state[n] = MOVED; post(n + 1, to)
    :: else
    fi;
    route = to;
    moves++
}

/* complete_original() */
inline complete_original(r) {
#ifndef BREAK_DROPPING_CANCELLATION
    cancellation[r] = false;
#endif
    state[r - 1] = state[r];
    state[r] = UNUSED;
    done(r - 1)
}

/* withdraw_moved() */
inline withdraw_moved(to) {
    withdrawal = NOWHERE;
    if
#ifndef BREAK_FOLLOWING_MESSAGE
    :: holder != to -> withdraw()
#endif
#ifdef BREAK_LOOK_AT_QUEUE
    :: holder == to -> give_back()
#else
    :: holder == to && queue == to -> give_back()
#endif
    :: else
    fi
}

/* The errands that may be posted at one endpoint, for another. */
#define MAY_MOVE(from, to) (moves < MOVES && route == from)
#define WITHDRAWS(from, to) (source == from && withdrawal == to)
#define JOINS(r, origin, there) (place[r - 1] == origin && place[r] == there)
#define GOES_OUT(r, from, to) (journey[r] == TO_SOURCE && JOINS(r, from, to))
#define COMES_BACK(r, from, to) (journey[r] == BACK && JOINS(r, to, from))
#define CANCELS(r, from, to) (cancellation[r] && JOINS(r, from, to))
#define HAS_ERRAND(r, from, to) (GOES_OUT(r, from, to) || COMES_BACK(r, from, to) || CANCELS(r, from, to))
#define ANY_ERRAND(from, to) \
    (MAY_MOVE(from, to) || WITHDRAWS(from, to) || HAS_ERRAND(1, from, to) || \
     HAS_ERRAND(2, from, to) || HAS_ERRAND(3, from, to) || HAS_ERRAND(4, from, to))

/* receive_at_source() and cancel_proxy() */
#define ERRANDS_OF(r) \
    :: GOES_OUT(r, from, to) -> journey[r] = 0; holder = NOWHERE; fetch(r) \
    :: COMES_BACK(r, from, to) -> journey[r] = 0; complete_original(r) \
    :: CANCELS(r, from, to) -> cancellation[r] = false; cancel(r)

#define ENTER(a, b) :: atomic { !locked[a] && ANY_ERRAND(a, b) -> locked[a] = true; from = a; to = b }

/* A thread that polls any endpoint, and there runs attempt() */
active [2] proctype poller() {
    byte from, to;
end:
    do
    :: if
       ENTER(0, 1) ENTER(0, 2) ENTER(1, 0) ENTER(1, 2) ENTER(2, 0) ENTER(2, 1)
       fi;
       atomic {
           if
#ifndef BREAK_TRYING
           :: locked[to]
#endif
           :: !locked[to] ->
              locked[to] = true;
              if
              :: MAY_MOVE(from, to) -> migrate(to)
              :: MAY_MOVE(from, to) -> moves = MOVES
              :: WITHDRAWS(from, to) -> withdraw_moved(to)
              ERRANDS_OF(1) ERRANDS_OF(2) ERRANDS_OF(3) ERRANDS_OF(4)
              :: else
              fi;
              locked[to] = false
           fi;
           locked[from] = false;
           from = 0;
           to = 0
       }
    od
}

/* mep_rendezvous_rts(), and the packet of mep_send_cancel() */
active proctype sender() {
    if
    :: true
    :: atomic {
           !locked[route] -> locked[route] = true;
           source = route;
           find_posted();
           if
           :: n < RECEIVES -> fetch(n)
           :: else -> queue = route
           fi;
           locked[route] = false
       };
       if
       :: true
       :: atomic {
              !locked[source] -> locked[source] = true;
              wants_withdrawal = true;
              withdraw();
              locked[source] = false
          }
       fi
    fi
}

/* mep_receive(), or mep_transfer_probe() and mep_transfer_receive_matched() */
active proctype receiver() {
    if
    :: true -> goto finish
    :: atomic { !locked[route] -> locked[route] = true; post(0, route); locked[route] = false }
    :: atomic { !locked[route] && queue == route -> queue = NOWHERE; place[0] = route };
       atomic {
           !locked[place[0]] -> locked[place[0]] = true;
           receive_message(0);
           locked[place[0]] = false
       }
    fi;
    if
    :: true
    :: atomic {
           !locked[place[0]] -> locked[place[0]] = true;
           wants_cancel = true;
           cancel(0);
           locked[place[0]] = false
       }
    fi;
finish:
    atomic {
        timeout;
        assert(is_fetched == (is_done && state[0] == RECEIVING));
        assert(is_done || !wants_cancel);
        assert(is_fetched || is_withdrawn || !wants_withdrawal);
        /* What has not ended is where the other side would find it. */
        assert(is_fetched || is_withdrawn || source == NOWHERE || queue == route);
        find_posted();
        assert(is_done || state[0] == UNUSED || (n < RECEIVES && place[n] == route && queue == NOWHERE));
        assert(!is_done || state[1] == UNUSED)
    }
}
