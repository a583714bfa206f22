/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMUCTL_SHARE_H
#define PMUCTL_SHARE_H

#include "tasks.h"

/* A part of a context's counts, or a mark from which a part is measured. */
struct pmuctl_share {
	u64 enabled;
	u64 calls;
	struct pmuctl_share_event {
		u64 raw;
		u64 waited;
		u64 elsewhere;
	} events[];
};

/* Lives as long as its monitor. */
struct pmuctl_thread_row {
	struct pmuctl_thread_row *next;
	bool exited;
	raw_spinlock_t lock;		/* guards the rest */
	u32 pid;
	u32 tid;
	u32 epoch;			/* the reset that the share is counted from */
	char name[TASK_COMM_LEN];
	u64 share[];
};

static inline size_t pmuctl_share_size(const struct pmuctl_monitor *monitor)
{
	return sizeof(struct pmuctl_share) + monitor->nr_events * sizeof(struct pmuctl_share_event);
}

void pmuctl_share_mark(struct pmuctl_share *mark, const struct pmuctl_context *context);
void pmuctl_share_credit(struct pmuctl_share *share, const struct pmuctl_share *mark,
			 const struct pmuctl_context *context, const struct pmuctl_share *cost);

struct pmuctl_thread_row *pmuctl_thread_row_alloc(struct pmuctl_monitor *monitor, gfp_t gfp);
void pmuctl_thread_row_label(const struct pmuctl_link *link, const char *name);
void pmuctl_thread_row_credit(struct pmuctl_context *context);
void pmuctl_thread_mark_reset(struct pmuctl_context *context);

#endif /* PMUCTL_SHARE_H */
