#!/usr/bin/env bash
# Between hosts, mpirun's port admits only holders of the job's secret, which is on no command line.
# shellcheck disable=SC2016 # the shells on the hosts expand these
# shellcheck source-path=SCRIPTDIR source=servers.bash
source "$(dirname "$0")/servers.bash"

make_named_hosts
build where system/launch/where.c
build spawner system/launch/spawner.c

# An ssh that first calls the port in its command without the secret, and that keeps what it is given.
mkdir bin
cat >bin/ssh <<END
#!/bin/bash
source '$tests/system/launch/stranger.bash'
echo "\$*" >>commands
[[ \$* =~ --control-port\ ([^:]*):([0-9]*) ]] && pester "\${BASH_REMATCH[@]:1}" >>strangers
while [[ \$1 != node2 ]]; do shift; done
tee secret | sed "\${EDIT:-}" | nsenter --target ${holders[1]} --net --uts --mount env -i -C / sh -c "\${*:2}"
END
chmod +x bin/ssh

cat >look <<'END'
#!/bin/sh
{ env; for pid in $(ip netns pids "$1"); do cat "/proc/$pid/cmdline"; done; } >seen 2>/dev/null
exec ./where
END
chmod +x look
expect "mpirun -H node1 ./look ${namespaces[0]} : -H node2 ./where && cat strangers" \
    '0/2 node1 .*' '1/2 node2 .*' refused refused
expect 'mv secret first; mpirun -H node2 sh -c "env; cat /proc/\$PPID/cmdline" >>seen; cat first secret >both;
    sort -u both | grep -cxE "[0-9a-f]{32}"; grep -ac control-port seen commands; ! grep -aFf both seen commands' \
    2 'seen:[1-9]' commands:2

expect 'EDIT="y/0123456789abcdef/123456789abcdef0/" mpirun -H node2 ./where; echo $?' \
    'MEP: the other end .* holds another secret.*cannot start the job on node2: the launcher has failed' 1
expect 'EDIT=d mpirun -H node2 ./where; echo $?' \
    "MEP: the job's secret has not reached this host.*the launcher has failed" 1

# Spawns, each with a port of its own and with all the words for ssh.
rm commands strangers
printf '#!/bin/sh\nexec ./where >/dev/null\n' >child
chmod +x child
expect 'HYDRA_LAUNCHER_EXTRA_ARGS="-a -n -q" mpirun -H node2 ./spawner host=node2 1 ./child , host=node1 1 ./child + host=node2 1 ./child &&
    grep -c -- "-a -q node2" commands; uniq -c strangers | xargs' 'spawned 2' 'spawned 1' 3 '6 refused'
