/* p2p/spread.c and p2p/spread_route.c: one rank sends to another with any tags, and that receives
 * or probes with or without MPI_ANY_TAG, and may cancel the first, while it spreads the messages by tag
 * and gathers them again. No message overtakes another, no receive or probe does, and in the end
 * none that match are left apart. migrate.pml has what happens to one pair as it moves.
 *
 * A step under the locks that it needs is atomic. The sends are ordered, as by threads that
 * synchronise, but may take any time between reading their route and entering its endpoint. */

#define MESSAGES 3
#define INVITATIONS 2
#define HOME 2 /* the shards are 0 and 1, like the tags */
#define ANY 2
#define NOWHERE 3
#define DEFERRED 4
#define MATCHED 5 /* or cancelled */
#define NO_STAMP 7

mtype = { DATA, INVITE, BEGUN, RECALL, ENDED, FLUSHED, AT_HOME, INVITED, LEAVING, AWAY, RECALLED,
          RETURNING };
chan forth[3] = [7] of { mtype, byte };
chan back = [2] of { mtype };

/* The sender's state. Sets of endpoints have a bit for each. */
byte sending, to_flush, sent;
/* The receiver's. */
mtype stage = AT_HOME;
byte receiving, to_visit, invitations, posted;
bool gathering;

/* Messages with equal stamps lie in a queue in the order of their places. */
byte tag[MESSAGES], stamp[MESSAGES], queue[MESSAGES] = NOWHERE, place[MESSAGES], places;
byte wanted[MESSAGES], waits_at[MESSAGES] = NOWHERE;
hidden byte i, j, k, best;

#define ACCEPTS(r, m) (wanted[r] == ANY || wanted[r] == tag[m])
#define BEFORE(a, b) (stamp[a] < stamp[b] || (stamp[a] == stamp[b] && place[a] < place[b]))

inline check_order(r, m) {
    for (k : 0 .. MESSAGES - 1) {
        assert(k >= m || queue[k] == MATCHED || !ACCEPTS(r, k));
        assert(k >= r || waits_at[k] == MATCHED || !ACCEPTS(k, m))
    }
}

/* Both forget what no longer matters, which saves states. */
inline end_receive(r) {
    waits_at[r] = MATCHED;
    wanted[r] = 0
}

inline match(r, m) {
    check_order(r, m);
    queue[m] = MATCHED;
    tag[m] = 0;
    stamp[m] = 0;
    place[m] = 0;
    end_receive(r)
}

/* mep_message_find() */
inline find(r, endpoint) {
    best = MESSAGES;
    for (i : 0 .. MESSAGES - 1) {
        if
        :: queue[i] == endpoint && ACCEPTS(r, i) && (best == MESSAGES || BEFORE(i, best)) -> best = i
        :: else
        fi
    }
}

/* mep_receive() */
inline post(r, endpoint) {
    find(r, endpoint);
    if
    :: best < MESSAGES -> match(r, best)
    :: else -> waits_at[r] = endpoint
    fi
}

/* mep_eager_arrived() */
inline arrive(m, endpoint) {
    queue[m] = endpoint;
    place[m] = MESSAGES + places;
    places++;
    for (j : 0 .. MESSAGES - 1) {
        if
        :: queue[m] != MATCHED && waits_at[j] == endpoint && ACCEPTS(j, m) -> match(j, m)
        :: else
        fi
    }
}

/* mep_migrate(), for the tag of one shard. */
inline migrate(shard, from, to) {
    for (i : 0 .. MESSAGES - 1) {
        if
        :: queue[i] == from && tag[i] == shard ->
           queue[i] = to;
           stamp[i] = (stamp[i] == NO_STAMP -> NO_STAMP - 1 : stamp[i])
        :: else
        fi
    };
    for (j : 0 .. MESSAGES - 1) {
        if
        :: waits_at[j] == from && wanted[j] == shard -> post(j, to)
        :: else
        fi
    }
}

inline recall() {
    if
    :: gathering && stage == AWAY -> stage = RECALLED; back ! RECALL
    :: else
    fi
}

/* come_home(), end_handshake() and post_deferred() */
inline end_gather_if_over() {
    if
    :: stage == RETURNING && !receiving ->
       stage = AT_HOME;
       gathering = false;
       for (j : 0 .. MESSAGES - 1) {
           if
           :: waits_at[j] == DEFERRED -> post(j, HOME)
           :: else
           fi
       }
    :: else
    fi
}

/* mep_spread_enter_to_send() */
active proctype sender() {
    byte route;
    do
    :: sent == MESSAGES -> break
    :: atomic {
           sent < MESSAGES;
           if :: tag[sent] = 0 :: tag[sent] = 1 fi;
           route = (sending -> tag[sent] : HOME)
       };
       atomic {
           if
#ifndef BREAK_SECOND_LOOK
           :: (route == HOME) != (sending == 0)
#endif
           :: else ->
              sending = (sending -> sending | 1 << route : 0);
#ifdef BREAK_STAMPS
              stamp[sent] = NO_STAMP;
#else
              stamp[sent] = (route == HOME -> NO_STAMP : MESSAGES + sent);
#endif
              forth[route] ! DATA, sent;
              sent++
           fi;
           route = 0
       }
    od
}

/* invited(), recalled() and flush() */
active proctype answerer() {
end:
    do
    :: atomic { back ? INVITE -> forth[HOME] ! BEGUN, 0; sending = 1 << HOME }
    :: atomic {
           back ? RECALL;
           to_flush = sending & 3;
           sending = 0;
#ifdef BREAK_FLUSH
           to_flush = 0;
#endif
           forth[HOME] ! ENDED, to_flush
       }
    :: atomic { to_flush & 1 -> to_flush = to_flush & 2; forth[0] ! FLUSHED, 0 }
    :: atomic { to_flush & 2 -> to_flush = to_flush & 1; forth[1] ! FLUSHED, 0 }
    od
}

/* mep_spread_enter_to_receive(). It leaves the endpoint in j. */
inline enter_to_receive() {
    if :: wanted[posted] = 0 :: wanted[posted] = 1 :: wanted[posted] = ANY fi;
    gathering = gathering || (wanted[posted] == ANY && stage != AT_HOME);
    recall();
    j = (receiving >> wanted[posted] & 1 -> wanted[posted] : HOME)
}

/* mep_transfer_probe(), mep_receive_cancel() and mep_spread_invite() */
active proctype receiver() {
    do
    :: posted == MESSAGES -> break
    :: atomic { posted && waits_at[0] != MATCHED -> end_receive(0) }
    :: atomic {
           posted < MESSAGES && sent;
           enter_to_receive();
           find(posted, j);
           if
#ifdef BREAK_PROBE_IN_GATHER
           :: best < MESSAGES -> check_order(posted, best)
#else
           :: best < MESSAGES && !gathering -> check_order(posted, best)
#endif
           :: else
           fi;
           wanted[posted] = 0
       }
    :: atomic {
           posted < MESSAGES;
           enter_to_receive();
           if
#ifdef BREAK_DEFERRAL
           :: gathering && wanted[posted] == ANY -> waits_at[posted] = DEFERRED
#else
           :: gathering -> waits_at[posted] = DEFERRED
#endif
           :: else -> post(posted, j)
           fi;
           posted++
       }
    :: atomic {
           stage == AT_HOME && invitations < INVITATIONS;
           invitations++;
           best = 0;
#ifndef BREAK_POSTED_WILDCARD
           for (j : 0 .. MESSAGES - 1) {
               best = best || (waits_at[j] == HOME && wanted[j] == ANY)
           };
#endif
           if
           :: !best -> stage = INVITED; back ! INVITE
           :: else
           fi
       }
    od
}

/* leave_for_shard() and fetch_from_unused() */
inline visit(shard) {
    to_visit = to_visit & ~(1 << shard);
    receiving = receiving ^ 1 << shard;
    if
    :: stage == LEAVING ->
       migrate(shard, HOME, shard);
       stage = (to_visit -> LEAVING : AWAY);
       recall()
    :: else -> migrate(shard, shard, HOME); end_gather_if_over()
    fi
}

/* mep_spread_arrived(), and the errands of the receiver. */
active proctype poller() {
    byte value;
end:
    do
    :: atomic { forth[HOME] ? DATA, value -> arrive(value, HOME); value = 0 }
    :: atomic { forth[0] ? DATA, value -> arrive(value, 0); value = 0 }
    :: atomic { forth[1] ? DATA, value -> arrive(value, 1); value = 0 }
    :: atomic {
           forth[HOME] ? BEGUN, _;
           /* mep_migrate_number() */
           for (i : 0 .. MESSAGES - 1) {
               stamp[i] = (queue[i] == HOME -> i : stamp[i])
           };
           stage = LEAVING;
           to_visit = 3
       }
    :: atomic {
           forth[HOME] ? ENDED, value;
           stage = RETURNING;
           to_visit = to_visit | 3 & ~value;
           value = 0;
           end_gather_if_over()
       }
    :: atomic { forth[0] ? FLUSHED, _ -> to_visit = to_visit | 1 }
    :: atomic { forth[1] ? FLUSHED, _ -> to_visit = to_visit | 2 }
    :: atomic { to_visit & 1 -> visit(0) }
    :: atomic { to_visit & 2 -> visit(1) }
    :: atomic {
           timeout;
           for (i : 0 .. MESSAGES - 1) {
               for (j : 0 .. MESSAGES - 1) {
                   assert(queue[i] == MATCHED || waits_at[j] == MATCHED || !ACCEPTS(j, i))
               }
           };
           break
       }
    od
}
