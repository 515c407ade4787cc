#!/usr/bin/env bash
# The wrappers add only what finds MPI, pass arguments on unchanged, and take MPICH's options.
# shellcheck source-path=SCRIPTDIR source=install.bash
source "$(dirname "$0")/install.bash"
PATH=$prefix/bin:$PATH
include=-I$at/include
link="-Wl,-rpath,$at/lib -Wl,--enable-new-dtags"

for show in -show -showme --showme -compile-info -compile_info -link-info -link_info; do
    run mpicc -cc=cc $show
    expect_lines "cc $include -L$at/lib $link -lmpi"
done
run mpic++ -cxx=c++ -show
expect_lines "c[+][+] $include -L$at/lib -lmpicxx $link -lmpi"
for name in mpifort mpif77 mpif90; do
    run $name -show
    expect_lines "[^ ]+ $include -L$at/lib -lmpifort $link -lmpi"
done
run mpicc -show-compile-info
expect_lines "$include"
run mpicc -show-link-info
expect_lines "-L$at/lib $link -lmpi"
for row in 'command c[+][+]' "incdirs $at/include" "libdirs $at/lib" 'libs mpicxx mpi' 'version mpicxx: MEP .*'; do
    run mpicxx -cxx=c++ "-showme:${row%% *}"
    expect_lines "${row#* }"
done
refuse mpicc --showme:all
expect_lines 'mpicc: --showme:all is not valid: .*'

# Other libraries' variables, as WRAPPER WINNER LOSER.
for row in 'mpicc MPICH_CC I_MPI_CC' 'mpicc I_MPI_CC OMPI_CC' 'mpicc OMPI_CC OMPI_CXX' 'mpic++ I_MPI_CXX I_MPI_CC' \
    'mpicxx OMPI_CXX CXX' 'mpifort OMPI_FC I_MPI_F90' 'mpif90 I_MPI_F90 I_MPI_FC' 'mpif77 I_MPI_FC I_MPI_F90'; do
    read -r name winner loser <<<"$row"
    run env "$winner=true" "$loser=false" "$name" --showme:command
    expect_lines true
done
run env I_MPI_F90=false mpif90 -f90=true --showme:command
expect_lines true
run env OMPI_CC=cc OMPI_CPPFLAGS=-DA OMPI_CFLAGS=-g OMPI_CXXFLAGS=-w I_MPI_CFLAGS=-O1 OMPI_LDFLAGS=-L/z OMPI_LIBS=-lz \
    I_MPI_CC_PROFILE=mpicxx mpicc -show
expect_lines "cc $include -O1 -DA -g -L$at/lib -lmpicxx $link -lmpi -L/z -lz"

for option in -c -S -E -M -MM -nativelinking; do
    run env MPICH_CC='ccache cc' mpicc -show $option
    expect_lines "ccache cc (-[A-Zc]+ )?$include"
done
run mpicc -v
expect_lines 'mpicc for MPICH version 4.0.2'

# A compiler that prints its arguments, one a line.
printf '#!/bin/sh\nprintf "<%%s>\\n" "$@"\nexit 7\n' >recorder
chmod +x recorder
# shellcheck disable=SC2016 # these must stay text
odd=('-DA="two words"' "it's" '$(echo x) `y` \ *' '')
for name in mpicc mpicxx mpifort; do
    export MPICH_{CC,CXX,FC}=./recorder
    status=0
    $name -c "${odd[@]}" x.f90 >output || status=$?
    ((status == 7)) || fail "$name gave status $status, not the compiler's"
    diff <(head -n 6 output) <(printf '<%s>\n' -c "${odd[@]}" x.f90) || fail "$name changed arguments"
    diff output <(eval "$($name -show -c "${odd[@]}" x.f90)") || fail "$name -show is another command"
done
expect_lines "<$include/implicit>"
expect_no_leak
unset MPICH_{CC,CXX,FC}

echo 'PROFILE_INCPATHS=-I/tool PROFILE_PRELIB="-L/tool -ltool" PROFILE_POSTLIB=-lz' >tool.conf
profiled="cc -I/tool $include -L$at/lib -L/tool -ltool $link -lmpi -lz"
run mpicc -cc=cc -show -profile=tool
expect_lines "$profiled"
run env MPICC_PROFILE="$PWD/tool" mpicc -cc=cc -show
expect_lines "$profiled"
run mpicc -cc=cc -show -profile=mpicxx
expect_lines "cc $include -L$at/lib -lmpicxx $link -lmpi"

refuse mpicc
expect_lines 'Usage: mpicc .*'
refuse mpicc -cc=mpicc -c x.c
expect_lines 'mpicc: .* names an MPI wrapper, not a compiler'
