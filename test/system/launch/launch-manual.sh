#!/usr/bin/env bash
# The commands of doc/running.md print what it shows, and it lists just the options that there are.
# shellcheck source-path=SCRIPTDIR source=launch.bash
source "$(dirname "$0")/launch.bash"

manual=$tests/../doc/running.md
replay < <(sed -E '/^    /!s/.*//; s/^    //' "$manual")

# shellcheck disable=SC2016 # the backquotes are Markdown's
sed -n '/^## Options/,$p' "$manual" | cut -d'|' -f2 | grep -oE '`-[^` ]+' | sed -E 's/`-+//' | sort >listed
grep -E '^    \{"' "$tests/../src/pm/cli/options.c" | cut -d'"' -f2 | tr '|' '\n' | grep . >known
grep -E '^     "[a-z|-]+",$' "$tests/../src/pm/cli/options.c" | cut -d'"' -f2 | tr '|' '\n' >>known
last_job='the manual against the table of options'
sort known | diff - listed >output || fail "they differ"
