#!/usr/bin/env bash
# configure names all that is missing at once, and finds a Python beside one that is too old.
# shellcheck source=test/support/script.bash
source "$(dirname "$0")/../../support/script.bash"

# refuses [K=V | OPTION]...
refuses() {
    last_job="configure $*"
    rm -rf build && mkdir build
    ! env -C build PATH="$PWD/bin" "$tests/../configure" "$@" >output 2>&1 || fail 'it went on'
}

[[ -x $tests/../configure && ! -e $tests/../config.status ]] || skip 'needs a source tree that is not configured'
python=$(python3 -c 'import sys; print(sys.executable)')
mkdir bin
cp -s /usr/bin/* bin 2>/dev/null || true
rm -f bin/{patch,xz,python3*}
ln -s "$(type -P false)" bin/python3
ln -s "$python" bin/python3.11

mkdir -p old/rdma
echo '#define HWLOC_API_VERSION 0x10b00' >old/hwloc.h
echo '#error' | tee old/{rdma/fabric.h,gpfs_fcntl.h} >/dev/null
refuses CXX=false FC=false CPPFLAGS="-I$PWD/old -I$tests/system/file-systems/include" \
    --with-file-system=ufs+lustre,gpfs
expect_lines 'checking for Python 3.9 or later... python3.11' 'checking for linux/lustre/lustre_user.h... yes' \
    '  patch \(Debian: patch; RHEL: patch\)' '  xz \(Debian: xz-utils; RHEL: xz\)' '  a C\+\+ compiler .*' \
    '  GNU Fortran 10 or later, which false is not .*' '  .*libfabric.* RHEL: libfabric-devel\)' \
    '  hwloc 2.1 or later .*' '  gpfs_fcntl.h, for --with-file-system=gpfs .*'
[[ build/found/python3 -ef $python ]] || fail 'the build would not get the newer Python'

refuses --with-file-system=ufs+pvfs2
expect_lines ".*there is no driver 'pvfs2'.*"

rm -f bin/{cc,gcc,clang,apt-get}
refuses PYTHON=python3 CC=
expect_lines '  Python 3.9 or later, which python3 is not .*' '  C, C\+\+ and Fortran compilers .*' '  xz .*'
