# Builds the mock of Lustre and GPFS. `mock` has the variables that put a program on it.
# shellcheck source=test/support/script.bash
source "$(dirname "${BASH_SOURCE[0]}")/../../support/script.bash"

here=$tests/system/file-systems
read -ra compiler < <("$prefix/bin/mpicc" -show)
compiler=("${compiler[0]}" -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Werror -isystem "$here/include")
"${compiler[@]}" -shared -fPIC -Wl,-soname,libgpfs.so "$here/mock.c" -o libgpfs.so -ldl
mkdir mock
# shellcheck disable=SC2034 # for the scripts that source this
mock=("LD_PRELOAD=$PWD/libgpfs.so" "MOCK_DIRECTORY=$PWD/mock")
