AC_INIT([MEP], [0.1.0], [], [mep])
AC_CONFIG_SRCDIR([src/mpid/ch4/netmod/mep/mep_pre.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_CANONICAL_HOST
AS_CASE([$host_os], [linux*], [], [AC_MSG_ERROR([MEP runs on Linux only])])

dnl MPICH gets the user's flags, not Autoconf's default of -g, which would slow its build.
AC_SUBST([USER_CFLAGS], [$CFLAGS])
AC_PROG_CC
AC_PROG_CXX
AC_PROG_FC
AS_IF([test -z "$FC"], [AC_MSG_ERROR([a Fortran compiler is needed (Debian: gfortran)])])
AM_PROG_AR
LT_INIT([disable-static])

AC_LANG_PUSH([Fortran])
AC_MSG_CHECKING([whether $FC takes -fallow-argument-mismatch])
mep_fcflags=$FCFLAGS
FCFLAGS=-fallow-argument-mismatch
AC_COMPILE_IFELSE([AC_LANG_PROGRAM()],
    [AC_SUBST([MISMATCH_FCFLAGS], [$FCFLAGS]) AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])])
FCFLAGS=$mep_fcflags
AC_LANG_POP([Fortran])

dnl Only libfabric's headers are needed here: the library is loaded when a job uses the network.
AC_CHECK_HEADER([rdma/fabric.h], [],
    [AC_MSG_ERROR([libfabric's headers are needed (Debian: libfabric-dev)])])
AC_CHECK_DECL([UCP_OP_ATTR_FLAG_NO_IMM_CMPL], [mep_ucx=yes],
    [AC_MSG_WARN([without UCX's headers (Debian: libucx-dev), MEP_FABRICS=ucx will not work])],
    [#include <ucp/api/ucp.h>])
AM_CONDITIONAL([HAVE_UCX], [test "$mep_ucx" = yes])
AC_CHECK_HEADER([hwloc.h], [], [AC_MSG_ERROR([hwloc is needed (Debian: libhwloc-dev)])])
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([shm_open], [rt])

AC_ARG_WITH([mpich],
    [AS_HELP_STRING([--with-mpich=TARBALL],
        [build from this copy of mpich_4.0.2.orig.tar.xz instead of downloading it with apt])],
    [AS_IF([test -f "$withval"], [MPICH_TARBALL=$(realpath "$withval")],
        [AC_MSG_ERROR([--with-mpich: $withval is not a file])])])
AC_SUBST([MPICH_TARBALL])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings in MEP's code errors])],
    [AS_IF([test "$enableval" = yes], [WERROR=-Werror])])
AC_SUBST([WERROR])

dnl MEP_SANITIZER(VARIABLE, FLAGS) sets VARIABLE to FLAGS if a program built with them runs.
dnl It is tried as test/run-core would start it.
AC_DEFUN([MEP_SANITIZER], [
AC_MSG_CHECKING([whether $CC has a working $2])
mep_cflags=$CFLAGS mep_works=no
CFLAGS="$CFLAGS $2"
AC_LINK_IFELSE([AC_LANG_PROGRAM()],
    [(setarch -R ./conftest || ./conftest) >&AS_MESSAGE_LOG_FD 2>&1 && mep_works=yes])
CFLAGS=$mep_cflags
AC_MSG_RESULT([$mep_works])
AS_IF([test $mep_works = yes], [$1="$2"], [AC_MSG_WARN([the core's tests will run without $2])])
AC_SUBST([$1])])
MEP_SANITIZER([ASAN_CFLAGS], [-fsanitize=address,undefined -fno-sanitize-recover=all])
MEP_SANITIZER([TSAN_CFLAGS], [-fsanitize=thread])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
