# Where fetch keeps the guest's kernel, and the files that it starts with.
# shellcheck disable=SC2034
kernel=${XDG_CACHE_HOME:-$HOME/.cache}/mep-tests/guest-kernel
