/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef PMUCTL_CLI_DOCTOR_H
#define PMUCTL_CLI_DOCTOR_H

#include <pmuctl.h>

#include "cli.h"

enum verdict {
	GOOD,
	NOTE,		/* worth knowing; nothing is wrong */
	PROBLEM,	/* makes the exit status 1 */
};

/* doctor.c. The text of anything but GOOD has the remedy, if there is one. */
void finding(enum verdict verdict, const char *topic, const char *format, ...) __printf(3, 4);

/* rivals.c: who else wants the PMU. @ours says that pmuctl has just been given it. */
void check_watchdog(const struct pmuctl_info *info, bool ours);
void check_perf_and_guests(void);

/* trials.c. They take the PMU. The first gives a monitor of this thread with one event, or NULL. */
struct pmuctl_monitor *open_trial(const char *name, uint64_t counters, uint64_t period,
				  uint32_t flags, struct pmuctl_error *error);
void try_counters(void);
void try_rdpmc(void);
void try_overflow(void);

#endif
