# pester HOST PORT: calls a port of the test's own job without its secret, and prints what it learns.
# The silent calls stay open until the shell ends.
pester() {
    local line bytes
    for _ in {1..80}; do
        exec {line}<>"/dev/tcp/$1/$2"
    done
    printf 'cut short' >&"$line"
    : <>"/dev/tcp/$1/$2"
    # The first begins as the proxy of the first host once did.
    for words in '\0\0\0\0%12s' 'cmd=initack pmiid=0\n'; do
        exec {line}<>"/dev/tcp/$1/$2"
        # shellcheck disable=SC2059 # the words are the format
        printf "$words" >&"$line"
        bytes=$({ timeout 20 cat <&"$line" 2>/dev/null || (($? != 124)) || seq 99; } | wc -c)
        # A challenge and a refusal.
        ((bytes <= 16)) && echo refused || echo "heard $bytes bytes, or was not hung up on"
    done
}
