# The part of MPICH's GNUmakefile that links in what binding.am builds.
mep_generated = ../../generated
# The files behind libtool's objects and convenience libraries.
mep_pic = $(foreach file,$1,$(dir $(file)).libs/$(notdir $(patsubst %.la,%.a,$(file:.lo=.o))))

# bsend.c, error_codes.c, f90_types.c and adapter/coll/calls.c take the place of these.
mep_replaced = bsendutil dynerrutil nbcutil $(addprefix create_f90_,int real complex util)
# src/datatype takes the place of the dataloop engine, but for the bounds of new datatypes.
mep_replaced += dataloop dataloop_debug looputil segment segment_count segment_flatten \
    $(addprefix dataloop_create_,blockindexed contig indexed struct vector) \
    $(addprefix typerep_,ext32 flatten op) \
    $(addprefix typerep_dataloop_,commit darray debug iov pack pack_external size_external subarray)
# MEP has its own windows.
mep_replaced += mpidig_rma_callbacks mpidig_win
lib_libmpi_la_OBJECTS := $(filter-out $(addprefix %-,$(mep_replaced:=.lo)),$(lib_libmpi_la_OBJECTS))

# libmpi_abi has functions of the same names as libmpi's. It calls libmpi's by other names, and must
# not get libmpi's calls of its own.
lib_libmpi_la_LDFLAGS += -Wl,-Bsymbolic-functions -Wl,$(mep_generated)/abi.ld
lib/libmpi.la: $(mep_generated)/abi.ld

lib_libmpifort_la_LIBADD += ../../libmepfort.la -Wl,lib/libmpifort.ld
lib/libmpifort.la: ../../libmepfort.la lib/libmpifort.ld
lib_libmpicxx_la_LIBADD += -Wl,lib/libmpicxx.ld
lib/libmpicxx.la: lib/libmpicxx.ld

lib/libmpifort.ld: $(lib_libmpifort_la_OBJECTS)
lib/libmpicxx.ld: $(lib_libmpicxx_la_OBJECTS)
lib/libmpifort.ld lib/libmpicxx.ld: $(mep_generated)/aliases.sed | lib/$(am__dirstamp)
	$(AM_V_GEN)$(NM) -g --defined-only $(call mep_pic,$(filter %.lo,$^)) >$@.names
	@awk '{ print $$3 }' $@.names | sed -nEf $(mep_generated)/aliases.sed >$@

# A patch has mpi_f08 include MEP's interfaces.
AM_FCFLAGS += -I$(abspath $(mep_generated))
src/binding/fortran/use_mpi_f08/mpi_f08_link_constants.stamp: $(mep_generated)/mep_mpi_f08.inc

# MPICH's configure writes most of mpi_f08, and no rule follows a patch to its generator. As an
# included file, the stamp is made before anything else.
-include f08-generated
f08-generated: $(srcdir)/maint/gen_binding_f08.py $(srcdir)/maint/local_python/binding_f08.py
	./config.status gen_binding_f08
	@touch $@

include $(mep_generated)/profile.mk
