#!/usr/bin/env bash
# MEP's own declarations of the CUDA driver's ABI agree with NVIDIA's cuda.h.
# shellcheck source-path=SCRIPTDIR source=cuda.bash
source "$(dirname "$0")/cuda.bash"

cc "${cuda_flags[@]}" "$tests/system/gpu/declarations.c" -o functions
./functions >output || fail "a function has another symbol"

# One program prints every constant, size and field that MEP declares, with either header.
ours=$tests/../src/mpid/ch4/netmod/mep/memory/cuda/cuda_types.h
{
    cat <<'END'
#include <stddef.h>
#include <stdio.h>
#define SHOW(value) printf("%s %ld\n", #value, (long)(value));
#define FIELD(name) SHOW(offsetof(CUDA_MEMCPY2D, name)) SHOW(sizeof((CUDA_MEMCPY2D){0}.name))
int main(void) {
END
    sed -nE 's/^ +(CU[A-Z_]+) = .*/SHOW(\1)/p
        s/^(typedef .*|\} )\b(CU\w+);/SHOW(sizeof(\2)) SHOW(_Alignof(\2))/p
        s/^ +.*\b((src|dst)\w+|WidthInBytes|Height);/FIELD(\1)/p' "$ours"
    echo '}'
} >show.c
cc "${cuda_flags[@]}" -include "$ours" show.c -o ours
cc "${cuda_flags[@]}" -include cuda.h show.c -o theirs
diff <(./ours) <(./theirs) >output || fail "a type or a constant differs"
./ours >output
expect_lines 'CUDA_ERROR_NOT_READY 600' 'sizeof\(CUipcMemHandle\) 64' 'sizeof\(CUdeviceptr\) 8' \
    'offsetof\(CUDA_MEMCPY2D, Height\) [0-9]+'
