#!/usr/bin/env bash
# Under MPI_ERRORS_ABORT, an error on any kind of object ends the process with MPI's message.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"

build provoke-abort support/programs/provoke-abort.c

for kind in communicator window file session; do
    if FI_TCP_IFACE=lo FI_NET_IFACE=lo timeout -k 5 30 ./provoke-abort $kind >output 2>&1; then
        fail "the error on a $kind did not end the process"
    fi
    expect_lines '.*(Fatal error in|I/O error:) .*'
done
