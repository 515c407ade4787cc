# Runs short.c. Source it after script.bash.
build short system/faults/short.c

# run TRANSPORT VICTIMS SETUP [ARGUMENT...]: four ranks, of which those that match the glob VICTIMS
# get the arguments and are started by SETUP, a line of shell that ends in a command such as exec.
# shellcheck disable=SC2016,SC2034,SC2154 # the rank expands them; script.bash has the variables
run() {
    local settings=(FI_TCP_IFACE=lo FI_NET_IFACE=lo "UCX_TLS=${ucx_transports:-tcp,self}"
        UCX_NET_DEVICES=lo HYDRA_IFACE=lo)
    case $1 in
    ofi | ucx) settings+=("MEP_FABRICS=$1") ;;
    mixed) settings+=(MPIR_CVAR_NUM_CLIQUES=2) ;;
    esac
    last_job=$*
    status=0
    "${around[@]}" env "${settings[@]}" timeout -k 5 40 "$prefix/bin/mpirun" -np 4 bash -c \
        'if [[ $PMI_RANK == $1 ]]; then eval "$2" ./short "${@:3}"; else exec ./short; fi' - \
        "${@:2}" </dev/null >output 2>&1 || status=$?
}
around=()

# went_on [WARNING]: the last job succeeded, and MEP said only this, once.
went_on() {
    ((status == 0)) || fail "exit status $status"
    expect_lines 'all is right'
    (($(grep -c '^MEP: ' output) == $#)) || fail "expected $# lines of MEP's"
    (($# == 0)) || expect_lines "MEP: warning: rank [0-3] .*$1.*"
}
