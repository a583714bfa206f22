/* SPDX-License-Identifier: GPL-2.0 */
/* Monitors through the raw ioctls. A call that fails ends the test, unless it is a "try". */
#ifndef SELFTESTS_MON_H
#define SELFTESTS_MON_H

#include <linux/pmuctl.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/ioctl.h>

#define MON_MAX_EVENTS	64

#define USER_ONLY	PMUCTL_EVENT_EXCLUDE_KERNEL
#define KERNEL_ONLY	PMUCTL_EVENT_EXCLUDE_USER

struct mon {
	int fd;
	struct pmuctl_config config;
	cpu_set_t cpus;
	struct pmuctl_event events[MON_MAX_EVENTS];
	struct pmuctl_count counts[MON_MAX_EVENTS];	/* as of the last mon_read() */
};

int open_device(void);
/* What the module says about @cpu, or about any if that is -1. */
struct pmuctl_info device_info(int cpu);
bool pmu_is_held(void);
/* The general counters of @cpu that worked and were free when the PMU was last taken. */
uint32_t general_counters(int cpu);

/* Open the device and fill in a request with no events, which the caller may change. */
void mon_init(struct mon *mon, enum pmuctl_target target, int id, uint32_t flags);
/* Narrow a PMUCTL_TARGET_CPUS to one CPU. */
void mon_choose_cpu(struct mon *mon, int cpu);
struct pmuctl_event *mon_add(struct mon *mon, enum pmuctl_event_type type, uint64_t config,
			     uint32_t flags);
struct pmuctl_event *mon_add_generic(struct mon *mon, enum pmuctl_generic event, uint32_t flags);
struct pmuctl_event *mon_add_software(struct mon *mon, enum pmuctl_software event);
/* Add user-mode instructions, then user-mode branches. */
void mon_add_loop_events(struct mon *mon);
/* Those, cycles and branch misses: the set for which costs are stated. */
void mon_add_four_events(struct mon *mon);

/* Returns 0 or the errno; the reason is then in mon->config. */
int mon_try_configure(struct mon *mon);
void mon_configure(struct mon *mon);

/* mon_init(), mon_add_loop_events() and mon_configure(). */
void mon_open_loop(struct mon *mon, enum pmuctl_target target, int id, uint32_t flags);

void mon_start(struct mon *mon);
void mon_stop(struct mon *mon);
void mon_reset(struct mon *mon);
/* Returns mon->counts. */
struct pmuctl_count *mon_read(struct mon *mon);

/**
 * mon_read_rows() - break the totals down
 * @mon: the monitor
 * @kind: by what
 * @rows: room for @max_rows
 * @counts: room for @max_rows times the number of events
 * @max_rows: at most so many are filled in
 *
 * Return: the number of rows that exist. Incomplete rows end the test.
 */
uint32_t mon_read_rows(struct mon *mon, enum pmuctl_rows kind, struct pmuctl_row *rows,
		       struct pmuctl_count *counts, uint32_t max_rows);

/* What poll(2) reports within @timeout_ms. */
int mon_poll(struct mon *mon, int timeout_ms);
void mon_close(struct mon *mon);

#endif
