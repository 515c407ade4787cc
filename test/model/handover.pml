/* engine/lock.c and engine/lock.h: threads enter an endpoint as its owner, by waiting or by trying, and
 * take the ownership from each other. One at a time is inside, and it sees what the last one wrote.
 *
 * Stores wait in a buffer of their thread. Those to different words leave it in any order, as on
 * Arm, except that a release leaves after all before it. Loads are not reordered among themselves.
 * Whatever mep_owner_consider() and mep_owner_reset() decide, and why a try gives way, is left to
 * chance, so this holds for any policy. */

#define THREADS 3
#define DEPTH 4 /* of a store buffer */

/* The words. OWNER holds a thread's number plus one. */
#define OWNER 0
#define TAKEN 1
#define DATA 2
#ifdef BREAK_FLAG_PER_THREAD
#define INSIDE(thread) 3
#else
#define INSIDE(thread) (3 + (thread))
#endif
#define WORDS (3 + THREADS)

#define RELAXED 0
#ifdef BREAK_RELEASE
#define RELEASE 0
#else
#define RELEASE 1
#endif

typedef buffer_t {
    byte count, word[DEPTH], value[DEPTH];
    bit order[DEPTH]
}

byte memory[WORDS];
buffer_t buffers[THREADS];
byte occupants, last_written; /* for the checks alone */
hidden byte i;

#define OWN buffers[_pid]
#define SELF (_pid + 1)
#define HAS(n, w) (OWN.count > n && OWN.word[n] == w)
#define LOAD(w)                                                                                    \
    (HAS(3, w) -> OWN.value[3] : (HAS(2, w) -> OWN.value[2] :                                      \
    (HAS(1, w) -> OWN.value[1] : (HAS(0, w) -> OWN.value[0] : memory[w]))))

inline store(w, v, o) {
    atomic {
        OWN.count < DEPTH;
        OWN.word[OWN.count] = w;
        OWN.value[OWN.count] = v;
        OWN.order[OWN.count] = o;
        OWN.count++
    }
}

/* Each running thread passes a full fence at some time during the call, and the caller first. */
inline membarrier() {
    OWN.count == 0;
#ifndef BREAK_MEMBARRIER
    for (other : 0 .. THREADS - 1) {
        buffers[other].count == 0
    };
    other = 0
#endif
}

/* take(). An exchange has its effect in memory, and does not wait for the buffer. */
#define CAN_TAKE (!memory[TAKEN])

active [THREADS] proctype thread() {
    byte owner, other;
    bool waits;

outside:
    atomic { owner = 0; waits = false };
    /* mep_lock_enter_owned(). Some callers leave it out. */
    if
    :: LOAD(OWNER) == SELF ->
       store(INSIDE(_pid), 1, RELAXED);
#ifdef BREAK_SECOND_LOOK
       goto inside
#else
       if
       :: LOAD(OWNER) == SELF -> goto inside
       :: else -> store(INSIDE(_pid), 0, RELEASE)
       fi
#endif
    :: true
    fi;

    /* mep_lock_acquire() or mep_lock_try() */
    if
    :: d_step { CAN_TAKE; memory[TAKEN] = 1; waits = true }
    :: d_step { CAN_TAKE; memory[TAKEN] = 1 }
    fi;

    /* evict_owner() */
    owner = LOAD(OWNER);
    if
    :: owner && owner != SELF ->
       if
       :: !waits && LOAD(INSIDE(owner - 1)) -> goto give_up
       :: else
       fi;
       store(OWNER, 0, RELAXED);
       membarrier();
       if
       :: !LOAD(INSIDE(owner - 1))
       :: !waits && LOAD(INSIDE(owner - 1)) ->
#ifndef BREAK_GIVING_BACK
          store(OWNER, owner, RELAXED);
#endif
          goto give_up
       fi
    :: else
    fi;

    /* mep_lock_claim(), mep_lock_disown(), or neither. */
    d_step { owner = 0; waits = false };
    if
    :: store(OWNER, SELF, RELAXED)
    :: LOAD(OWNER) -> store(OWNER, 0, RELAXED)
    :: true
    fi;

inside:
    atomic { occupants++; assert(occupants == 1 && LOAD(DATA) == last_written) };
    store(DATA, 1 - last_written, RELAXED);
    d_step { last_written = 1 - last_written; occupants-- };

    /* mep_lock_release() */
    if
    :: LOAD(INSIDE(_pid)) -> store(INSIDE(_pid), 0, RELEASE); goto outside
    :: else
    fi;
give_up:
    store(TAKEN, 0, RELEASE);
    goto outside
}

#define BUFFER buffers[_pid - THREADS]
#define DIFFERS(n, m) (m >= n || BUFFER.word[m] != BUFFER.word[n])
#define MAY_LEAVE(n)                                                                               \
    (BUFFER.count > n && (n == 0 || BUFFER.order[n] == RELAXED) &&                                 \
     DIFFERS(n, 0) && DIFFERS(n, 1) && DIFFERS(n, 2))

inline leave_buffer(n) {
    d_step {
        MAY_LEAVE(n);
        memory[BUFFER.word[n]] = BUFFER.value[n];
        BUFFER.count--;
        for (i : n .. BUFFER.count - 1) {
            BUFFER.word[i] = BUFFER.word[i + 1];
            BUFFER.value[i] = BUFFER.value[i + 1];
            BUFFER.order[i] = BUFFER.order[i + 1]
        };
        BUFFER.word[BUFFER.count] = 0;
        BUFFER.value[BUFFER.count] = 0;
        BUFFER.order[BUFFER.count] = 0
    }
}

active [THREADS] proctype store_buffer() {
    do
    :: leave_buffer(0)
    :: leave_buffer(1)
    :: leave_buffer(2)
    :: leave_buffer(3)
    od
}
