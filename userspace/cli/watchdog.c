// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Pausing the NMI watchdog is one write. Restoring it is the hard part: we may
 * be killed, other runs may still need it off, and while anybody holds the PMU
 * the kernel accepts the write that restores it but does not start it.
 *
 * So a keeper process does both. It outlives us if it must, and learns that we
 * are done when our end of a socket closes. Keepers share one file. It is not
 * empty while the watchdog is owed a restore, and two of its bytes are locks.
 */
#include <errno.h>
#include <fcntl.h>
#include <pmuctl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proc.h"
#include "watchdog.h"

#define SYSCTL_PATH	"/proc/sys/kernel/nmi_watchdog"
#define STATE_PATH	"/run/pmuctl-watchdog"
#define RETRY_US	200000
#define KEEPER_SOCKET	3

enum {
	LOCK_STATE,	/* exclusive, around any use of the sysctl or the file */
	LOCK_PAUSED,	/* shared by every keeper whose run needs the watchdog off */
};

/* A keeper answers with 0, an errno, or this. */
#define PMU_STILL_HELD	(-1)

static int keeper = -1;

static int lock(int state, int which, short type, int command)
{
	struct flock range = { .l_type = type, .l_start = which, .l_len = 1 };

	return fcntl(state, command, &range) ? errno : 0;
}

bool watchdog_is_on(void)
{
	return !strcmp(proc_line(SYSCTL_PATH), "1");
}

static int switch_watchdog(bool on)
{
	int fd = open(SYSCTL_PATH, O_WRONLY | O_CLOEXEC);
	int error;

	if (fd < 0)
		return errno;
	error = write(fd, on ? "1\n" : "0\n", 2) < 0 ? errno : 0;
	close(fd);
	return error;
}

static bool pmu_is_held(void)
{
	struct pmuctl_info info = { .size = sizeof(info), .cpu = -1 };

	return !pmuctl_get_info(&info, NULL) && (info.flags & PMUCTL_INFO_HELD);
}

static int pause_locked(int state)
{
	int error = lock(state, LOCK_PAUSED, F_RDLCK, F_SETLKW);

	if (error || !watchdog_is_on())
		return error;
	/* The debt is noted first, so that no failure can lose it. */
	return ftruncate(state, 1) ? errno : switch_watchdog(false);
}

static int restore_locked(int state)
{
	int error;

	/* If another run still needs the pause, the debt passes to its keeper. */
	lock(state, LOCK_PAUSED, F_UNLCK, F_SETLK);
	if (lock(state, LOCK_PAUSED, F_WRLCK, F_SETLK))
		return 0;
	lock(state, LOCK_PAUSED, F_UNLCK, F_SETLK);
	if (lseek(state, 0, SEEK_END) == 0)
		return 0;

	if (pmu_is_held())
		return PMU_STILL_HELD;
	error = switch_watchdog(true);
	/* Somebody may have taken the PMU just ahead of the watchdog. */
	if (!error && pmu_is_held())
		return switch_watchdog(false) ?: PMU_STILL_HELD;
	if (!error && ftruncate(state, 0))
		return errno;
	return error;
}

static int locked(int (*action)(int state), int state)
{
	int result = lock(state, LOCK_STATE, F_WRLCK, F_SETLKW) ?: action(state);

	lock(state, LOCK_STATE, F_UNLCK, F_SETLK);
	return result;
}

static void answer(int result)
{
	send(KEEPER_SOCKET, &result, sizeof(result), MSG_NOSIGNAL);
}

/* Keep no pipe open, no folder busy, and be no target of what is aimed at the run. */
static void detach(int socket)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, "pmuctl-watchdog");
	if (chdir("/") || dup2(socket, KEEPER_SOCKET) < 0)
		_exit(1);
	for (int fd = 0; fd < KEEPER_SOCKET; fd++)
		close(fd);
	closefrom(KEEPER_SOCKET + 1);
}

static void __noreturn keep(int socket)
{
	int state, result;
	char nothing;

	detach(socket);
	state = open(STATE_PATH, O_RDWR | O_CREAT | O_NOFOLLOW, 0600);
	if (state < 0) {
		answer(errno);
		_exit(1);
	}
	answer(locked(pause_locked, state));
	while (read(KEEPER_SOCKET, &nothing, 1) > 0)
		;
	result = locked(restore_locked, state);
	answer(result);
	while (result == PMU_STILL_HELD) {
		usleep(RETRY_US);
		result = locked(restore_locked, state);
	}
	_exit(0);
}

static int await_answer(void)
{
	int result;

	if (TEMP_FAILURE_RETRY(read(keeper, &result, sizeof(result))) != sizeof(result))
		return ECHILD;
	return result;
}

static int start_keeper(void)
{
	int sockets[2], error;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
		return errno;
	pid = fork();
	if (!pid)
		keep(sockets[1]);
	error = pid < 0 ? errno : 0;
	close(sockets[1]);
	keeper = sockets[0];
	return error ?: await_answer();
}

int watchdog_pause(void)
{
	int error;

	if (keeper >= 0)
		return 0;
	/* Even if it is off we join in, lest another run restores it under us. */
	error = start_keeper();
	if (!error)
		return 0;
	close(keeper);
	keeper = -1;
	if (!watchdog_is_on())
		return 0;
	cli_error("cannot pause the NMI watchdog: %s; that takes root, to write %s and %s",
		  strerror(error), SYSCTL_PATH, STATE_PATH);
	return -1;
}

void watchdog_resume(void)
{
	int result;

	if (keeper < 0)
		return;
	shutdown(keeper, SHUT_WR);
	result = await_answer();
	close(keeper);
	keeper = -1;
	if (result == PMU_STILL_HELD)
		cli_note("the NMI watchdog will resume when other users of pmuctl release the PMU");
	else if (result)
		cli_warning("cannot restore the NMI watchdog: %s; run 'sysctl kernel.nmi_watchdog=1'",
			    strerror(result));
}
