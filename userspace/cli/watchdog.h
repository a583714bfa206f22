/* SPDX-License-Identifier: GPL-2.0-or-later */
/* --pause-watchdog. Subcommands get it through run_setup(). */
#ifndef PMUCTL_CLI_WATCHDOG_H
#define PMUCTL_CLI_WATCHDOG_H

#include "options.h"

#define WATCHDOG_OPTION									\
	{ OPTION_PAUSE_WATCHDOG, "pause-watchdog", NULL,				\
	  "switch the NMI watchdog off while measuring" }

/* Whether it is switched on, which does not mean that it has a counter. */
bool watchdog_is_on(void);

/*
 * Switch the NMI watchdog off. It comes back once this process and every other
 * that paused it have ended, in whatever way, and the PMU is free. Call it
 * before opening a monitor. Returns 0, or -1 after a message.
 */
int watchdog_pause(void);

/* Restore it now, if that is due. Close all monitors first. main() calls it. */
void watchdog_resume(void);

#endif
