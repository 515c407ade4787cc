# Becomes GNUmakefile in Hydra's build directory, as mpich.mk does in MPICH's, to link in what the
# patches to Hydra call.
include Makefile

mep_library = ../../../../../libmephydra.la
libhydra_la_LIBADD += $(mep_library)
libhydra.la: $(mep_library)
