#!/usr/bin/env bash
# A job script written for Intel MPI's thread split runs unchanged on two hosts, and the kernel
# confirms that each of its four threads had a TCP connection of its own.
# shellcheck source-path=SCRIPTDIR source=namespaces.bash
source "$(dirname "$0")/namespaces.bash"

# Prints the bytes sent and received on each connection to the second host, busiest first.
connections() {
    awk -v peer="${hosts[1]}" '$5 ~ peer "]?:" {
        sent = received = 0
        for (i = 6; i <= NF; i++) {
            split($i, counter, ":")
            if (counter[1] == "bytes_acked") sent = counter[2]
            if (counter[1] == "bytes_received") received = counter[2]
        }
        print sent, received
    }' sockets | sort -rn
}

make_hosts
build allreduce ../examples/allreduce.c system/hosts/record-sockets.c

on_first_host 'I_MPI_THREAD_SPLIT=1 I_MPI_THREAD_RUNTIME=openmp PSM2_MULTI_EP=1 \
mpirun -np 2 -ppn 1 -hostfile hosts -genv I_MPI_FABRICS shm:ofi -genv OMP_NUM_THREADS=4 ./allreduce'
expect_lines '2 ranks x 4 threads: .* result correct'

connections >counters
sed -E 's/(.*) (.*)/connection: \1 bytes sent, \2 received/' counters >>output
total=$(awk '{ sum += $1 + $2 } END { printf "%.0f", sum }' counters)

# A fair share is an eighth of the total in each direction. MPI_COMM_WORLD's connection and the
# launcher's carry next to nothing.
busy=0
while read -r sent received; do
    if ((sent >= total / 10 && received >= total / 10 && sent >= 1048576)); then
        busy=$((busy + 1))
    elif ((sent + received > total / 100)); then
        fail "a connection carried neither a fair share nor next to nothing"
    fi
done <counters
((busy == 4)) || fail "$busy connections carried the data, expected 4"
cat output
