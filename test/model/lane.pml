/* transport/shm/ring.h and transport/shm/shm.c: senders share an inbox, claim lanes and move to them, and one endpoint
 * reads. Every packet arrives once, whole, and in its sender's order, and nobody waits for ever.
 *
 * Positions count lines. Each access to shared memory is one step, and they take effect in the
 * program's order: the switches that swap two steps show what the releases are there to prevent. */

#define SENDERS 2
#define PACKETS(sender) (3 - (sender))
#define LANES 1   /* so one sender may find none */
#define LINES 3   /* of a ring. A record has one or two, and may run on into an extra one. */

#define INBOX 0
#define MOVE 100 /* MEP_PACKET_LANE, plus the lane's ring */

/* The first word of a line is a record's stamp, or else the user's data. */
typedef ring_t {
    byte tail, word[LINES + 1];
    byte sender[LINES], span[LINES], packet[LINES]
}

ring_t rings[1 + LANES];
byte head, lanes_claimed;

#define STAMP(position) ((position) + 1)
#define AT(position) ((position) % LINES)
/* mep_ring_record() */
#define IS_COMMITTED(r, position) (rings[r].word[AT(position)] == STAMP(position))
/* The user's data is the worst there is: the stamp that its line will expect a lap or two later. */
#define DATA(position, number) STAMP((position) + 1 + LINES * (1 + (number) % 2))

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
        rings[ring].packet[AT(position)] = contents
    };
    d_step {
        rings[ring].word[AT(position)] = STAMP(position);
        position = (ring == INBOX -> 0 : position + lines)
    }
}

/* mep_segment_claim_lane() */
inline claim_lane() {
#ifdef BREAK_ATOMIC_CLAIM
    lane = lanes_claimed + 1;
    d_step { lanes_claimed = lane; lane = (lane <= LANES -> lane : 0) }
#else
    d_step { lanes_claimed++; lane = (lanes_claimed <= LANES -> lanes_claimed : 0) }
#endif
}

/* reserve_without_lane(), move_to_lane() and mep_lane_reserve() */
active [SENDERS] proctype writer() {
    byte ring = INBOX, position, lane, number = 1, span;
    bool fits, has_merit;
    do
    :: atomic { number > PACKETS(_pid) -> has_merit = true; position = 0; lane = 0; break }
    :: number <= PACKETS(_pid) ->
       /* Every length for one sender is enough, and keeps the search short. */
       if
       :: d_step { _pid == 0 || number == 2; span = 1 }
       :: d_step { _pid == 0 || number == 1; span = 2 }
       fi;
       if
       :: d_step { !has_merit; has_merit = true }; claim_lane()
       :: true
       fi;
retry: if
       :: lane && ring == INBOX ->
          reserve_in_inbox(1);
          if
          :: fits -> commit(1, MOVE + lane); d_step { ring = lane; fits = false }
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
          FITS((ring == INBOX -> head : position) + (lane && ring == INBOX -> 1 : span));
          goto retry
       fi
    od
}

byte received[SENDERS];
byte place[1 + LANES]; /* the reader's positions */
bool known[1 + LANES];

/* drain(), add_lane() and mep_reader_release() */
inline read(r) {
#ifdef BREAK_TAIL_LAST
    rings[r].tail = place[r] + rings[r].span[AT(place[r])];
#endif
    d_step {
        from = rings[r].sender[AT(place[r])];
        packet = rings[r].packet[AT(place[r])];
        span = rings[r].span[AT(place[r])];
        if
        :: r == INBOX && packet >= MOVE ->
           assert(!known[packet - MOVE]);
           known[packet - MOVE] = true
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
#ifndef BREAK_SCRUBBING
    d_step {
        if
        :: span == 2 && rings[r].word[AT(place[r] + 1)] == STAMP(place[r] + 1 + LINES) ->
           rings[r].word[AT(place[r] + 1)] = 0
        :: else
        fi
    };
#endif
    d_step { place[r] = place[r] + span; rings[r].tail = place[r]; from = 0; packet = 0; span = 0 }
}

/* poll_link(), which may leave a ring after any record. */
active proctype reader() {
    byte from, packet, span;
    do
    :: IS_COMMITTED(INBOX, place[INBOX]) -> read(INBOX)
#ifdef BREAK_ANNOUNCEMENT
    :: IS_COMMITTED(1, place[1]) -> read(1)
#else
    :: known[1] && IS_COMMITTED(1, place[1]) -> read(1)
#endif
    :: timeout -> break
    od;
    assert(received[0] == PACKETS(0) && received[1] == PACKETS(1))
}
