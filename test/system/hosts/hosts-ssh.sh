#!/usr/bin/env bash
# Jobs across two hosts through a real sshd, also in PBS's and LSF's allocations.
# shellcheck disable=SC2016 # the shells on the hosts expand these
# shellcheck source-path=SCRIPTDIR source=servers.bash
source "$(dirname "$0")/servers.bash"

hash sshd ssh ssh-keygen || skip "needs OpenSSH's server and client"
(($(nproc) > 1)) || skip "needs two CPUs"
make_named_hosts
build where system/launch/where.c
build spawner system/launch/spawner.c

ssh-keygen -q -t ed25519 -N '' -f host-key
ssh-keygen -q -t ed25519 -N '' -f user-key
echo "* $(<host-key.pub)" >known-hosts
printf '%s\n' "HostKey $scratch/host-key" "AuthorizedKeysFile $scratch/user-key.pub" 'StrictModes no' \
    'PasswordAuthentication no' 'PidFile none' "SetEnv HOME=$scratch" >sshd.conf
printf '%s\n' "IdentityFile $scratch/user-key" "UserKnownHostsFile $scratch/known-hosts" \
    'BatchMode yes' 'KexAlgorithms curve25519-sha256' >ssh.conf
mkdir bin
printf '#!/bin/sh\nexec %q -F %q "$@"\n' "$(type -P ssh)" "$scratch/ssh.conf" >bin/ssh
chmod +x bin/ssh
on_host 1 mkdir /run/sshd
on_host 1 "$(type -P sshd)" -f "$scratch/sshd.conf" -E "$scratch/sshd.log"
eventually sshd on_node1 'ssh node2 true'

printf '%s\n' node1 node2 >names
expect 'mpirun -np 4 -hostfile names ./where' \
    '0/4 node1 node=2 .*' '1/4 node1 node=2 .*' '2/4 node2 node=2 .*' '3/4 node2 node=2 .*'
cut -d' ' -f2,5 output | sed 's/cpus=//' >real
expect 'mpirun --dry-run -np 4 -hostfile names | cut -d" " -f2- | cmp - real'
(($(sort -u real | wc -l) == 4)) || fail "ranks share CPUs"

# The other host knows only what mpirun tells it.
expect "A='\"a\"  \$b' mpirun -H node2 -x B=\"it's\" sh -c 'printf \"<%s>\" \"\$A\" \"\$B\" \"\$PWD\" \"\$@\"' - '' 'c ;d'" \
    "<\"a\"  \\\$b><it's><$scratch><><c ;d>"
expect 'env A=a B=b mpirun -H node2 -genvlist B sh -c "echo \${A-.} \$B"' '\. b'
expect 'seq 200000 | mpirun -H node2,node1 sh -c "[ \$PMI_RANK = 1 ] || tail -n 1"' 200000
expect 'mpirun -H node2 head -n 1 < <(yes)' y
expect 'mpirun -H node2 sh -c "exit 3"; echo $?' 3
expect 'mpirun -H node1 ./where : -H node2 ./absent; echo $?' \
    'MEP: rank 1 on node2: cannot run ./absent: no such program' 127
expect 'mpirun -H node2 sh -c "trap \"echo got it; exit 5\" TERM; touch ready; while sleep 0.1; do :; done" 2>/dev/null &
    until [ -e ready ]; do sleep 0.05; done; kill $!; wait $!; echo $?' 'got it' 5
expect 'mpirun -H node1 ./where : -H node2 false; echo $?' \
    'MEP: rank 1 on node2 exited with status 1 before MPI_Init, where the others wait for it' 1
expect 'mpirun -H node1,node2 -bootstrap-exec-args "-p 23" ./where; echo $?' \
    'ssh: .*refused.*cannot start the job on node2: the launcher has failed' 1
expect 'OMP_NUM_THREADS=9999 mpirun -f names -ppn 2 true' 'MEP: warning: more threads than CPUs: [^:]*'

# A host that comes up twice is still one node, and its ranks share its CPUs.
expect 'mpirun -H node2 ./where : -H node1:2 ./where : -H node2 ./where | cut -d" " -f2,5 | sed s/cpus=// | sort |
    cmp - <(sort real)'
expect 'mpirun --map-by node -H node1:1,node2:2 ./where' \
    '0/3 node1 node=1 .*' '1/3 node2 node=2 .*' '2/3 node2 node=2 .*'
expect 'mpirun -n 1 -f names ./where spawn 1 | sort' '0/1 node1 .*' 'child 0/1 node2 .*'
expect './spawner host=node2 1 ./where | sort' 'child 0/1 node2 .*' 'spawned 1'
expect 'mpirun ./spawner host=node2 1 ./absent + host=node2 wdir=/absent 1 true + host=node2 1 ./where 2>/dev/null | sort' \
    'child 0/1 node2 .*' 'failed: .* on node2 .* status 1 .*' 'failed: .* on node2 .* status 127 .*' 'spawned 1'

printf '%s\n' node1 node1 node2 node2 >pbs-nodes
expect 'PBS_NODEFILE=pbs-nodes mpirun -n 2 ./where' '0/2 node1 .*' '1/2 node2 .*'

# LSF is not free, so ssh stands in for its blaunch, which has the same arguments.
mkdir lsf
printf '#!/bin/sh\ntouch blaunch-ran\nexec ssh "$@"\n' >lsf/blaunch
chmod +x lsf/blaunch
expect 'LSF_BINDIR=$PWD/lsf LSB_MCPU_HOSTS="node1 1 node2 2" mpirun ./where && ls blaunch-ran' \
    '0/3 node1 .*' '1/3 node2 .*' '2/3 node2 .*' blaunch-ran

# Launchers that MEP lacks, and a script's choice beside the one that Slurm 23.11 makes for it.
expect 'I_MPI_HYDRA_BOOTSTRAP=pbsdsh I_MPI_HYDRA_BOOTSTRAP_EXEC=false PBS_NODEFILE=pbs-nodes mpirun -n 2 ./where' \
    'MEP: note: MEP reaches the hosts by ssh, not by pbsdsh' '0/2 node1 .*' '1/2 node2 .*'
expect 'HYDRA_BOOTSTRAP=slurm HYDRA_LAUNCHER_EXTRA_ARGS=--external-launcher I_MPI_HYDRA_BOOTSTRAP=ssh \
    SLURM_JOB_NODELIST=node2 mpirun ./where' '0/1 node2 .*'
! hash gdb || expect 'echo "shell hostname" | mpirun -gdb -H node2:2,node1 true' '.*\[0-1\] node2' '.*\[2\] node1'
