#!/usr/bin/env bash
# The page in a browser: for a real job with awkward text, and for one of 4,096 ranks.
# shellcheck source-path=SCRIPTDIR source=profile.bash
source "$(dirname "$0")/profile.bash"

hash chromium 2>/dev/null || skip "chromium is not installed"

# browse PAGE: lets visit.js use it, and puts what that saw into the file "output".
browse() {
    local options=(--headless --disable-gpu --disable-quic --no-first-run --disable-sync
        --disable-background-networking --disable-component-update --window-size='1400,1000'
        --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir="$scratch/browser")
    ((EUID != 0)) || options+=(--no-sandbox)
    cat "$1" <(echo '<script>') "$tests/system/profile/visit.js" <(echo '</script>') >visited.html
    timeout -k 5 100 chromium "${options[@]}" --dump-dom "file://$scratch/visited.html" \
        >document 2>output || fail "chromium failed"
    sed -n 's/^seen: //p' document | sed 's/&lt;/</g; s/&gt;/>/g; s/&amp;/\&/g' >output
    expect_lines 'foreign elements 0' 'resources 0' 'painted ranks traffic load'
}

build jobs system/profile/jobs.c
job MEP_STATS=html ./jobs threads '</script><img src=x>' '<!--<script>' $'"\\&é\xff'
browse stats.html
grep -qxF "command ./jobs threads '</script><img src=x>' '<!--<script>' '\"\\&é�'" output ||
    fail "the command is not shown as it was"
expect_lines 'function MPI_Sendrecv .* 12,000 188 KiB .*' 'size 32 B .* 4,000 93.8 KiB .*' \
    'endpoint 5 .* 4,000 93.8 KiB 1' 'corner rank 0 → rank 0 93.8 KiB in 6,000 messages .*' \
    'site MPI_Sendrecv use_threads[^ ]* /.*/jobs\+0x[0-9a-f]+ .* 2 [0-9.]+' 'last rank On .*'

"$tests/system/profile/enlarge" stats.html 4096 >large.html
browse large.html
expect_lines 'corner ranks 0–[0-9]+ → ranks 0–[0-9]+ .*' \
    'zoomed rank 0 → rank 0 0 B in 0 messages <img src=x>0 → <img src=x>0' \
    'last rank On <img src=x>63: .*' 'elements [0-9]{3,4}'
