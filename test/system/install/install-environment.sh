#!/usr/bin/env bash
# mpivars and the module file each give a bare shell all that it needs to use MEP.
# shellcheck source-path=SCRIPTDIR source=install.bash
source "$(dirname "$0")/install.bash"
need man pkg-config
version=$(basename "$prefix"/share/modulefiles/mep/*)

# Another MPI, which MEP's module must not be mixed with.
mkdir -p site/other
printf '#%%Module\nfamily mpi\nsetenv OTHER_MPI loaded\n' >site/other/1
bare=(env -i HOME="$scratch" PATH=/usr/bin:/bin MODULEPATH="$prefix/share/modulefiles:$scratch/site")

cat >probe <<'EOF'
command -v mpicc
man -w MPI_Send
man -w man
pkg-config --variable libdir mep
echo "LD_LIBRARY_PATH=$LD_LIBRARY_PATH MPI_HOME=$MPI_HOME"
EOF

# expect_environment [REST_OF_LD_LIBRARY_PATH]
expect_environment() {
    expect_lines "$at/bin/mpicc" "$at/share/man/man3/MPI_Send.3" '/usr/share/man/man1/man.1.*' \
        "$at/lib" "LD_LIBRARY_PATH=$at/lib${1:-} MPI_HOME=$at"
}

for shell in sh bash; do
    run "${bare[@]}" $shell -euc ". $prefix/bin/mpivars.sh; . $prefix/bin/mpivars.sh; sh probe"
    expect_environment
    run "${bare[@]}" LD_LIBRARY_PATH='/a b' $shell -euc ". $prefix/bin/mpivars.sh; sh probe"
    expect_environment ':/a b'
done

need tcsh
run "${bare[@]}" tcsh -efc "source $prefix/bin/mpivars.csh; sh probe"
expect_environment
run "${bare[@]}" LD_LIBRARY_PATH='/a b' tcsh -efc "source $prefix/bin/mpivars.csh; sh probe"
expect_environment ':/a b'

# maint/setup unpacks both.
systems=$tests/../build/module-systems/usr
[[ -d $systems ]] || skip "needs Lmod and Environment Modules"

# shellcheck disable=SC2016 # the inner shell expands these
# with_modules COMMANDS, under the module system in $system
with_modules() {
    "${bare[@]}" bash -ec 'module() { eval "$("$0" bash "$@")"; }; '"$1" "$system"
}

# shellcheck disable=SC2016
for system in "$systems"/share/lmod/lmod/libexec/lmod "$systems"/lib/modulecmd.tcl; do
    run with_modules 'module load mep; sh probe'
    expect_environment
    run with_modules 'export MANPATH=/usr/share/man; module load mep; sh probe'
    expect_environment
    run with_modules "module help mep/$version; module whatis mep"
    expect_lines "MEP $version, an MPI library .*" ".*mep/$version *: MEP $version: .*"
    run with_modules 'module load mep; module unload mep; echo "$PATH|$LD_LIBRARY_PATH|$MPI_HOME|$MANPATH"'
    expect_lines '/usr/bin:/bin[|]{3}'
    # Lmod swaps the two, and Environment Modules refuses the second.
    run with_modules 'module load other; module load mep || true; echo "$OTHER_MPI;$MPI_HOME"'
    expect_lines ";$at|loaded;"
done
