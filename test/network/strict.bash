# Builds the strict provider (see strict.h), and has every job load it. Source it after script.bash.
mkdir strict
cc -std=gnu11 -D_GNU_SOURCE -O1 -g -Wall -Wextra -Werror -shared -fPIC -fvisibility=hidden \
    -DREAL_LIBRARY="\"$(realpath "$(cc -print-file-name=libfabric.so)")\"" \
    "${tests:?}"/network/strict-*.c -o strict/libfabric.so.1
export LD_LIBRARY_PATH=$PWD/strict${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} MEP_FABRICS=ofi
