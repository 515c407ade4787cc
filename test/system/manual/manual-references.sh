#!/usr/bin/env bash
# The manual's links lead somewhere, the README lists every page, and the settings named exist.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"

top=$(dirname "$tests")
pages=("$top"/README.md "$top"/doc/*.md)

anchors_of() {
    sed -nE 's/^#+ //p' "$1" | tr '[:upper:] ' '[:lower:]-' | tr -cd 'a-z0-9_\n-'
}

for page in "${pages[@]}"; do
    name=${page#"$top/"}
    [[ $name == README.md ]] || grep -qF "]($name) |" "$top/README.md" ||
        echo "README.md does not list $name"
    while IFS='#' read -r file anchor; do
        target=$(dirname "$page")/${file:-${page##*/}}
        if [[ ! -e $target ]] || { [[ $anchor ]] && ! grep -qx -- "$anchor" <(anchors_of "$target"); }; then
            echo "$name: no $file${anchor:+#$anchor}"
        fi
    done < <(grep -oE '\]\([^):]+\)' "$page" | sed -E 's/^..//; s/.$//')
done >output

"$prefix/bin/mepinfo" --markdown | cut -d'`' -f2 >settings
grep -ohE '\bMEP_[A-Z_]*[A-Z]\b' "${pages[@]}" | sort -u | grep -vxFf settings |
    sed 's/$/ is no setting/' >>output || true
[[ ! -s output ]] || fail "the manual has errors"
