# Becomes GNUmakefile in MPICH's build directory, where make reads it in place of Makefile.
# It links MEP into libmpi, so MPICH's build system needs no patch and no autoreconf.

# src/io takes the place of ROMIO, which these two would build and link. Only its headers are needed.
override am__append_12 =
override am__append_16 =
include Makefile
nodist_include_HEADERS += src/mpi/romio/include/mpio.h src/mpi/romio/include/mpiof.h

mep_library = ../../libmep.la
mpi_convenience_libs += $(mep_library)
lib/libmpi.la: $(mep_library)
-include ../../generated/binding.mk

# Destructors of threads, exit and signal handlers, and the callbacks that the bindings give libmpi
# outlive MPI_Finalize, so dlclose must not unload their code.
mep_resident = -Wl,-z,nodelete
lib_libmpi_la_LDFLAGS += $(mep_resident)
lib_libmpifort_la_LDFLAGS += $(mep_resident)
lib_libmpicxx_la_LDFLAGS += $(mep_resident)
lib/libmpi.la: GNUmakefile

# So that an installation can be moved. mpich-install takes out the directory that libtool adds.
mep_bin_to_lib := $(shell realpath -m -s --relative-to='$(bindir)' '$(libdir)')
lib_libmpifort_la_LDFLAGS += -Wl,-rpath,'$$ORIGIN'
lib_libmpicxx_la_LDFLAGS += -Wl,-rpath,'$$ORIGIN'
src/env/mpichversion src/env/mpivars: private AM_LDFLAGS += -Wl,-rpath,'$$ORIGIN/$(mep_bin_to_lib)'

# Prints the flags with which the adapter can include MPICH's headers, as system headers so that
# MEP's warnings do not apply to them.
mep_flags = $(DEFS) $(DEFAULT_INCLUDES) $(AM_CPPFLAGS) $(CPPFLAGS)
mep_directories = $(realpath $(patsubst -I%,%,$(filter -I%,$(mep_flags))))
.PHONY: mep-headers mep-cppflags
mep-headers: $(filter %.h,$(BUILT_SOURCES))
mep-cppflags:
	@echo $(filter -D%,$(mep_flags)) $(addprefix -isystem,$(filter-out /usr/include,$(mep_directories)))
