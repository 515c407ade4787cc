# The end of binding.mk. It gives the profile's entry points the public names of MPI's functions,
# and recompiles nothing: see ./generate-entries.
OBJCOPY ?= objcopy

# Objects that wait for link-time optimisation have no symbols to rename. Only gcc keeps them so.
mep_partial_link = $(CC) -r -nostdlib $(shell $(CC) -flinker-output=nolto-rel -r -nostdlib -x c \
    /dev/null -o /dev/null 2>/dev/null && echo -flinker-output=nolto-rel)

# mep_join LIBRARY,OBJECT: all code that defines or calls those functions, as one object.
mep_mpich := $(lib_libmpi_la_OBJECTS)
mep_join = $(mep_partial_link) -o $2.new -Wl,--whole-archive $(call mep_pic,$(mep_mpich) $1) && \
    $(OBJCOPY) --redefine-syms=$(mep_generated)/renames.txt -w -L 'mep_inner_*' $2.new && \
    mv $2.new $2
mep_joined_dependencies = \
    $(shell sed -n "s/^dependency_libs='\(.*\)'/\1/p" $(mep_library))

lib/joined.o: $(mep_mpich) $(mep_library) $(mep_generated)/renames.txt | lib/$(am__dirstamp)
	$(AM_V_GEN)$(call mep_join,$(mep_library),$@)
lib/libmpi.la: lib/joined.o
lib_libmpi_la_OBJECTS := lib/joined.o
mep_unjoined := $(filter-out $(mep_library),$(lib_libmpi_la_LIBADD))
lib_libmpi_la_LIBADD = $(mep_unjoined) $(mep_joined_dependencies)
