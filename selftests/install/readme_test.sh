#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# usage: readme_test.sh SUITE
#
# The README's two commands, as an ordinary user with sudo, in a clean Debian
# root with an empty cache.

# shellcheck source=selftests/install/root.sh
. "$(dirname "$0")/root.sh"

# tells_first COMMAND: what it will install is the first thing that it says.
tells_first()
{
	local output=$scratch/said status=0

	(set +x && as_written README.md "$1" >"$output" 2>&1) || status=$?
	cat "$output"
	test $status = 0
	head -n 1 "$output" | grep 'will be installed'
	sed '/^\(Hit\|Get\):/q' "$output" | grep "sudo apt-get install"
}

demo()
{
	tells_first 'make demo'
	grep -E '[0-9] +instructions' "$scratch/said"
	grep -q '>cc1' "$root/src/build/demo/flamegraph.svg"
}

tests()
{
	# The root, and the logs in it, are gone by the time that anybody reads this.
	trap 'grep -B 12 -e "^ *not ok" -e "^ *FAIL:" "$scratch/said" >>"$scratch/remark" || :' EXIT
	tells_first 'make test'
	grep -E '^[1-9][0-9]* passed, 0 failed$' "$scratch/said" >"$scratch/remark"
}

check "a clean $1 root" make_root "$1" make
check "make demo" demo
check "make test" tests
finish
