# Read after GNUmakefile in MPICH's build directory. Links MPICH's objects, as they are, with the
# instrumented MEP. The test program supplies the functions that the instrumentation calls.
counted = ../../test/sharing/libmpicounted.la
raced = ../../test/races/libmpiraced.la
$(counted): wrapped = memcpy memmove memset pthread_mutex_lock pthread_mutex_trylock

$(counted) $(raced): ../../test/sharing/libmepcounted.la lib/libmpi.la
	$(AM_V_at)$(call mep_join,$<,$(@D)/joined.o)
	$(AM_V_GEN)$(lib_libmpi_la_LINK) $(am_lib_libmpi_la_rpath) $(@D)/joined.o \
	    $(lib_libmpi_la_LIBADD) $(LIBS) $(wrapped:%=-Wl,--wrap=%)
