#!/usr/bin/env bash
# A copy of the installation uses only itself, and after relocate no file of it names the original.
# shellcheck source-path=SCRIPTDIR source=install.bash
source "$(dirname "$0")/install.bash"
need pkg-config gfortran
unset LD_LIBRARY_PATH

original=$prefix
cp -a "$original" moved-1+a
prefix=$PWD/moved-1+a
at=${prefix//+/[+]}
ln -s "$prefix/bin/mpif90" linked

quietly "$prefix/bin/mpicc" "$project/sum.c" -o c
quietly ./linked "$project/sum.f90" -o fortran
expect_sums ./c ./fortran
for file in c fortran "$prefix"/bin/{mepcheck,meptune,mpichversion,mpivars} "$prefix"/lib/libmpi{cxx,fort}.so; do
    run ldd "$file"
    expect_lines "\slibmpi.so.12 => $at/.*"
done

# A wrapper that is copied alone stays with its installation.
cp "$original/bin/mpicc" alone
run ./alone -show-compile-info
grep -qF -- "-I$original/include" output || fail "it has lost its installation"

refuse "$prefix/libexec/mep/relocate" '/opt/a b'
expect_lines "relocate: the prefix '/opt/a b' must have .*"
quietly "$prefix/libexec/mep/relocate" /usr
quietly "$prefix/libexec/mep/relocate"
! grep -rIlF "$original/" "$prefix"/{bin,lib,libexec,share/modulefiles} >output || fail "these name the original"
run env PKG_CONFIG_LIBDIR="$prefix/lib/pkgconfig" pkg-config --variable libdir mep
expect_lines "$at/lib"
# shellcheck disable=SC2016 # the inner shell expands it
run sh -c '. "$0/bin/mpivars.sh"; command -v mpirun; mpicc -show-compile-info' "$prefix"
expect_lines "$at/bin/mpirun" "-I$at/include"
grep -qF "prepend-path PATH {$prefix/bin}" "$prefix"/share/modulefiles/mep/* || fail "the module file is stale"
