/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The model: monitors, and the contexts in which their counts gather.
 * Documentation/design.rst has the locking and NMI rules; each field that
 * changes is marked here with what guards it.
 */
#ifndef PMUCTL_MONITOR_H
#define PMUCTL_MONITOR_H

#include <linux/cpumask.h>
#include <linux/irq_work.h>
#include <linux/mutex.h>
#include <linux/sched.h>
#include <linux/spinlock.h>
#include <linux/uidgid.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include "compat/compat.h"
#include "estimate.h"
#include "hw/pmu.h"

#define PMUCTL_NR_SOFTWARE (PMUCTL_MAJOR_FAULTS + 1)

/* An event as the module uses it. Constant once configured. */
struct pmuctl_spec {
	u64 selector;		/* hardware: the whole register, enabled */
	u64 period;		/* or frequency; 0 if it only counts */
	u64 config;		/* as given */
	u32 type;		/* as given */
	u32 flags;		/* as given */
	u32 counters;
	u32 core_type;
	u8 unsupported;		/* the reason, if so */
	bool steady;		/* it advances whenever code runs */
};

/* Where a sampled event stands. */
struct pmuctl_pace {
	u64 due;		/* the count at which the next sample falls */
	u64 period;		/* that ends there */
	u64 last_time;		/* these three steer a frequency */
	u64 recent_events;
	u64 recent_time;
	u64 throttle_told;	/* when the last throttle that has a record began */
};

/* One event in one context. */
struct pmuctl_tally {
	u64 count;			/* hardware events only */
	struct pmuctl_counter *counter;	/* NULL while off the hardware */
	const struct pmuctl_spec *spec;
	struct pmuctl_context *context;
	u64 waited;			/* time without a counter */
	u64 elsewhere;			/* time on cores of another type */
	u64 count_at_tick;
	u64 missed_at_tick;
	u8 index;
	u8 last_counter;
	u8 fault;			/* the reason why it is invalid, if so */
	struct pmuctl_pace pace;
	struct pmuctl_rounds rounds;
};

/* Enough of the user registers to tell that an instruction has retired. */
struct pmuctl_glimpse {
	const void *task;		/* only to compare */
	u64 migrations;
	u64 enabled;
	unsigned long ip;		/* 0 if there is none */
	unsigned long string_pointers;
	unsigned long others;
};

/*
 * The counts of a monitor on one CPU at a time. A monitor of a single thread has
 * one, which travels with it; any other has one for each CPU, which its tasks
 * share. So a fork adds no context, and a read visits CPUs, not tasks.
 *
 * While @cpu is a CPU, all of it is that CPU's alone. Otherwise it is under
 * @lock. pmuctl_context_visit() gets at it either way.
 */
struct pmuctl_context {
	raw_spinlock_t lock;
	int cpu;			/* set under @lock, cleared with a release */
	struct pmuctl_monitor *monitor;
	struct list_head node;		/* in the CPU's list */
	struct pmuctl_link *link;	/* of the running task; NULL for a CPU target */
	bool counting;			/* this context's copy of "started" */
	bool blemished;			/* some tally has waited, been elsewhere or failed */
	bool has_fitted;		/* all its events were last placed together */
	u64 stamp;			/* when the times were brought up to date */
	u64 enabled;
	u64 placed;			/* events on the hardware */
	u64 waiting;			/* events that should be */
	u64 elsewhere;			/* events for another core type */

	/* software.h */
	u64 software[PMUCTL_NR_SOFTWARE];
	const struct task_struct *faulter;	/* whose bases these are, while counting here */
	unsigned long minor_base;
	unsigned long major_base;
	u32 arrivals_base;

	/* multiplex.c */
	u64 served;			/* events that have had a turn in this round */
	u64 in_slice;			/* events that are having one */
	u64 unplanned;			/* events not yet tried, while planning */
	u64 slice_end;			/* on the scale of @enabled, like the next */
	u64 steady_since;
	u32 slice;			/* the length that it wants in this round */
	u32 slices;			/* in this round */
	bool had_turn;			/* in this slice, for a group that is not pinned */
	u32 rank;			/* the lowest chooses first */
	u32 cursor;
	u8 order[PMUCTL_MAX_EVENTS];	/* of the groups that take turns */

	/* tick.c */
	bool ticked;			/* and it has been started ever since */
	struct pmuctl_glimpse glimpse;

	u32 epoch;			/* the monitor's, as of this context's last reset */
	struct pmuctl_share *thread_mark;	/* share.c */
	struct pmuctl_region_book *regions;	/* region.c */
	struct pmuctl_tally tallies[];
};

enum pmuctl_state { PMUCTL_STOPPED, PMUCTL_AWAITING_EXEC, PMUCTL_STARTED };

/* Bits of pmuctl_monitor.news: what is to be told, from a context that can. */
enum pmuctl_news { PMUCTL_NEWS_LOSS, PMUCTL_NEWS_THROTTLE, PMUCTL_NEWS_CONFLICT };

/* Unmarked fields are constant once configured. */
struct pmuctl_monitor {
	struct pmuctl_context *sole;		/* the travelling context, or NULL */
	struct pmuctl_context **contexts;	/* by CPU, with gaps; or &sole */
	u32 nr_contexts;
	u32 nr_events;
	u32 flags;				/* PMUCTL_CONFIG_* */
	u32 target;
	atomic_t state;				/* enum pmuctl_state */
	bool closing;				/* set once */
	bool interchangeable;			/* nothing tells its tasks apart */
	bool all_supported;
	bool privileged;
	bool samples_kernel;
	u8 partial;				/* why counts are PARTIAL; never cleared */

	/* Sets of events. One that is unsupported is in none. */
	u64 hardware;
	u64 software;
	u64 hardware_samplers;
	u64 clock_samplers;
	u32 nr_pinned;
	u32 nr_groups;
	u64 *groups;				/* of hardware events; pinned ones first */

	struct pmuctl_page *page;		/* written by the context's CPU */
	bool rdpmc_usable;			/* written at mmap */

	struct pmuctl_ring_state **rings;	/* by CPU, with gaps; or NULL */
	u64 ring_bytes;				/* charged for them */
	u32 ring_size;
	u32 wakeup_bytes;
	u32 max_frames;
	u32 stack_bytes;
	u64 (*clock)(void);
	bool wake_wanted;			/* see pmuctl_ring_poll() */
	wait_queue_head_t wait;
	struct irq_work alarm;			/* wakes readers, and passes on @news */
	unsigned long news;			/* atomic bits */

	/* tasks.c, under its links_lock. */
	struct list_head links;
	struct pmuctl_thread_row *first_row;	/* only ever appended to */
	struct pmuctl_thread_row **next_row;
	u32 nr_rows;
	struct list_head spare_links;
	u32 nr_spare_links;
	struct work_struct refill;
	bool rows_incomplete;
	bool hung_up;				/* the last link has gone */

	struct mutex mutex;			/* orders reads and resets */
	u32 epoch;				/* resets so far; under @mutex */

	u64 id;
	kuid_t owner_uid;
	struct pid *owner;
	char owner_name[TASK_COMM_LEN];
	struct pid *target_pid;			/* NULL for CPUs */
	struct pid_namespace *pid_ns;
	struct pmuctl_account *account;		/* NULL if privileged */
	atomic64_t charged;			/* bytes */
	u32 hooks;				/* held */
	bool holds_pmu;
	struct list_head node;			/* under pmuctl_monitors_mutex */
	struct list_head wide_node;		/* the same, and RCU for readers */
	struct rcu_work disposal;
	struct pmuctl_spec specs[];
};

/* What goes with the reason for refusing a configure. */
struct pmuctl_refusal {
	s32 event;
	int error;		/* if not the usual one for the reason */
};

/* Every monitor, in the order of their ids; and those that watch CPUs. */
extern struct list_head pmuctl_monitors;
extern struct list_head pmuctl_wide_monitors;
extern struct mutex pmuctl_monitors_mutex;

/* Unbound, so that no one busy CPU holds its work up. */
extern struct workqueue_struct *pmuctl_workqueue;

static inline bool pmuctl_is_clock(const struct pmuctl_spec *spec)
{
	return spec->type == PMUCTL_TYPE_SOFTWARE && spec->config <= PMUCTL_TASK_CLOCK;
}

/* An event's raw count, as of the context's last sync. */
static inline u64 pmuctl_tally_raw(const struct pmuctl_tally *tally)
{
	const struct pmuctl_context *context = tally->context;
	const struct pmuctl_spec *spec = tally->spec;

	if (spec->type != PMUCTL_TYPE_SOFTWARE)
		return tally->count;
	if (pmuctl_is_clock(spec))
		return context->enabled;
	if (spec->config == PMUCTL_PAGE_FAULTS)
		return context->software[PMUCTL_MINOR_FAULTS] +
		       context->software[PMUCTL_MAJOR_FAULTS];
	return context->software[spec->config];
}

static inline struct pmuctl_progress pmuctl_tally_progress(const struct pmuctl_tally *tally)
{
	return (struct pmuctl_progress){
		.raw = pmuctl_tally_raw(tally),
		.time = tally->context->enabled - tally->elsewhere,
		.waited = tally->waited,
	};
}

/* The contexts of @monitor that exist. */
#define for_each_context(context, monitor) \
	for (u32 context##_at = 0; \
	     ((context) = pmuctl_next_context(monitor, &context##_at)); context##_at++)

static inline struct pmuctl_context *pmuctl_next_context(const struct pmuctl_monitor *monitor,
							 u32 *at)
{
	for (; *at < monitor->nr_contexts; ++*at)
		if (monitor->contexts[*at])
			return monitor->contexts[*at];
	return NULL;
}

/* monitor.c */
struct pmuctl_monitor *pmuctl_monitor_alloc(u32 nr_events);
u32 pmuctl_monitor_equip(struct pmuctl_monitor *monitor, const struct cpumask *cpus);
void pmuctl_monitor_publish(struct pmuctl_monitor *monitor);
void pmuctl_monitor_destroy(struct pmuctl_monitor *monitor);
void pmuctl_monitor_propagate(struct pmuctl_monitor *monitor);
int pmuctl_monitor_reset(struct pmuctl_monitor *monitor);
void pmuctl_monitor_announce(struct pmuctl_monitor *monitor, enum pmuctl_news news);

/* events.c */
u32 pmuctl_events_parse(struct pmuctl_monitor *monitor, const struct pmuctl_config *config,
			struct pmuctl_refusal *refusal);
u32 pmuctl_events_settle(struct pmuctl_monitor *monitor, struct pmuctl_refusal *refusal);

#endif /* PMUCTL_MONITOR_H */
