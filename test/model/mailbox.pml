/* rma/mailbox.c: two origins leave work for a target with two threads, which may stop polling at any
 * time. Each origin's work is done once, by the target or by itself, and it reads its own result. */

#define ORIGINS 2

mtype = { FREE, TAKEN, POSTED, CLAIMED, DONE };
mtype state = FREE;
byte contents, result;
byte times[ORIGINS];

/* mep_mailbox_execute() */
active [ORIGINS] proctype origin() {
    bool was_done;
    if
    :: d_step { state == FREE; state = TAKEN };
       contents = _pid;
       state = POSTED;
       /* await() */
       if
       :: state == DONE -> was_done = true
#ifdef BREAK_TAKING_BACK
       :: state == POSTED; state = TAKEN
#elif !defined(BREAK_PATIENCE)
       :: d_step { state == POSTED; state = TAKEN }
#endif
       fi;
#ifdef BREAK_READING_FIRST
       state = FREE;
       assert(!was_done || result == _pid)
#else
       assert(!was_done || result == _pid);
       state = FREE
#endif
    :: state != FREE
    fi;
    times[_pid] = times[_pid] + !was_done;
    assert(times[_pid] == 1)
}

/* mep_mailbox_serve() */
active [2] proctype poller() {
end:
    do
    :: d_step { state == POSTED; state = CLAIMED };
       times[contents]++;
       assert(times[contents] == 1);
       result = contents;
       state = DONE
    :: break
    od
}
