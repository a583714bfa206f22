# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# What the scripts in scenes.py's tests can call. Each runs in an empty folder.

# try NAME COMMAND...: leave NAME.out, NAME.err and NAME.status.
try() {
	try_name=$1
	shift
	"$@" >"$try_name.out" 2>"$try_name.err"
	echo $? >"$try_name.status"
}

# start NAME COMMAND...: the same in the background, with its id in NAME.pid.
start() {
	start_name=$1
	shift
	# shellcheck disable=SC2016 # for the inner shell
	try "$start_name" sh -c 'echo $$ >"$0.pid"; exec "$@"' "$start_name" "$@" &
	echo $! >"$start_name.job"
	await "$start_name.pid"
}

# await FILE...: wait until one of them is not empty.
await() {
	while :; do
		for file; do
			[ -s "$file" ] && return
		done
		sleep 0.01
	done
}

# finish NAME...: wait for what was started.
finish() {
	for name; do
		read -r job <"$name.job"
		wait "$job"
	done
}

# signal SIGNAL NAME
signal() {
	read -r pid <"$2.pid"
	kill "-$1" "$pid"
}

# tell NAME COMMAND: send a control command, and wait until it is obeyed.
tell() {
	: >"$1.ack"
	echo "$2" 1<>"$1.ctl"
	await "$1.ack" "$1.status"
}

# attach NAME PROGRAM ARGUMENT...: start "PROGRAM stat", and wait until it is counting.
attach() {
	attach_name=$1
	attach_program=$2
	shift 2
	mkfifo "$attach_name.ctl"
	start "$attach_name" "$attach_program" stat --control fd:8,9 "$@" \
		8<>"$attach_name.ctl" 9>>"$attach_name.ack"
	tell "$attach_name" ping
}

# hold NAME COMMAND...: start a command that runs when "release NAME" says so.
hold() {
	hold_name=$1
	shift
	mkfifo "$hold_name.gate"
	# shellcheck disable=SC2016 # for the inner shell
	start "$hold_name" sh -c 'echo >"$0.held"; read -r _ <"$0.gate"; exec "$@"' "$hold_name" "$@"
	# Or some of the shell's own start might be counted.
	await "$hold_name.held"
}

release() {
	echo >"$1.gate"
}

# Make the link named perf, and put it first on PATH.
stand_in() {
	mkdir link
	ln -s "$(command -v pmuctl)" link/perf
	PATH=$PWD/link:$PATH
}

# as_user COMMAND...: only ./pmuctl and ./loop are sure to be within its reach.
as_user() {
	[ -e pmuctl ] || cp "$(command -v pmuctl)" "$(command -v loop)" .
	setpriv --reuid 60001 --regid 60001 --clear-groups "$@"
}
