#!/usr/bin/env bash
# Meson's dependency('mpi') finds C, C++ and Fortran, given only the wrappers on PATH.
# shellcheck source-path=SCRIPTDIR source=install.bash
source "$(dirname "$0")/install.bash"
need meson ninja

# Meson would prefer the pkg-config files of an Open MPI on this machine.
run env PATH="$prefix/bin:$PATH" PKG_CONFIG_LIBDIR=/nonexistent meson setup build "$project"
run ninja -C build -v
expect_no_leak
expect_sums build/sum-{c,cxx,fortran}
