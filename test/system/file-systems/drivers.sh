#!/usr/bin/env bash
# The drivers of Lustre and GPFS by themselves, whether the installation has them or not.
# shellcheck source=test/system/file-systems/mock.bash
source "$(dirname "$0")/mock.bash"

"${compiler[@]}" -DMEP_HAS_{LUSTRE,GPFS} -I "$tests/../src" "$here/drivers.c" \
    "$tests"/../src/io/{drivers,lustre,gpfs}.c -o drivers -pthread -ldl

# says FILE_SYSTEM ANSWER ARGUMENT...
says() {
    last_job=$*
    env "${mock[@]}" "MOCK_FS=$1" ./drivers "${@:3}" >output 2>&1 || fail "exit status $?"
    expect_lines "$2"
}

[[ $(./drivers /dev/shm/file) == none ]] || fail 'a local file system has a driver'
says lustre none absent/file
says lustre 'lustre opened 1048576 2' plain
says lustre 'lustre created 131072 4' striped 131072 4 3
says lustre 'lustre opened 131072 4' striped 65536 8 -2
says lustre 'lustre created 131072 2' rounded 100000 -2 -2
says lustre 'lustre created 1048576 12' all -2 -1 -1
says lustre 'lustre created 1048576 12' too-many -2 65536 -2
says lustre 'lustre created 1048576 2' no-such-server 65536 4 99

says gpfs "gpfs opened $(stat -c %o plain) -2" plain
diff mock/hints - <<<$'write 5368709120 4096\nfree 5368709120 4096\ncancel'
