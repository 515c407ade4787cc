#!/usr/bin/env bash
# Each pkg-config file is enough to build a program, and names nothing but MPI.
# shellcheck source-path=SCRIPTDIR source=install.bash
source "$(dirname "$0")/install.bash"
need pkg-config gcc g++ gfortran
export PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig

# check PACKAGE COMPILER SOURCE
check() {
    local flags
    run pkg-config --static --cflags --libs "$1"
    expect_no_leak
    # shellcheck disable=SC2162 # pkg-config escapes unusual bytes
    LC_ALL=C read -a flags <output
    quietly "$2" "$project/$3" "${flags[@]}" -o "$1"
    expect_sums "./$1"
}
check mep gcc sum.c
check mep-cxx g++ sum.cpp
check mep-fort gfortran sum.f90
check mpich gcc sum.c

run pkg-config --exact-version 4.0.2 mpich
for variable in cxxflags fflags fcflags; do
    run pkg-config --variable $variable mpich
    expect_lines "-I$at/include"
done

# Libtool would read a library's own dependencies from these.
quietly find "$prefix/lib" -name '*.la'
