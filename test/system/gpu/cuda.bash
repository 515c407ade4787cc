# Source it instead of ../../support/script.bash, which it includes. It finds NVIDIA's cuda.h, builds the
# stand-in driver into the directory "stand-in", and sets `driver` to the setting that chooses the
# driver: the machine's own if that has a GPU, else the stand-in.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
[[ -v scratch ]] || source "$(dirname "${BASH_SOURCE[0]}")/../../support/script.bash"

for cuda_include in "${CUDA_HOME:-/usr/local/cuda}/include" "$tests/../build/cuda/include" ''; do
    [[ -e $cuda_include/cuda.h ]] && break
done
[[ $cuda_include ]] || skip "needs cuda.h: run maint/setup, or set CUDA_HOME"
cuda_flags=(-std=c11 -D_GNU_SOURCE -O2 -g -Wall -Wextra -Werror -isystem "$cuda_include")

mkdir stand-in
cc "${cuda_flags[@]}" -shared -fPIC -pthread -Wl,-soname,libcuda.so.1 \
    "$tests"/system/gpu/stand-in{,-copies,-virtual}.c -o stand-in/libcuda.so.1
cc "${cuda_flags[@]}" -shared -fPIC "$tests/system/gpu/stand-in-gdrcopy.c" stand-in/libcuda.so.1 \
    -o stand-in/libgdrapi.so.2
stand_in=LD_LIBRARY_PATH=$PWD/stand-in${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

# build_on_device PROGRAM. It is linked with the stand-in's name, which is the real driver's too.
build_on_device() {
    "$prefix/bin/mpicc" "${cuda_flags[@]}" -Wno-stringop-overflow -fopenmp "$tests/system/gpu/$1.c" \
        -Wl,--as-needed stand-in/libcuda.so.1 -o "$1"
}

build_on_device probe
# shellcheck disable=SC2034 # for the scripts that source this
if ./probe 2>/dev/null; then driver=TEST_DRIVER=real; else driver=$stand_in; fi
