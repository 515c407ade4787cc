ACLOCAL_AMFLAGS = -I m4
netmod = src/mpid/ch4/netmod/mep

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/src -I$(srcdir)/$(netmod)
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra $(WERROR) -fopenmp-simd -fvisibility=hidden \
    -fno-semantic-interposition -fno-plt -ftls-model=initial-exec

include src/mpid/ch4/netmod/mep/net/net.am

## Plain C with no header of MPICH's: it builds in seconds, and its tests run alone.
core_sources = \
    src/util/copy.c src/util/copy.h src/util/list.h src/util/message.c src/util/message.h \
    src/util/environment.c \
    src/util/openmp.c src/util/openmp.h src/util/parse.c src/util/parse.h src/util/settings.c \
    src/util/settings.h src/util/system.c src/util/system.h \
    src/util/launcher.c src/util/launcher.h src/util/pinning.c src/util/pinning.h \
    src/util/stall.c src/util/stall.h \
    $(netmod)/core/agree.c $(netmod)/core/agree.h $(netmod)/core/ballot.c $(netmod)/core/ballot.h \
    $(netmod)/core/batch.c $(netmod)/core/batch.h $(netmod)/core/endpoint.c \
    $(netmod)/core/endpoint.h $(netmod)/core/layout.c $(netmod)/core/layout.h \
    $(netmod)/core/lock.c $(netmod)/core/lock.h $(netmod)/core/match.c $(netmod)/core/match.h \
    $(netmod)/core/message.c $(netmod)/core/message.h $(netmod)/core/op.h $(netmod)/core/owner.c \
    $(netmod)/core/owner.h $(netmod)/core/packet.h $(netmod)/core/receive.c \
    $(netmod)/core/receive.h $(netmod)/core/rendezvous.c $(netmod)/core/rendezvous.h \
    $(netmod)/core/self.c $(netmod)/core/send.c $(netmod)/core/send.h $(netmod)/core/transport.h \
    $(netmod)/core/wait.c $(netmod)/core/wait.h \
    $(netmod)/shm/arena.c $(netmod)/shm/arena.h $(netmod)/shm/chooser.c $(netmod)/shm/chooser.h \
    $(netmod)/shm/cma.c $(netmod)/shm/cma.h $(netmod)/shm/conn.h $(netmod)/shm/direct.c \
    $(netmod)/shm/guard.c $(netmod)/shm/guard.h $(netmod)/shm/large.c $(netmod)/shm/layout.h \
    $(netmod)/shm/ring.h $(netmod)/shm/segment.c $(netmod)/shm/segment.h $(netmod)/shm/shm.c \
    $(netmod)/shm/shm.h \
    $(network_sources)

bin_PROGRAMS =
noinst_LTLIBRARIES = libmepcore.la libmep.la
libmepcore_la_SOURCES = $(core_sources)
libmepcore_la_LIBADD = -lhwloc

## All of MEP. MPICH's build links it into libmpi.
libmep_la_SOURCES = \
    $(netmod)/active.c $(netmod)/adapter.h $(netmod)/comm.c $(netmod)/context.c \
    $(netmod)/dynamic.c $(netmod)/functions.c $(netmod)/info.c $(netmod)/init.c \
    $(netmod)/mep_binding.h $(netmod)/mep_hooks.h $(netmod)/mep_pre.h $(netmod)/mep_progress.h \
    $(netmod)/mep_widen.h $(netmod)/partitioned.c $(netmod)/progress.c $(netmod)/pt2pt.c \
    $(netmod)/request.c $(netmod)/request.h $(netmod)/restart.c $(netmod)/span.c $(netmod)/spawn.c \
    $(netmod)/rma/accumulate.c $(netmod)/rma/calls.c $(netmod)/rma/transfer.c \
    $(netmod)/rma/window.c $(netmod)/rma/window.h \
    src/binding/entry.h src/binding/pt2pt.c src/binding/rma.c src/binding/wait.c
libmep_la_LIBADD = libmepcore.la
libmep_la_CPPFLAGS = $(AM_CPPFLAGS) -DMEP_VERSION='"$(VERSION)"' \
    -isystem mpich/include $$(cat mpich/cppflags)
## Like MPICH, whose objects the adapter looks at as several types.
libmep_la_CFLAGS = $(AM_CFLAGS) -fno-strict-aliasing
$(libmep_la_OBJECTS): | mpich/cppflags mpich/patched mpich/include/mep_generic.h

dist_doc_DATA = LICENSE

## Libtool would take it for two directories.
destdir_check := $(if $(word 2,$(DESTDIR)),$(error DESTDIR may not hold a space))

include maint/mpich.am
include maint/dist.am
include src/env/env.am
include src/env/man.am
include test/tests.am
include src/diagnosis.am
include src/binding/binding.am
include src/pm/pm.am
include src/profile/profile.am
include src/mpid/ch4/netmod/mep/gpu/gpu.am
include test/sharing/sharing.am
include src/mpid/ch4/netmod/mep/coll/coll.am
