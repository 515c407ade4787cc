# The jobs of hosts-slurm.sh under srun --mpi=pmix.
# shellcheck disable=SC2016,SC2154 # the shells on the hosts expand these; that script sets those

# shellcheck disable=SC2046 # they are several words
gcc -fsyntax-only -x c -I"$tests/../src" $(pkg-config --cflags pmix) - <<'END' || fail "PMIx has another ABI"
#define _GNU_SOURCE
#include "util/pmix_abi.h"
#include <pmix.h>
#define SAME(a, b) _Static_assert((a) == (b), #a)
SAME(MEP_PMIX_BOOL, PMIX_BOOL);
SAME(MEP_PMIX_STRING, PMIX_STRING);
SAME(MEP_PMIX_UINT32, PMIX_UINT32);
SAME(MEP_PMIX_GLOBAL, PMIX_GLOBAL);
SAME(MEP_PMIX_OPERATION_SUCCEEDED, PMIX_OPERATION_SUCCEEDED);
SAME(MEP_PMIX_RANK_WILDCARD, PMIX_RANK_WILDCARD);
SAME(sizeof(struct mep_pmix_proc), sizeof(pmix_proc_t));
SAME(offsetof(struct mep_pmix_proc, rank), offsetof(pmix_proc_t, rank));
SAME(sizeof(struct mep_pmix_value), sizeof(pmix_value_t));
SAME(offsetof(struct mep_pmix_value, data), offsetof(pmix_value_t, data));
SAME(sizeof(struct mep_pmix_info), sizeof(pmix_info_t));
SAME(offsetof(struct mep_pmix_info, value), offsetof(pmix_info_t, value));
END
build names system/launch/names.c
printf '#!/bin/sh\nPMI_RANK=$PMIX_RANK exec ./victim "$@"\n' >victim-by-pmix
chmod +x victim-by-pmix

expect 'srun -Q --mpi=pmix -N 2 --ntasks-per-node 2 ./program' "${four[@]}"
expect 'srun -Q --mpi=pmix -N 2 -n 3 -m cyclic ./program spawn 1 | sort' \
    '0/3 node1 node=2 .*' '1/3 node2 node=1 .*' '2/3 node1 node=2 .*' 'child 0/1 .*'
expect 'srun -Q --mpi=pmix -n 1 sh -c "./restart first && ./restart last"' 'first: 0' 'last: 0'
expect '! srun -Q --mpi=pmix -N 2 ./restart nests 2>errors &&
    grep -oE "only one MPI program|takes no process back" errors | sort -u' \
    'only one MPI program' 'takes no process back'
expect 'srun -Q --mpi=pmix -N 2 ./names publish a b 2>&1 | sort -u' \
    'MEP: the names of services are not kept under PMIx; .*' 'publish: MPI_ERR_.*'
expect 'srun -Q --mpi=pmix -N 2 mpirun -launcher fork -n 1 ./program | sort' \
    '0/1 node1 .*' '0/1 node2 .*'

# A dead rank ends the step, also if it is alone on its node.
for job in '-N 1 -O -n 3 ./victim-by-pmix end KILL' '-N 2 -n 3 -m cyclic ./victim-by-pmix rts-sent 0'; do
    expect "srun -Q --mpi=pmix $job 2>/dev/null; echo \$?" '1(37)?'
done

# Only a launcher that offers PMIx has the library loaded. Without it, a lone program still runs.
expect 'for run in "srun -Q --mpi=pmix" "srun -Q --mpi=pmi2" "mpirun -launcher fork"; do
    $run -n 1 env LD_DEBUG=files ./program 2>&1 | grep -c "file=libpmix.*dynamically loaded" || true
done' 1 0 0
mkdir broken
touch broken/libpmix.so.2
expect 'srun -Q --mpi=pmix -N 2 env LD_LIBRARY_PATH=broken ./program 2>errors; echo $?
    grep ^MEP errors | uniq; srun -Q --mpi=pmix -n 1 env LD_LIBRARY_PATH=broken ./program' 1 \
    "MEP: cannot join the launcher's tasks by PMIx: broken/libpmix.so.2: .* LD_LIBRARY_PATH, .*" '0/1 .*'
