# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# TAP for the tests in this folder, and a scratch folder that goes with them.

cases=0
failures=0
scratch=$(mktemp -d)
trap 'rm -rf --one-file-system "$scratch"' EXIT
# These tests run make themselves, and an outer one's settings are not theirs.
unset MAKEFLAGS MFLAGS MAKELEVEL MAKEOVERRIDES

echo "TAP version 13"

# check NAME COMMAND...: one case, which fails at the first command that does. What
# it leaves in $scratch/remark is shown even if it passes.
check()
{
	local name=$1 status

	shift
	cases=$((cases + 1))
	(
		set -e
		set -x
		"$@"
	) >"$scratch/output" 2>&1
	status=$?

	if [ -e "$scratch/remark" ]; then
		sed 's/^/# /' "$scratch/remark"
		rm "$scratch/remark"
	fi
	if [ $status = 0 ]; then
		echo "ok $cases $name"
	else
		tail -n 40 "$scratch/output" | sed 's/^/# /'
		echo "not ok $cases $name"
		failures=$((failures + 1))
	fi
}

# refused TEXT COMMAND...: COMMAND must fail, and say TEXT.
refused()
{
	local text=$1 output

	shift
	if output=$("$@" 2>&1); then
		return 1
	fi
	[[ $output == *"$text"* ]]
}

finish()
{
	echo "1..$cases"
	[ $failures = 0 ]
}
