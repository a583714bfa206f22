// SPDX-License-Identifier: GPL-2.0
/* Parts of a context's counts, and the rows in which threads' parts gather. */
#include <linux/slab.h>

#include "quota.h"
#include "share.h"

/**
 * pmuctl_share_mark() - note where a context's counts stand
 * @mark: the note
 * @context: to oneself, and in sync
 *
 * Context: any.
 */
void pmuctl_share_mark(struct pmuctl_share *mark, const struct pmuctl_context *context)
{
	u32 event;

	mark->enabled = context->enabled;
	for (event = 0; event < context->monitor->nr_events; event++) {
		const struct pmuctl_tally *tally = &context->tallies[event];

		mark->events[event].raw = pmuctl_tally_raw(tally);
		mark->events[event].waited = tally->waited;
		mark->events[event].elsewhere = tally->elsewhere;
	}
}

/**
 * pmuctl_share_credit() - add what a context has counted since a mark
 * @share: to add to
 * @mark: from pmuctl_share_mark()
 * @context: to oneself, and in sync
 * @cost: raw counts to take off, down to zero; or NULL
 *
 * Context: any.
 */
void pmuctl_share_credit(struct pmuctl_share *share, const struct pmuctl_share *mark,
			 const struct pmuctl_context *context, const struct pmuctl_share *cost)
{
	u32 event;

	share->enabled += context->enabled - mark->enabled;
	for (event = 0; event < context->monitor->nr_events; event++) {
		const struct pmuctl_tally *tally = &context->tallies[event];
		u64 raw = pmuctl_tally_raw(tally) - mark->events[event].raw;

		share->events[event].raw += raw - (cost ? min(raw, cost->events[event].raw) : 0);
		share->events[event].waited += tally->waited - mark->events[event].waited;
		share->events[event].elsewhere += tally->elsewhere - mark->events[event].elsewhere;
	}
}

static size_t row_size(const struct pmuctl_monitor *monitor)
{
	return sizeof(struct pmuctl_thread_row) + pmuctl_share_size(monitor);
}

/**
 * pmuctl_thread_row_alloc() - make an empty row, charged to the monitor's user
 * @monitor: one that keeps rows for threads
 * @gfp: how to allocate
 *
 * Context: as @gfp allows.
 * Return: the row; or NULL if there is no memory, or the user is at their limit.
 */
struct pmuctl_thread_row *pmuctl_thread_row_alloc(struct pmuctl_monitor *monitor, gfp_t gfp)
{
	struct pmuctl_thread_row *row;

	if (!pmuctl_quota_charge(monitor, row_size(monitor)))
		return NULL;
	row = kzalloc(row_size(monitor), gfp);
	if (row)
		raw_spin_lock_init(&row->lock);
	else
		pmuctl_quota_refund(monitor, row_size(monitor));
	return row;
}

/**
 * pmuctl_thread_row_label() - give a link's row, if it has one, the ids and a name
 * @link: any
 * @name: the thread's
 *
 * Context: any but NMI.
 */
void pmuctl_thread_row_label(const struct pmuctl_link *link, const char *name)
{
	struct pmuctl_thread_row *row = link->row;
	unsigned long flags;

	if (!row)
		return;
	raw_spin_lock_irqsave(&row->lock, flags);
	row->pid = link->pid;
	row->tid = READ_ONCE(link->tid);
	strscpy_pad(row->name, name, sizeof(row->name));
	raw_spin_unlock_irqrestore(&row->lock, flags);
}

/**
 * pmuctl_thread_row_credit() - give the running thread what has been counted since the last call
 * @context: of a per-thread monitor, here and in sync
 *
 * A reset visits contexts, not rows: a row is zeroed when it next meets the new epoch.
 *
 * Context: a pass.
 */
void pmuctl_thread_row_credit(struct pmuctl_context *context)
{
	struct pmuctl_thread_row *row = context->link->row;

	if (row) {
		raw_spin_lock(&row->lock);
		if ((s32)(context->epoch - row->epoch) > 0) {
			memset(row->share, 0, pmuctl_share_size(context->monitor));
			row->epoch = context->epoch;
		}
		if (context->epoch == row->epoch)
			pmuctl_share_credit((void *)row->share, context->thread_mark, context, NULL);
		raw_spin_unlock(&row->lock);
	}
	pmuctl_share_mark(context->thread_mark, context);
}

/**
 * pmuctl_thread_mark_reset() - follow a context's counts back to zero
 * @context: to oneself
 *
 * Context: any.
 */
void pmuctl_thread_mark_reset(struct pmuctl_context *context)
{
	if (context->thread_mark)
		pmuctl_share_mark(context->thread_mark, context);
}
