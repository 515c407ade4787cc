dnl What MEP's build and MPICH's need. All that is missing is named at once, before any of it starts.

dnl MEP_MISSING(WHAT, DEBIAN_PACKAGE, RHEL_PACKAGE)
AC_DEFUN([MEP_MISSING], [mep_missing="$mep_missing
  $1[]m4_ifval([$2], [ (Debian: $2; RHEL: $3)])"])

AC_DEFUN([MEP_STOP_IF_MISSING],
    [AS_IF([test -n "$mep_missing"], [AC_MSG_ERROR([these are needed:$mep_missing])])])

dnl MEP_NEED_PROGRAM(NAME, DEBIAN_PACKAGE, RHEL_PACKAGE if it is another)
AC_DEFUN([MEP_NEED_PROGRAM],
    [AS_IF([command -v $1 >/dev/null], [], [MEP_MISSING([$1], [$2], m4_default([$3], [$2]))])])

AC_DEFUN([MEP_NEED_PROGRAMS], [
mep_missing=
rm -f found/python3 found/ISO_Fortran_binding.h
AS_MKDIR_P([found])
AS_IF([${MAKE-make} --version 2>&1 | grep -q '^GNU Make [[4-9]]'], [],
    [MEP_MISSING([GNU make 4], [make], [make])])
MEP_NEED_PROGRAM([bash], [bash])
MEP_NEED_PROGRAM([cmp], [diffutils])
MEP_NEED_PROGRAM([find], [findutils])
MEP_NEED_PROGRAM([objcopy], [binutils])
MEP_NEED_PROGRAM([patch], [patch])
MEP_NEED_PROGRAM([tar], [tar])
MEP_NEED_PROGRAM([xz], [xz-utils], [xz])
AS_IF([perl -MFile::Basename -e 1 2>/dev/null], [], [MEP_MISSING([Perl], [perl], [perl])])

dnl On RHEL 8 python3 is 3.6, and newer ones have their version in their names.
AC_ARG_VAR([PYTHON], [Python 3.9 or later, for the build only])
AC_MSG_CHECKING([for Python 3.9 or later])
for mep_python in ${PYTHON:-python3 m4_for([minor], [15], [9], [-1], [python3.minor ])} none; do
    $mep_python -c 'import sys; sys.exit(sys.version_info < (3, 9))' 2>/dev/null && break
done
AC_MSG_RESULT([$mep_python])
AS_CASE([$mep_python],
    [none], [MEP_MISSING([Python 3.9 or later${PYTHON:+, which $PYTHON is not}], [python3], [python3.12])],
    [python3], [],
    [ln -s "$($mep_python -c 'import sys; print(sys.executable)')" found/python3])
AM_CONDITIONAL([OTHER_PYTHON], [test -e found/python3])

AC_ARG_WITH([mpich],
    [AS_HELP_STRING([--with-mpich=TARBALL],
        [build from this copy of mpich_4.0.2.orig.tar.xz instead of downloading it with apt])],
    [AS_IF([test -f "$withval"], [MPICH_TARBALL=$(realpath "$withval")],
        [AC_MSG_ERROR([--with-mpich: $withval is not a file])])],
    [AS_IF([test -f "$srcdir/maint/mpich_4.0.2.orig.tar.xz" || command -v apt-get >/dev/null], [],
        [MEP_MISSING([--with-mpich=FILE, with mpich_4.0.2.orig.tar.xz from a Debian mirror])])])
AC_SUBST([MPICH_TARBALL])

dnl Autoconf's own test would end with no word of the others.
AS_IF([test -n "$CC" || command -v gcc >/dev/null || command -v cc >/dev/null ||
        command -v clang >/dev/null], [],
    [MEP_MISSING([C, C++ and Fortran compilers], [gcc g++ gfortran], [gcc-toolset-13])
    MEP_STOP_IF_MISSING])
])

AC_DEFUN([MEP_NEED_COMPILERS], [
AC_LANG_PUSH([C++])
AC_LINK_IFELSE([AC_LANG_PROGRAM([#include <string>], [std::string text])], [],
    [MEP_MISSING([a C++ compiler that works], [g++], [gcc-c++])])
AC_LANG_POP([C++])

dnl src/binding/f08 knows this compiler's descriptors of arrays.
AC_MSG_CHECKING([for GNU Fortran 10 or later])
AC_LANG_PUSH([Fortran])
mep_header=$($FC -print-file-name=include/ISO_Fortran_binding.h 2>/dev/null)
mep_fortran=no
AS_IF([test -f "$mep_header" && grep -q CFI_type_mask "$mep_header" &&
        test "$($FC -dumpversion | cut -d . -f 1)" -ge 10],
    [AC_LINK_IFELSE([AC_LANG_PROGRAM()], [mep_fortran=yes])])
AC_LANG_POP([Fortran])
AC_MSG_RESULT([$mep_fortran])
AS_IF([test $mep_fortran = no],
    [MEP_MISSING([GNU Fortran 10 or later${FC:+, which $FC is not}], [gfortran], [gcc-toolset-13])],
    dnl Another C compiler has no such header, or that of its own Fortran.
    [AC_COMPILE_IFELSE([AC_LANG_PROGRAM([#include <ISO_Fortran_binding.h>], [return CFI_type_mask])], [],
        [ln -s "$mep_header" found/ISO_Fortran_binding.h
        CPPFLAGS="${CPPFLAGS:+$CPPFLAGS }-I$ac_pwd/found"])])
])

AC_DEFUN([MEP_NEED_LIBRARIES], [
dnl Only libfabric's headers are needed here: the library is loaded when a job uses the network.
AC_MSG_CHECKING([for the headers of libfabric 1.11 or later])
AC_COMPILE_IFELSE([AC_LANG_PROGRAM([#include <rdma/fabric.h>],
        [_Static_assert(FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION) >= FI_VERSION(1, 11), "")])],
    [AC_MSG_RESULT([yes])],
    [AC_MSG_RESULT([no])
    MEP_MISSING([the headers of libfabric 1.11 or later], [libfabric-dev], [libfabric-devel])])

AC_MSG_CHECKING([for hwloc 2.1 or later])
mep_libs=$LIBS LIBS="-lhwloc $LIBS"
AC_LINK_IFELSE([AC_LANG_PROGRAM([#include <hwloc.h>],
        [_Static_assert(HWLOC_API_VERSION >= 0x20100, ""); return !hwloc_get_api_version()])],
    [AC_MSG_RESULT([yes])],
    [AC_MSG_RESULT([no])
    MEP_MISSING([hwloc 2.1 or later], [libhwloc-dev], [hwloc-devel, from PowerTools or CRB])])
LIBS=$mep_libs
])

dnl MEP_FILE_SYSTEM(NAME, CONDITIONAL, HEADER, VENDOR_PACKAGE)
AC_DEFUN([MEP_FILE_SYSTEM], [
mep_driver=no
AS_CASE([" $mep_file_systems "], [*" $1 "* | " auto "],
    [AC_CHECK_HEADER([$3], [mep_driver=yes], [], [#define _GNU_SOURCE])])
AS_CASE([$mep_driver:" $mep_file_systems "],
    [no:*" $1 "*], [MEP_MISSING([$3, for --with-file-system=$1 (the vendor's $4)])])
AM_CONDITIONAL([$2], [test $mep_driver = yes])])

AC_DEFUN([MEP_FILE_SYSTEMS], [
AC_ARG_WITH([file-system],
    [AS_HELP_STRING([--with-file-system=LIST],
        [MPI-IO's drivers, as in ufs+nfs+lustre+gpfs; by default all whose headers are found])],
    [], [with_file_system=yes])
AS_CASE([$with_file_system], [yes], [mep_file_systems=auto], [no], [mep_file_systems=],
    [mep_file_systems=$(printf %s "$with_file_system" | tr +, '  ')
    for mep_name in $mep_file_systems; do
        AS_CASE([$mep_name], [ufs | nfs | xfs | lustre | gpfs], [],
            [AC_MSG_ERROR([--with-file-system: there is no driver '$mep_name'; choose among ufs, nfs, xfs, lustre and gpfs])])
    done])
MEP_FILE_SYSTEM([lustre], [HAVE_LUSTRE], [linux/lustre/lustre_user.h], [lustre-client-devel])
MEP_FILE_SYSTEM([gpfs], [HAVE_GPFS], [gpfs_fcntl.h], [gpfs.base])
])
