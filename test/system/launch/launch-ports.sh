#!/usr/bin/env bash
# The ports that Hydra opens for a job on one host, and whom those and the name server admit.
# shellcheck source-path=SCRIPTDIR source=launch.bash
source "$(dirname "$0")/launch.bash"
# shellcheck source-path=SCRIPTDIR source=stranger.bash
source "$tests/system/launch/stranger.bash"

[[ ${TEST_IS_APART:-} ]] || skip "may not create a network namespace"
build where system/launch/where.c
build spawner system/launch/spawner.c
build names system/launch/names.c

cat >ports <<'END'
#!/bin/sh
ss -Hltunp 'sport != 6392' | awk '/hydra/ { sub(/:[0-9]+$/, "", $5); print "listens on", $5 }'
exec ./where >/dev/null
END
# Stands in for ssh to this host.
cat >shell <<'END'
#!/bin/sh
shift 2
exec env -i PATH="$PATH" sh -c "$*"
END
chmod +x ports shell

timeout 200 hydra_nameserver -port 6392 >server.log 2>&1 &
server=$!
trap 'kill "$server"; remove_scratch' EXIT
is_serving() {
    [[ $(ss -Hltn 'sport = 6392') ]]
}
await is_serving || fail "the name server does not start"

served() {
    mpirun -nameserver localhost:6392 ./names "$@"
}

replay <"$tests/system/launch/ports.txt"
