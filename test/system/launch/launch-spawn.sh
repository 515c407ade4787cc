#!/usr/bin/env bash
# Spawns and published names, under mpirun and from a program that no launcher has started.
# shellcheck source-path=SCRIPTDIR source=launch.bash
source "$(dirname "$0")/launch.bash"

build where system/launch/where.c
build spawner system/launch/spawner.c
build names system/launch/names.c

# shellcheck disable=SC2016 # the children's shells expand these
printf '%s\n' '#!/bin/sh' 'eval "$1" >>"$HOME/said"' 'exec "$HOME/where" >/dev/null' >child
# Stands in for an ssh that finds no host.
printf '%s\n' '#!/bin/sh' 'exit 255' >no-ssh
chmod +x child no-ssh
export HYDRA_LAUNCHER_EXEC=$scratch/no-ssh

# What the children have written since the last call.
said() {
    sort said && rm said
}

alone() {
    PATH=/usr/bin:/bin timeout -k 5 30 "$@"
}

# shellcheck disable=SC2034 # the transcript uses it
for parent in alone mpirun; do
    (replay <"$tests/system/launch/spawn.txt")
done
replay <"$tests/system/launch/singleton.txt"
