#!/usr/bin/env bash
# Jobs under a real Slurm with two nodes: by srun, and by mpirun in a batch script.
# shellcheck disable=SC2016 # the shells on the hosts expand these
# shellcheck source-path=SCRIPTDIR source=servers.bash
source "$(dirname "$0")/servers.bash"

hash munged slurmctld slurmd srun sbatch || skip "needs Slurm's daemons and commands"
(($(nproc) > 1)) || skip "needs two CPUs"
make_named_hosts
build program system/launch/where.c
build victim system/faults/victim.c
build restart support/programs/restart.c

mkdir state munge tmp-node{1,2}
cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=node1
SlurmUser=root
AuthInfo=socket=$scratch/munge/socket
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool-%n
SlurmctldLogFile=$scratch/slurmctld.log
SlurmdLogFile=$scratch/slurmd-%n.log
TmpFS=$scratch/tmp-%n
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1,bf_interval=1
GresTypes=gpu
NodeName=node[1-2] Gres=gpu:3 $(slurmd -C | grep -oE 'CPUs=.*ThreadsPerCore=[0-9]+')
PartitionName=all Nodes=ALL Default=YES
END
# Nothing above uses cgroups, and the hosts do not see the machine's, but slurmd wants a version.
echo CgroupPlugin=cgroup/v1 >cgroup.conf
# Slurm takes any device for a GPU.
echo Name=gpu File=/dev/null,/dev/zero,/dev/full >gres.conf
export SLURM_CONF=$scratch/slurm.conf
(umask 077 && head -c 64 /dev/urandom >munge/key)
on_host 0 munged --force --key-file="$scratch/munge/key" --socket="$scratch/munge/socket" \
    --pid-file=/run/munged.pid --seed-file=/run/munged.seed --log-file="$scratch/munged.log" 2>/dev/null
{ on_host 0 slurmctld && on_host 0 slurmd && on_host 1 slurmd; } || fail_with_logs "Slurm does not start"
eventually 'both nodes' on_node1 '[[ $(sinfo -h -o "%D %t") == "2 idle" ]]'

# batch 'SBATCH OPTIONS' 'SCRIPT' LINE...
batch() {
    printf '#!/bin/bash\n%s\ntouch finished\n' "$2" >job.sh
    expect "rm -f finished job.out && sbatch -Q -o job.out $1 job.sh &&
        timeout 50 sh -c 'until [ -e finished ]; do sleep 0.05; done' || squeue; cat job.out" "${@:3}"
}

four=('0/4 node1 node=2 .*' '1/4 node1 node=2 .*' '2/4 node2 node=2 .*' '3/4 node2 node=2 .*')

expect 'srun -Q --mpi=pmi2 -N 2 --ntasks-per-node 2 ./program' "${four[@]}"
expect 'srun -Q --mpi=pmi2 -N 1 -n 2 --exclusive --cpu-bind=map_cpu:1,0 ./program | cut -d= -f4' 1 0
expect 'srun -Q --mpi=pmi2 -N 1 -n 1 ./restart nothing' 'nothing: 0'
expect 'srun -Q --mpi=pmi2 -N 2 -n 3 sh -c "./restart first && ./restart last" | sort' \
    'first: 3' 'first: 3' 'first: 3' 'last: 3' 'last: 3' 'last: 3'
expect '! MEP_CONNECT_TIMEOUT=1 srun -Q --mpi=pmi2 -N 2 ./restart leaves 2>errors &&
    grep -o "MPI_Session_init needs all ranks" errors' 'MPI_Session_init needs all ranks'
expect 'srun -Q --mpi=pmi2 -N 2 ./program spawn 1 | sort' '0/2 node1 .*' '1/2 node2 .*' 'child 0/1 .*'

# A dead rank ends the step, also if it is alone on its node.
for job in '-N 1 -O -n 3 ./victim end KILL' '-N 2 -n 3 -m cyclic ./victim rts-sent 0'; do
    expect "srun -Q --mpi=pmi2 $job 2>/dev/null; echo \$?" 137
done

# shellcheck source=pmix.bash
source "$tests/system/hosts/pmix.bash"

# Tasks that cannot find each other end, but a lone program runs.
expect 'srun -Q --mpi=none -N 2 -n 3 ./program 2>errors; echo $?; grep ^MEP errors | uniq' 1 \
    'MEP: MEP cannot join the tasks of srun into one job: use srun --mpi=pmix or --mpi=pmi2, or mpirun; .*'
expect 'srun -Q --mpi=none -n 1 ./program' '0/1 .*'
expect 'srun -Q -N 2 mpirun -launcher fork -n 1 ./program | sort' '0/1 node1 .*' '0/1 node2 .*'
expect 'salloc -Q -N 2 -n 4 ./program spawn 3 | sort' \
    '0/1 node1 .*' 'child 0/3 .*' 'child 1/3 .*' 'child 2/3 .*'

batch '-N 2 --ntasks-per-node 2' "$(sed -n '/^```sh/,/^```/{/^`/!p}' "$tests/../doc/running.md")" \
    "${four[@]}" "${four[@]}"
(($(head -n 4 output | cut -d' ' -f2,5 | sort -u | wc -l) == 4)) || fail "mpirun's ranks share CPUs"

batch '-N 2 --ntasks-per-node 2' '
./program
mpirun -n 2 printenv SLURM_NTASKS_PER_NODE
mpirun -n 2 ./program
mpirun -H node2:2,node1 ./program
mpirun -H node2 ./program : -H node1 ./program : -H node2:2 ./program
mpirun -n 1 ./program spawn 2 | sort' \
    '0/1 node1 .*' 2 2 '0/2 node1 .*' '1/2 node2 .*' \
    '0/3 node2 .*' '1/3 node2 .*' '2/3 node1 .*' \
    '0/4 node2 node=3 .*' '1/4 node1 .*' '2/4 node2 node=3 .*' '3/4 node2 node=3 .*' \
    '0/1 node1 .*' 'child 0/2 node1 .*' 'child 1/2 node2 .*'

batch '-N 1 -w node1' 'mpirun -H node1,node2 true; echo $?' 'srun: error: .*the launcher has failed' 1

# A hybrid job's ranks get all its CPUs, and a small job's stay within its own.
batch '-N 2 --ntasks-per-node 1 --cpus-per-task 2' 'mpirun nproc; SRUN_CPUS_PER_TASK=2 mpirun nproc' 2 2 2 2
batch '-n 1' 'mpirun -n 2 nproc | uniq | cmp - <(nproc) && echo inside' inside

# The ranks of a host share all that the job has there, however the job has asked for it.
cat >has <<<'#!/bin/sh
echo "$PMI_RANK $SLURMD_NODENAME $SLURM_LOCALID $(nproc) $CUDA_VISIBLE_DEVICES"'
chmod +x has
batch '-N 2 -n 3 --gpus-per-task 1 --gpu-bind single:1' '
SRUN_CPUS_PER_TASK=1 mpirun -genvall -bind-to none ./has | sort
CUDA_VISIBLE_DEVICES=1,0 mpirun -ppn 1 printenv CUDA_VISIBLE_DEVICES SLURM_GPUS_PER_TASK | sort' \
    '0 node1 0 2 0,1' '1 node1 1 2 0,1' '2 node2 0 1 0' 1 1 1,0 1,0
batch '-N 2 -n 4 --gpus 4' 'mpirun -H node2 ./has' '0 node2 0 2 0'

# What Slurm sets for one host stays there.
printf '#!/bin/sh\necho export TMPDIR=/tmp/.; echo export SLINGSHOT_VNIS=$SLURMD_NODENAME\n' >prolog
chmod +x prolog
batch '-N 2 --export NONE' "export PATH='$prefix/bin':\$PATH SLURM_CONF='$SLURM_CONF'"'
export SLURM_TASK_PROLOG=$PWD/prolog TMPDIR=/tmp SLINGSHOT_VNIS=first OWN=kept
mpirun -envall sh -c "echo \$SLINGSHOT_VNIS \$TMPDIR \$OWN" | sort' 'node1 /tmp/. kept' 'node2 /tmp/. kept'

# Slurm 23.11 sets these, and this Slurm does not know the option.
mkdir later
printf '#!/bin/bash\necho "$*" | grep -o -e --external-launcher -e --comment=mine | sort -u | xargs
exec %q "${@/#--external-launcher/--quiet}"\n' "$(type -P srun)" >later/srun
chmod +x later/srun
batch '-N 2 -n 4' '
export {HYDRA,I_MPI_HYDRA}_BOOTSTRAP=slurm
export {HYDRA_LAUNCHER_EXTRA_ARGS,I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS,{OMPI,PRTE}_MCA_plm_slurm_args}=--external-launcher
srun --mpi=pmi2 -N 1 -n 1 ./program
PATH=$PWD/later:$PATH
I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS=--comment=mine OMPI_MCA_plm_rsh_args=-oNone mpirun -n 1 ./program
mpirun -H node1 true : -H node2 true : -H node1:2 true | wc -w' \
    '0/1 node1 .*' '--comment=mine --external-launcher' '0/1 node1 .*' 0

# A heterogeneous job's components are one pool of hosts.
batch '-n 2 -w node2 --gpus-per-task 1 : -n 1 -w node1' '
mpirun ./program
mpirun -bind-to none -H node1,node2 ./has | sort
mpirun -n 1 -H node1 ./program spawn 1 | sort' \
    '0/3 node2 .*' '1/3 node2 .*' '2/3 node1 .*' '0 node1 0 1 ' '1 node2 0 2 0,1' '0/1 node1 .*' 'child 0/1 node1 .*'
