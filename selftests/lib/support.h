/* SPDX-License-Identifier: GPL-2.0 */
/* What the library's tests share. */
#ifndef SELFTESTS_LIB_SUPPORT_H
#define SELFTESTS_LIB_SUPPORT_H

#include <pmuctl.h>

#include "common/harness.h"

#define LOOP_EVENTS	"instructions:u,branches:u"
/* More than any PMU has counters for: six each of instructions and branches. */
#define TWICE(list)	list "," list
#define TWELVE_EVENTS	TWICE(LOOP_EVENTS "," TWICE(LOOP_EVENTS))

/* Exactly @iterations of the loop that common/loops.h defines, set-up included. */
#define SPIN_EXACTLY(iterations) ({						\
	__asm__ volatile("mov %0, %%rcx; jmp 1f; 1: dec %%rcx; jnz 1b"		\
			 : : "i"((iterations) - 1) : "rcx", "cc");	\
})

static inline struct pmuctl_monitor *try_open(const char *text, uint32_t event_flags,
					      struct pmuctl_config config, struct pmuctl_error *error)
{
	struct pmuctl_events *events = pmuctl_events_new();
	struct pmuctl_monitor *monitor = NULL;

	config.size = sizeof(config);
	if (pmuctl_events_add(events, text, event_flags, error) > 0)
		monitor = pmuctl_open(events, &config, error);
	pmuctl_events_free(events);
	return monitor;
}

static inline struct pmuctl_monitor *open_monitor(const char *text, uint32_t config_flags)
{
	struct pmuctl_error error;
	struct pmuctl_monitor *monitor =
		try_open(text, 0, (struct pmuctl_config){ .flags = config_flags }, &error);

	if (!monitor)
		fatal("%s: %s", text, error.message);
	return monitor;
}

/* The counts stay valid until the next call. */
static inline struct pmuctl_count *counts_of(struct pmuctl_monitor *monitor)
{
	static struct pmuctl_count counts[MON_MAX_EVENTS];

	if (pmuctl_read_counts(monitor, counts, MON_MAX_EVENTS, sizeof(counts[0])))
		fatal("cannot read the counts: %m");
	return counts;
}

#endif
