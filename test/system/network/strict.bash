# Has every job load the strict provider. Source it after script.bash.
# shellcheck source-path=SCRIPTDIR source=libraries.bash
source "${tests:?}/system/network/libraries.bash"
build_strict strict
export LD_LIBRARY_PATH=$PWD/strict${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} MEP_FABRICS=ofi
