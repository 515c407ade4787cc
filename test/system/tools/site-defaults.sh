#!/usr/bin/env bash
# The site's file gives defaults to the library, mpirun and the tools, below any variable of a user.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"
build algorithms support/programs/algorithms.c

# A copy, since other tests use the installation meanwhile.
mkdir -p copy/etc
cp -a "$prefix"/{bin,lib,libexec} copy
prefix=$PWD/copy conf=$PWD/copy/etc/mep.conf at='/.*/copy/etc/mep.conf'
export LD_LIBRARY_PATH=$prefix/lib PATH=$prefix/bin:$PATH

# try STATUS [K=V...] COMMAND...
try() {
    local status=0
    last_job=${*:2}
    timeout -k 5 30 env "${@:2}" </dev/null >output 2>&1 || status=$?
    ((status == $1)) || fail "exit status $status"
}

try 0 mepinfo site
expect_lines "  file: $at  \(absent\)"

printf '\xef\xbb\xbf# Ours\r\nMEP_ENDPOINTS=9\r\n\r\n export MEP_ENDPOINTS = "3" # later\r\n' >"$conf"
printf 'MEP_SHM_EAGER_THRESHOLD=1K\t# small\rMEP_REPORT=on\nMEP_NIC=\nFI_PROVIDER=absent' >>"$conf"
try 0 UCX_NET_DEVICES=lo mepinfo site settings transports
expect_lines "  MEP_ENDPOINTS=3  \(from $at, line 4\)" '  MEP_NIC=auto  \(default\)' \
    "  MEP_SHM_EAGER_THRESHOLD=1024  \(from $at, line 5\)" '  line 8: FI_PROVIDER=absent' \
    '  ofi: not available: .*FI_PROVIDER=absent.*'
try 0 I_MPI_THREAD_MAX=5 MEP_EAGER_THRESHOLD=2K MEP_REPORT=default mepinfo site settings
expect_lines '  MEP_ENDPOINTS=5  \(from I_MPI_THREAD_MAX\)' '  MEP_REPORT=0  \(default\)' \
    '  MEP_SHM_EAGER_THRESHOLD=2048 .*' '  line 4: MEP_ENDPOINTS=3  \(overruled by a variable\)'

# With no mpirun, as under srun, and with the library named by a relative path.
try 0 LD_LIBRARY_PATH=copy/lib ./algorithms 8
expect_lines "MEP: setting: MEP_ENDPOINTS=3, from $at"
! try_job MEP_FABRICS=ofi ./algorithms 8 || fail "the provider is not the site's"
expect_lines '.*FI_PROVIDER=absent.*'
job MEP_FABRICS=ofi FI_PROVIDER=tcp ./algorithms 8

printf '%s\n' FI_TCP_IFACE=lo >"$conf"
try 0 -u FI_TCP_IFACE -u FI_NET_IFACE UCX_NET_DEVICES=lo FI_PROVIDER=tcp mepinfo transports
[[ $(sed -n '/ofi:/,/ucx:/{/NIC/p}' output) == '    NIC lo: a candidate, 127.0.0.1/8' ]] || fail "other NICs"

printf '%s\n' MEP_PIN_DOMAIN=socket MEP_PERHOST=1 >"$conf"
preview=(HWLOC_SYNTHETIC='pack:2 core:2 pu:1' mpirun --dry-run -hosts 'a,b' -np 2 true)
try 0 "${preview[@]}"
expect_lines '0 a 0-1' '1 b 0-1'
try 0 I_MPI_PIN_PROCESSOR_LIST=3,2 I_MPI_PERHOST=2 "${preview[@]}"
expect_lines '0 a 3' '1 a 2'
printf '%s\n' HYDRA_LAUNCHER=absent >"$conf"
! try_job ./algorithms 8 || fail "the launcher is not the site's"
expect_lines '.*absent.*'

printf '%s\n' 'mep-tuning 1' 'bcast * * * shm_tree' end >copy/etc/site.tuning
printf '%s\n' 'mep-tuning 1' 'bcast * * * shm' end >own.tuning
for line in MEP_ADJUST_BCAST=shm_tree MEP_TUNING_FILE=site.tuning; do
    echo $line >"$conf"
    job ./algorithms 8
    expect_lines '8 shm_tree'
    job MEP_TUNING_FILE=own.tuning ./algorithms 8
    expect_lines '8 shm'
    job MPIR_CVAR_BCAST_INTRA_ALGORITHM=binomial ./algorithms 8
    ! grep -x '8 shm_tree' output || fail "the site's choice has won"
done
echo damaged >copy/etc/site.tuning
job meptune --time 1 --max-bytes 8 barrier

while IFS='|' read -r line message; do
    printf '# Ours\n%s\n' "$line" >"$conf"
    try 1 MEP_WAIT=spin mepinfo site
    expect_lines "MEP: $at, line 2: $message"
done <<'END'
MEP_WAIT=doze|MEP_WAIT=doze is not valid: use auto, spin or sleep
MEP_ADJUST_BCAST=fastest|MEP_ADJUST_BCAST=fastest is not valid: .*
MEP_WIAT=spin|MEP_WIAT is neither a setting .*
I_MPI_FABRICS=shm|write MEP_FABRICS in place of I_MPI_FABRICS
FI_PROVIDER=“verbs”|the value of FI_PROVIDER is not ASCII
MEP_NIC="eth0|quotes must enclose .*
FI_PROVIDER_PATH=$HOME/lib|\$ is not expanded.*
setenv MEP_WAIT spin|'setenv MEP_WAIT spin' is not NAME=VALUE
END
! try_job ./algorithms 8 || fail "the job has started"
[[ $(grep -c 'line 2' output) == 1 ]] || fail "not one message"
iconv -t UTF-16 <<<MEP_WAIT=spin >"$conf"
try 1 ./algorithms 8
expect_lines "MEP: cannot read $at: it is not text in ASCII or UTF-8"
