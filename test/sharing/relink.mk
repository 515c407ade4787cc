# Read after GNUmakefile in MPICH's build directory. Links MPICH's objects, as they are, with the
# instrumented MEP. The test program supplies the functions that the instrumentation calls.
counted = ../../test/sharing
wrapped = memcpy memmove memset pthread_mutex_lock pthread_mutex_trylock

$(counted)/libmpicounted.la: $(counted)/libmepcounted.la lib/libmpi.la
	$(AM_V_at)$(call mep_join,$<,$(counted)/joined.o)
	$(AM_V_GEN)$(lib_libmpi_la_LINK) $(am_lib_libmpi_la_rpath) $(counted)/joined.o \
	    $(lib_libmpi_la_LIBADD) $(LIBS) $(wrapped:%=-Wl,--wrap=%)
