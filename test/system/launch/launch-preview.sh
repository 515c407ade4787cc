#!/usr/bin/env bash
# What --dry-run shows for every dialect of options, hosts and settings, on stored topologies.
# shellcheck source-path=SCRIPTDIR source=launch.bash
source "$(dirname "$0")/launch.bash"

column() {
    mpirun --dry-run "${@:2}" | cut -d' ' -f"$1" | paste -sd' ' | sed '/^$/d'
}

hosts() {
    column 2 "$@"
}

cpus() {
    column 3 "$@"
}

topology() {
    export HWLOC_XMLFILE=$tests/system/launch/topologies/$1.xml
}

for transcript in hosts pinning refusals; do
    (replay <"$tests/system/launch/$transcript.txt")
done
