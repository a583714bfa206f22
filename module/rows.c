// SPDX-License-Identifier: GPL-2.0
/* PMUCTL_IOC_READ_ROWS: totals broken down by CPU, by thread or by kernel region. */
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "read.h"
#include "share.h"
#include "user.h"

struct listing {
	struct pmuctl_monitor *monitor;
	struct pmuctl_read_rows request;
	struct pmuctl_sum *sums;	/* of the row in hand */
};

static bool has_room(const struct listing *listing)
{
	return listing->request.nr_rows < listing->request.max_rows;
}

static int put_row(struct listing *listing, const struct pmuctl_row *row)
{
	struct pmuctl_read_rows *request = &listing->request;
	u64 index = request->nr_rows;
	int error = 0;

	if (has_room(listing)) {
		u64 counts = request->counts +
			     index * listing->monitor->nr_events * request->count_size;

		error = pmuctl_copy_out(u64_to_user_ptr(request->rows + index * request->row_size),
					request->row_size, row, sizeof(*row)) ?:
			pmuctl_read_put(listing->monitor, listing->sums, u64_to_user_ptr(counts),
					request->count_size);
	}
	request->nr_rows++;
	cond_resched();
	return error ?: fatal_signal_pending(current) ? -EINTR : 0;
}

/* Make the sums those of @share. The faults stay: nobody knows which row had them. */
static void take_share(struct listing *listing, const struct pmuctl_share *share)
{
	static const struct pmuctl_rounds no_rounds;
	u32 event;

	for (event = 0; event < listing->monitor->nr_events; event++) {
		const struct pmuctl_share_event *part = &share->events[event];
		struct pmuctl_progress progress = {
			part->raw, share->enabled - part->elsewhere, part->waited
		};
		struct pmuctl_sum *sum = &listing->sums[event];

		memset(&sum->estimate, 0, sizeof(sum->estimate));
		pmuctl_estimate_add(&sum->estimate, &no_rounds, &progress);
		sum->elsewhere = part->elsewhere;
	}
}

static int read_cpus(struct listing *listing)
{
	struct pmuctl_monitor *monitor = listing->monitor;
	int error = 0;
	u32 id;

	for (id = 0; id < monitor->nr_contexts && !error; id++) {
		struct pmuctl_row row = { .id = id };

		if (!monitor->contexts[id])
			continue;
		memset(listing->sums, 0, monitor->nr_events * sizeof(*listing->sums));
		pmuctl_context_visit(monitor->contexts[id], pmuctl_read_add, listing->sums);
		error = put_row(listing, &row);
	}
	return error;
}

static int read_threads(struct listing *listing)
{
	struct pmuctl_monitor *monitor = listing->monitor;
	struct pmuctl_share *share = kmalloc(pmuctl_share_size(monitor), GFP_KERNEL);
	struct pmuctl_thread_row **next = &monitor->first_row, *thread;
	int error = 0;

	if (!share)
		return -ENOMEM;
	/* Pairs with the release in link_task(). */
	for (; !error && (thread = smp_load_acquire(next)); next = &thread->next) {
		struct pmuctl_row row = { .flags = READ_ONCE(thread->exited) ? PMUCTL_ROW_EXITED : 0 };

		raw_spin_lock_irq(&thread->lock);
		row.id = thread->tid;
		row.pid = thread->pid;
		memcpy(row.name, thread->name, sizeof(thread->name));
		if (thread->epoch == monitor->epoch)
			memcpy(share, thread->share, pmuctl_share_size(monitor));
		else
			memset(share, 0, pmuctl_share_size(monitor));
		raw_spin_unlock_irq(&thread->lock);

		take_share(listing, share);
		error = put_row(listing, &row);
	}
	if (READ_ONCE(monitor->rows_incomplete))
		listing->request.result |= PMUCTL_ROWS_INCOMPLETE;
	kfree(share);
	return error;
}

static int read_regions(struct listing *listing)
{
	struct pmuctl_region_book *book = pmuctl_region_collect(listing->monitor);
	int error = 0;
	u32 id;

	if (!book)
		return -ENOMEM;
	for (id = 0; id < PMUCTL_MAX_REGIONS && !error; id++) {
		const struct pmuctl_share *share = pmuctl_region_share(book, id);
		struct pmuctl_row row = { .calls = share->calls };

		if (!share->calls && !share->enabled)
			continue;
		pmuctl_region_name(id, row.name);
		take_share(listing, share);
		error = put_row(listing, &row);
	}
	if (book->incomplete)
		listing->request.result |= PMUCTL_ROWS_INCOMPLETE;
	kvfree(book);
	return error;
}

static int list_rows(struct listing *listing)
{
	struct pmuctl_monitor *monitor = listing->monitor;
	int (*read)(struct listing *listing);
	int error;

	if (listing->request.kind == PMUCTL_ROWS_CPU && monitor->target == PMUCTL_TARGET_CPUS)
		read = read_cpus;
	else if (listing->request.kind == PMUCTL_ROWS_THREAD &&
		 monitor->flags & PMUCTL_CONFIG_PER_THREAD)
		read = read_threads;
	else if (listing->request.kind == PMUCTL_ROWS_REGION && monitor->flags & PMUCTL_CONFIG_REGIONS)
		read = read_regions;
	else
		return -EINVAL;

	if (mutex_lock_killable(&monitor->mutex))
		return -EINTR;
	/* This also brings the rows of running threads up to date. */
	listing->sums = pmuctl_read_sums(monitor);
	error = listing->sums ? read(listing) : -ENOMEM;
	mutex_unlock(&monitor->mutex);
	kfree(listing->sums);
	return error;
}

/**
 * pmuctl_read_rows() - PMUCTL_IOC_READ_ROWS
 * @monitor: configured
 * @user_request: the argument
 *
 * Context: may sleep.
 * Return: 0 or an error.
 */
int pmuctl_read_rows(struct pmuctl_monitor *monitor, struct pmuctl_read_rows __user *user_request)
{
	struct listing listing = { .monitor = monitor };
	struct pmuctl_read_rows *request = &listing.request;
	int error;

	error = pmuctl_copy_in(request, sizeof(*request), user_request,
			       offsetofend(struct pmuctl_read_rows, result));
	if (!error && request->flags)
		error = -EINVAL;
	if (!error && request->max_rows)
		error = pmuctl_check_size(request->row_size, offsetofend(struct pmuctl_row, id)) ?:
			pmuctl_check_size(request->count_size, offsetofend(struct pmuctl_count, value));
	if (error)
		return error;

	request->nr_rows = 0;
	request->result = 0;
	return list_rows(&listing) ?:
	       pmuctl_copy_out(user_request, request->size, request, sizeof(*request));
}
