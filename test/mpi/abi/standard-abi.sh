#!/usr/bin/env bash
# Programs on the standard ABI build and run, and libmpi_abi has every function of MPI 5.0.
# shellcheck source-path=SCRIPTDIR source=../../support/script.bash
source "$(dirname "$0")/../../support/script.bash"
export LC_ALL=C

"$prefix/bin/mpicc_abi" -std=c11 -Wall -Wextra -Werror "$tests/support/programs/standard-abi.c" -o program
readelf -d program >output
grep -qF '[libmpi_abi.so.1]' output || fail "it does not ask for libmpi_abi.so.1"
grep -qF '[libmpi.so' output && fail "it asks for libmpi"
job ./program

# The layer keeps to its own libmpi, whichever other is on the search path.
mkdir other
echo 'int other;' | "$prefix/bin/mpicc" -nativelinking -shared -x c - -o other/libmpi.so.12
job MEP_FABRICS=ofi env LD_LIBRARY_PATH="$PWD/other" ./program

# The standard ABI lacks what MPI 3.0 removed, and the conversions for Fortran.
left_out='_(Address|DUP_FN|Errhandler_(create|[gs]et)|Type_(extent|hindexed|hvector|lb|struct|ub))$|_[cf][0-9]*2[cf][0-9]*$'
functions() {
    nm -D --defined-only "$prefix/lib/$1" | awk '$2 ~ /[TW]/ && $3 ~ /^P?MPI_/ { print $3 }' | sort
}
functions libmpi_abi.so.1 >exported
functions libmpi.so.12 | grep -vE "$left_out" | diff - exported >output || fail "functions differ"
{
    echo '#include <mpi.h>'
    sed 's/.*/void (*uses_&)(void) = (void (*)(void))&;/' exported
    echo 'int main(void) { return 0; }'
} >declared.c
for compiler in "mpicc -mpi-abi -std=c89" "mpicxx_abi -x c++"; do
    # shellcheck disable=SC2086 # they have options
    "$prefix"/bin/$compiler -pedantic -Werror declared.c -o declared >output 2>&1 ||
        fail "$compiler: not all declared"
done

"$prefix/bin/mpifort" -mpi-abi -show >output 2>&1 && fail "mpifort takes -mpi-abi"
expect_lines 'mpifort: -mpi-abi: .* only for C and C\+\+'
