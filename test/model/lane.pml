/* transport/shm/ring.h, lane.c and shm.c: senders share an inbox, claim a lane, move to it and leave
 * it again, and one endpoint reads. Every packet arrives once, whole, and in its sender's order, and
 * nobody waits for ever. A recall is any moment at which a holder leaves, and it need never come.
 *
 * Positions count lines. Each access to shared memory is one step, and they take effect in the
 * program's order: the switches that swap two steps show what the releases are there to prevent. */

#define SENDERS 2
#define PACKETS(sender) (3 - (sender))
#define LINES 3   /* of a ring. A record has one or two, and may run on into an extra one. */

#define INBOX 0
#define LANE 1
#define ENTERED 100
#define LEFT 101
#define NOBODY 255

/* The first word of a line is a record's stamp, or else the user's data. */
typedef ring_t {
    byte tail, word[LINES + 1];
    byte sender[LINES], span[LINES], packet[LINES]
}

ring_t rings[2]; /* with one lane, so that a sender may find none */
byte head;
bool is_claimed;

#define STAMP(position) ((position) + 1)
#define AT(position) ((position) % LINES)
/* mep_ring_record() */
#define IS_COMMITTED(r, position) (rings[r].word[AT(position)] == STAMP(position))
/* The user's data is the worst there is: the stamp that its line will expect a lap or two later. */
#define DATA(position, number) STAMP((position) + 1 + LINES * (1 + (number) % 2))

/* In the lane, a record of two lines is long if its number is even. */
#define IS_LONG(r, lines, number) ((r) == LANE && (lines) == 2 && (number) % 2 == 0)

/* mep_ring_scrub() */
inline scrub(r, where) {
    if
    :: IS_COMMITTED(r, where) -> rings[r].word[AT(where)] = 0
    :: else
    fi
}

/* mep_writer_fits(). The limit that it keeps is an earlier tail's, and allows no more. */
#define FITS(end) ((end) <= rings[ring].tail + LINES)

/* mep_inbox_reserve() */
inline reserve_in_inbox(lines) {
    position = head;
    do
    :: fits = FITS(position + lines);
#ifdef BREAK_ATOMIC_HEAD
       if
       :: fits -> head = position + lines
       :: else
       fi;
       break
#else
       atomic {
           if
           :: !fits -> break
           :: fits && head == position -> head = position + lines; break
           :: else -> position = head
           fi
       }
#endif
    od
}

/* send_eager() and mep_writer_commit() */
inline commit(lines, contents) {
#ifdef BREAK_STAMP_LAST
    rings[ring].word[AT(position)] = STAMP(position);
#endif
    d_step {
        if
        :: lines == 2 -> rings[ring].word[AT(position) + 1] = DATA(position, contents)
        :: else
        fi;
        rings[ring].sender[AT(position)] = _pid;
        rings[ring].span[AT(position)] = lines;
        rings[ring].packet[AT(position)] = contents;
        unscrubbed_end = (IS_LONG(ring, lines, contents) -> position + lines + LINES : unscrubbed_end)
    };
#ifndef BREAK_WRITER_SCRUBBING
    if
    :: d_step { position + lines < unscrubbed_end; scrub(ring, position + lines) }
    :: position + lines >= unscrubbed_end
    fi;
#endif
    d_step {
        rings[ring].word[AT(position)] = STAMP(position);
        position = (ring == INBOX -> 0 : position + lines)
    }
}

/* mep_segment_claim_lane() */
inline claim_lane() {
#ifdef BREAK_ATOMIC_CLAIM
    has_lane = !is_claimed;
    is_claimed = true
#else
    d_step { has_lane = !is_claimed; is_claimed = true }
#endif
}

/* mep_lane_earn(), leave(), reserve_without_lane() and mep_lane_reserve() */
active [SENDERS] proctype writer() {
    byte ring = INBOX, position, unscrubbed_end, number = 1, span;
    bool fits, has_lane;
    bool may_leave = _pid == 0; /* the other sender never hears its recall */
    do
    :: atomic { number > PACKETS(_pid) -> position = 0; unscrubbed_end = 0; may_leave = false; break }
    :: number <= PACKETS(_pid) ->
       /* Every length for one sender is enough, and keeps the search short. */
       if
       :: d_step { _pid == 0 || number == 2; span = 1 }
       :: d_step { _pid == 0 || number == 1; span = 2 }
       fi;
       if
       :: !has_lane -> claim_lane()
       :: true
       fi;
retry: if
       :: has_lane && ring == INBOX ->
          reserve_in_inbox(1);
          if
          :: fits ->
             commit(1, ENTERED);
             /* mep_lane_writer() */
             d_step {
                 ring = LANE;
                 position = rings[LANE].tail;
#ifndef BREAK_INHERITED_SCRUBBING
                 unscrubbed_end = (position -> position + LINES : 0);
#endif
                 fits = false
             }
          :: else
          fi
       :: else
       fi;
       if
       :: ring == INBOX -> reserve_in_inbox(span)
       :: else -> fits = FITS(position + span)
       fi;
       if
       :: fits -> commit(span, number); d_step { number++; span = 0; fits = false }
       /* It stays in the backlog. Another try is of use once the reader has moved. */
       :: else ->
          position = (ring == INBOX -> 0 : position);
          FITS((ring == INBOX -> head : position) + (has_lane && ring == INBOX -> 1 : span));
          goto retry
       fi;
       if
       :: may_leave && ring == LANE && FITS(position + 1) ->
          commit(1, LEFT);
          d_step { ring = INBOX; position = 0; unscrubbed_end = 0; has_lane = false; may_leave = false }
       :: true
       fi
    od
}

byte received[SENDERS];
byte place[2];        /* the reader's positions */
byte holder = NOBODY; /* of the lane, as far as the reader knows */

/* take(), mep_lane_take_notice() and mep_reader_release() */
inline read(r) {
#ifdef BREAK_TAIL_LAST
    rings[r].tail = place[r] + rings[r].span[AT(place[r])];
#endif
    d_step {
        from = rings[r].sender[AT(place[r])];
        packet = rings[r].packet[AT(place[r])];
        span = rings[r].span[AT(place[r])];
        assert(r == INBOX || from == holder);
        if
        :: packet == ENTERED -> assert(holder == NOBODY); holder = from
        :: packet == LEFT -> holder = NOBODY
        :: else ->
           received[from]++;
           assert(packet == received[from]);
           assert(span == 1 || rings[r].word[AT(place[r]) + 1] == DATA(place[r], packet))
        fi;
        /* So that states do not differ by what nobody may read again. */
        rings[r].sender[AT(place[r])] = 0;
        rings[r].span[AT(place[r])] = 0;
        rings[r].packet[AT(place[r])] = 0
    };
#ifdef BREAK_FREE_LAST
    is_claimed = is_claimed && packet != LEFT;
#endif
#ifndef BREAK_SCRUBBING
    d_step {
        if
        :: span == 2 && !IS_LONG(r, span, packet) -> scrub(r, place[r] + 1 + LINES)
        :: else
        fi
    };
#endif
    d_step { place[r] = place[r] + span; rings[r].tail = place[r]; from = 0; span = 0 };
#ifndef BREAK_FREE_LAST
    if
    :: d_step { packet == LEFT; is_claimed = false; packet = 0 }
    :: d_step { packet != LEFT; packet = 0 }
    fi
#endif
}

#ifdef BREAK_LANE_FIRST
#define IS_BACK false
#else
#define IS_BACK (rings[INBOX].sender[AT(place[INBOX])] == holder)
#endif

/* poll_link(), which may leave a ring after any record, and empty_lane(). */
active proctype reader() {
    byte from, packet, span;
    do
    :: IS_COMMITTED(INBOX, place[INBOX]) ->
       do
       :: IS_BACK -> assert(IS_COMMITTED(LANE, place[LANE])); read(LANE)
       :: else -> break
       od;
       read(INBOX)
#ifdef BREAK_ANNOUNCEMENT
    :: IS_COMMITTED(LANE, place[LANE]) -> read(LANE)
#else
    :: holder != NOBODY && IS_COMMITTED(LANE, place[LANE]) -> read(LANE)
#endif
    :: timeout -> break
    od;
    assert(received[0] == PACKETS(0) && received[1] == PACKETS(1))
}
