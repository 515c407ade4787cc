#!/usr/bin/env bash
# The profile of threads, of a long wait, beside a tool, and of sessions and spawned jobs.
# shellcheck source-path=SCRIPTDIR source=profile.bash
source "$(dirname "$0")/profile.bash"

export MEP_STATS=json MEP_STATS_FILE=p.json
build jobs system/profile/jobs.c

job ./jobs threads
expect_tables p.json 1 threads endpoints <<'END'
thread 0 2004 16000
thread 1 2000 32000
thread 2 2000 48000
endpoint 0 2002 16000
endpoint 3 2000 32000
endpoint 5 2000 48000
END

job ./jobs wait
python3 - <<'END' || fail "the one long receive was not seen"
import json
receive, = (f for f in json.load(open("p.json"))["functions"] if f["name"] == "MPI_Recv")
assert receive["slowest_rank"] == 1 and receive["max_seconds"] > 0.25, receive
END

build jobs-with-tool system/profile/jobs.c system/profile/tool.c
"$prefix/bin/mpicc" -shared -fPIC "$tests/system/profile/tool.c" -o tool.so
for program in ./jobs-with-tool "env LD_PRELOAD=./tool.so ./jobs"; do
    rm p.json
    # shellcheck disable=SC2086 # the second is a command line
    job $program threads
    expect_lines 'the tool saw 12000 exchanges'
    show p.json 0 functions
    expect_lines 'MPI_Sendrecv 6000 96000' 'MPI_Allreduce 1 4' 'MPI_Finalize 1 0'
done

job ./jobs sessions
expect_tables p.json 1 functions <<'END'
MPI_Barrier 2 0
MPI_Comm_create_from_group 2 0
MPI_Comm_free 2 0
MPI_Group_free 2 0
MPI_Group_from_session_pset 2 0
MPI_Session_finalize 2 0
MPI_Session_init 2 0
END

job ./jobs spawn
expect_tables p.json 1 functions peers <<'END'
MPI_Comm_disconnect 1 0
MPI_Comm_spawn 1 0
MPI_Finalize 1 0
MPI_Init_thread 1 0
MPI_Send 1 4
END
show p-spawned.json 0 functions
expect_lines 'MPI_Recv 2 8'
