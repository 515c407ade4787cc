AC_INIT([MEP], [0.1.0], [], [mep])
AC_CONFIG_SRCDIR([src/mpid/ch4/netmod/mep/adapter/hooks/mep_pre.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-pax -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_CANONICAL_HOST
AS_CASE([$host_os], [linux*], [], [AC_MSG_ERROR([MEP runs on Linux only])])

dnl MEP_PLAIN_PATH(WHAT, PATH) refuses the characters that libtool, MPICH's makefiles, -Wl options or
dnl search paths would take for syntax. A directory that is left at its default holds ${prefix}.
AC_DEFUN([MEP_PLAIN_PATH], [
mep_odd=$(printf %s "$2" | LC_ALL=C sed 's/^\${[[a-z_]]*}//; s/\${PACKAGE_TARNAME}$//' |
    LC_ALL=C tr -d 'A-Za-z0-9/._+@~\200-\377-' | wc -c)
AS_IF([test $mep_odd -ne 0],
    [AC_MSG_ERROR([$1 '$2' may hold only letters, digits and / . _ + @ ~ -])])])
m4_foreach_w([directory],
    [prefix exec_prefix bindir libdir includedir sysconfdir datarootdir datadir mandir docdir],
    [MEP_PLAIN_PATH([--]m4_translit(directory, [_], [-]), [$]directory)])
AS_IF([printf %s "$prefix" | LC_ALL=C grep -q '[[^ -~]]'],
    [AC_MSG_WARN([Lmod cannot load a module whose prefix is not ASCII])])
MEP_PLAIN_PATH([the build directory], [$ac_pwd])
MEP_PLAIN_PATH([the source directory], [$(cd "$srcdir" && pwd)])

m4_include([maint/prerequisites.m4])
MEP_NEED_PROGRAMS

dnl MPICH gets the user's flags, not Autoconf's default of -g, which would slow its build.
AC_SUBST([USER_CFLAGS], [$CFLAGS])
USER_CC=$CC USER_CXX=$CXX
AC_PROG_CC
AC_PROG_CXX
AC_PROG_FC
dnl Autoconf may have added a -std option, which the wrappers must not force on users.
AC_SUBST([USER_CC], [${USER_CC:-${CC%% *}}])
AC_SUBST([USER_CXX], [${USER_CXX:-${CXX%% *}}])
AC_SUBST([USER_FC], [$FC])
MEP_NEED_COMPILERS
MEP_NEED_LIBRARIES
MEP_FILE_SYSTEMS
MEP_STOP_IF_MISSING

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

AC_CHECK_DECL([UCP_OP_ATTR_FIELD_MEMH], [mep_ucx=yes],
    [AC_MSG_WARN([without the headers of UCX 1.13 or later (Debian: libucx-dev; RHEL: ucx-devel), MEP_FABRICS=ucx will not work])],
    [#include <ucp/api/ucp.h>])
AM_CONDITIONAL([HAVE_UCX], [test "$mep_ucx" = yes])
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([shm_open], [rt])
dnl In a prefix of Spack's or conda's, GNU libiconv's header hides the C library's.
AC_CHECK_DECL([_LIBICONV_VERSION], [LIBS="-liconv $LIBS"], [], [#include <iconv.h>])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings in MEP's code errors])],
    [AS_IF([test "$enableval" = yes], [WERROR=-Werror])])
AC_SUBST([WERROR])

dnl On x86, GCC clears a structure of a hundred bytes by "rep stos", which takes as long as a short
dnl collective's other work.
AC_MSG_CHECKING([whether $CC can clear structures with vectors])
mep_cflags=$CFLAGS mep_clear=-mmemset-strategy=vector_loop:512:noalign,libcall:-1:noalign
CFLAGS="$CFLAGS -Werror $mep_clear"
AC_COMPILE_IFELSE([AC_LANG_PROGRAM()],
    [AC_SUBST([CLEAR_CFLAGS], [$mep_clear]) AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])])
CFLAGS=$mep_cflags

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
