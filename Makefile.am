ACLOCAL_AMFLAGS = -I m4
netmod = src/mpid/ch4/netmod/mep

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/src -I$(srcdir)/$(netmod) \
    -I$(srcdir)/$(netmod)/adapter/hooks
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra $(WERROR) -fopenmp-simd -fvisibility=hidden \
    -fno-semantic-interposition -fno-plt -ftls-model=initial-exec

## Plain C with no header of MPICH's: it builds in seconds, and its tests run alone.
core_sources =

bin_PROGRAMS =
noinst_LTLIBRARIES = libmepcore.la libmep.la
libmepcore_la_SOURCES = $(core_sources)
libmepcore_la_CFLAGS = $(AM_CFLAGS) $(CLEAR_CFLAGS)
libmepcore_la_LIBADD = -lhwloc

## All of MEP. MPICH's build links it into libmpi.
libmep_la_SOURCES =
libmep_la_LIBADD = libmepcore.la
libmep_la_CPPFLAGS = $(AM_CPPFLAGS) -DMEP_VERSION='"$(VERSION)"' \
    -isystem mpich/include $$(cat mpich/cppflags)
## Like MPICH, whose objects the adapter looks at as several types.
libmep_la_CFLAGS = $(AM_CFLAGS) $(CLEAR_CFLAGS) -fno-strict-aliasing
$(libmep_la_OBJECTS): | mpich/cppflags mpich/patched

## Links that configure has made, to a Python that is new enough and to gfortran's header.
if OTHER_PYTHON
export PATH := $(abs_builddir)/found:$(PATH)
endif
DISTCLEANFILES = found/python3 found/ISO_Fortran_binding.h

dist_doc_DATA = LICENSE CHANGES

## Libtool would take it for two directories.
destdir_check := $(if $(word 2,$(DESTDIR)),$(error DESTDIR may not hold a space))

include maint/mpich.am
include maint/dist.am
include src/util/util.am
include src/mpid/ch4/netmod/mep/engine/engine.am
include src/mpid/ch4/netmod/mep/transport/transport.am
include src/mpid/ch4/netmod/mep/transport/net/net.am
include src/mpid/ch4/netmod/mep/coll/coll.am
include src/mpid/ch4/netmod/mep/p2p/p2p.am
include src/mpid/ch4/netmod/mep/rma/rma.am
include src/mpid/ch4/netmod/mep/boot/boot.am
include src/mpid/ch4/netmod/mep/diag/diag.am
include src/mpid/ch4/netmod/mep/memory/memory.am
include src/mpid/ch4/netmod/mep/adapter/adapter.am
include src/env/env.am
include src/env/man.am
include test/tests.am
include test/arm.am
include test/fuzz/fuzz.am
include test/sharing/sharing.am
include test/races/races.am
include src/binding/binding.am
include src/binding/f08/f08.am
include src/datatype/datatype.am
include src/io/io.am
include src/pm/pm.am
include src/profile/profile.am
include src/abi/abi.am
include src/tools/tools.am
