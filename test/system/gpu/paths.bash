# What the tests of a message's way share. Source it after cuda.bash.
# shellcheck disable=SC2034 # the patterns are for those tests
build_on_device path

# path SENDER RECEIVER [K=V...] BYTES [MODE]: the first two match the counts of two messages
path() {
    local sender=$1 receiver=$2 settings=()
    shift 2
    while [[ $1 == *=* ]]; do
        settings+=("$1")
        shift
    done
    job "${stand_in:?}" "${settings[@]}" ./path "$@"
    expect_lines "sender $sender" "receiver $receiver"
}

nothing='copies=0 .* opens=0 mapped=0'
mapped='copies=0 .* mapped=2'
copied='copies=2 pinned=0 .* opens=0 mapped=0'
one_segment='copies=2 pinned=2 overlapped=0 waits=0 opens=0 mapped=0'
