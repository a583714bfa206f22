// SPDX-License-Identifier: GPL-2.0
/* A monitor's life, from its memory to its disposal. */
#include <linux/cred.h>
#include <linux/pid_namespace.h>
#include <linux/slab.h>

#include "hooks.h"
#include "netlink.h"
#include "owner.h"
#include "page.h"
#include "quota.h"
#include "ring.h"
#include "sample.h"
#include "share.h"

LIST_HEAD(pmuctl_monitors);
LIST_HEAD(pmuctl_wide_monitors);
DEFINE_MUTEX(pmuctl_monitors_mutex);

static atomic64_t last_id;

/* The first context after an NMI or the run-queue lock in which tasks can be woken. */
static void sound_alarm(struct irq_work *work)
{
	struct pmuctl_monitor *monitor = container_of(work, struct pmuctl_monitor, alarm);

	wake_up_all(&monitor->wait);
	if (READ_ONCE(monitor->news))
		pmuctl_netlink_news();
}

/**
 * pmuctl_monitor_announce() - have something told to the administrator
 * @monitor: that it happened to
 * @news: what
 *
 * Context: interrupts off, or NMI.
 */
void pmuctl_monitor_announce(struct pmuctl_monitor *monitor, enum pmuctl_news news)
{
	if (!test_and_set_bit(news, &monitor->news))
		irq_work_queue(&monitor->alarm);
}

/**
 * pmuctl_monitor_alloc() - make an empty monitor that belongs to the caller
 * @nr_events: how many it will have
 *
 * Context: may sleep.
 * Return: the monitor, fit for pmuctl_monitor_destroy() at every later step; or NULL.
 */
struct pmuctl_monitor *pmuctl_monitor_alloc(u32 nr_events)
{
	struct pmuctl_monitor *monitor;

	monitor = kzalloc(struct_size(monitor, specs, nr_events) + nr_events * sizeof(u64),
			  GFP_KERNEL_ACCOUNT);
	if (!monitor)
		return NULL;
	monitor->nr_events = nr_events;
	monitor->groups = (u64 *)&monitor->specs[nr_events];
	monitor->id = atomic64_inc_return(&last_id);
	monitor->owner = get_pid(task_tgid(current));
	monitor->owner_uid = current_uid();
	get_task_comm(monitor->owner_name, current);
	monitor->pid_ns = get_pid_ns(task_active_pid_ns(current));
	mutex_init(&monitor->mutex);
	init_waitqueue_head(&monitor->wait);
	init_irq_work(&monitor->alarm, sound_alarm);
	INIT_LIST_HEAD(&monitor->node);
	pmuctl_tasks_init(monitor);
	return monitor;
}

static u32 add_context(struct pmuctl_monitor *monitor, struct pmuctl_context **slot, int node)
{
	size_t mark = monitor->flags & PMUCTL_CONFIG_PER_THREAD ? pmuctl_share_size(monitor) : 0;
	struct pmuctl_context *context;
	size_t size = struct_size(context, tallies, monitor->nr_events) + mark;
	u32 event;

	if (!pmuctl_quota_charge(monitor, size))
		return PMUCTL_REASON_MEMORY_LIMIT;
	context = kvzalloc_node(size, GFP_KERNEL_ACCOUNT, node);
	if (!context)
		return PMUCTL_REASON_NO_MEMORY;
	*slot = context;

	raw_spin_lock_init(&context->lock);
	context->cpu = -1;
	context->monitor = monitor;
	if (mark)
		context->thread_mark = (void *)&context->tallies[monitor->nr_events];
	for (event = 0; event < monitor->nr_events; event++) {
		struct pmuctl_tally *tally = &context->tallies[event];

		tally->spec = &monitor->specs[event];
		tally->context = context;
		tally->index = event;
		pmuctl_sample_init(tally);
	}
	pmuctl_multiplex_init(context);

	if (!(monitor->flags & PMUCTL_CONFIG_REGIONS))
		return 0;
	context->regions = pmuctl_region_book_alloc(monitor);
	return context->regions ? 0 : PMUCTL_REASON_NO_MEMORY;
}

static u32 add_contexts(struct pmuctl_monitor *monitor, const struct cpumask *cpus)
{
	u32 id, reason = 0;

	if (monitor->target == PMUCTL_TARGET_THREAD && !(monitor->flags & PMUCTL_CONFIG_INHERIT)) {
		monitor->contexts = &monitor->sole;
		monitor->nr_contexts = 1;
		return add_context(monitor, &monitor->sole, NUMA_NO_NODE);
	}

	monitor->contexts = kcalloc(nr_cpu_ids, sizeof(*monitor->contexts), GFP_KERNEL_ACCOUNT);
	if (!monitor->contexts)
		return PMUCTL_REASON_NO_MEMORY;
	monitor->nr_contexts = nr_cpu_ids;
	for_each_cpu(id, cpus)
		reason = reason ?: add_context(monitor, &monitor->contexts[id], cpu_to_node(id));
	return reason;
}

/**
 * pmuctl_monitor_equip() - allocate the contexts, the page and the rings
 * @monitor: with its events settled
 * @cpus: where it may run
 *
 * Context: may sleep.
 * Return: 0, or the reason for a refusal.
 */
u32 pmuctl_monitor_equip(struct pmuctl_monitor *monitor, const struct cpumask *cpus)
{
	u32 reason = add_contexts(monitor, cpus);

	monitor->interchangeable = monitor->target != PMUCTL_TARGET_CPUS &&
				   !(monitor->flags & PMUCTL_CONFIG_PER_THREAD) &&
				   !(monitor->hardware_samplers | monitor->clock_samplers);
	if (!reason && monitor->flags & PMUCTL_CONFIG_PAGE)
		reason = pmuctl_page_alloc(monitor);
	if (!reason && monitor->ring_size)
		reason = pmuctl_rings_alloc(monitor);
	return reason;
}

/**
 * pmuctl_monitor_publish() - list a finished monitor, and put it on its CPUs if it has any
 * @monitor: equipped
 *
 * Context: may sleep.
 */
void pmuctl_monitor_publish(struct pmuctl_monitor *monitor)
{
	bool wide = monitor->target == PMUCTL_TARGET_CPUS;
	struct pmuctl_monitor *older;

	mutex_lock(&pmuctl_monitors_mutex);
	list_for_each_entry_reverse(older, &pmuctl_monitors, node)
		if (older->id < monitor->id)
			break;
	list_add(&monitor->node, &older->node);
	if (wide)
		list_add_tail_rcu(&monitor->wide_node, &pmuctl_wide_monitors);
	mutex_unlock(&pmuctl_monitors_mutex);

	if (wide)
		pmuctl_refresh_all(monitor);
	pmuctl_netlink_opened(monitor);
}

/**
 * pmuctl_monitor_propagate() - make every context follow the monitor's state
 * @monitor: started or stopped just now
 *
 * Context: may sleep.
 */
void pmuctl_monitor_propagate(struct pmuctl_monitor *monitor)
{
	struct pmuctl_context *context;

	for_each_context(context, monitor)
		pmuctl_context_change(context, pmuctl_context_follow_state, NULL);
}

/**
 * pmuctl_monitor_reset() - PMUCTL_IOC_RESET
 * @monitor: configured
 *
 * Context: may sleep.
 * Return: 0 or -EINTR.
 */
int pmuctl_monitor_reset(struct pmuctl_monitor *monitor)
{
	struct pmuctl_context *context;

	if (mutex_lock_killable(&monitor->mutex))
		return -EINTR;
	monitor->epoch++;
	for_each_context(context, monitor)
		pmuctl_context_change(context, pmuctl_context_reset, &monitor->epoch);
	mutex_unlock(&monitor->mutex);
	return 0;
}

/* A grace period after the close, when no probe can still have found the monitor. */
static void dispose(struct work_struct *work)
{
	struct pmuctl_monitor *monitor = container_of(to_rcu_work(work), typeof(*monitor), disposal);
	struct pmuctl_context *context;

	irq_work_sync(&monitor->alarm);
	pmuctl_tasks_free(monitor);
	for_each_context(context, monitor) {
		kvfree(context->regions);
		kvfree(context);
	}
	if (monitor->contexts != &monitor->sole)
		kfree(monitor->contexts);
	free_page((unsigned long)monitor->page);
	pmuctl_quota_forget(monitor);
	put_pid_ns(monitor->pid_ns);
	put_pid(monitor->target_pid);
	put_pid(monitor->owner);
	mutex_destroy(&monitor->mutex);
	kfree(monitor);
}

/**
 * pmuctl_monitor_destroy() - undo everything, giving back the PMU before it returns
 * @monitor: finished or half built, and out of reach of any file
 *
 * Context: may sleep. It waits for no grace period and no worker.
 */
void pmuctl_monitor_destroy(struct pmuctl_monitor *monitor)
{
	struct pmuctl_context *context;
	bool published;

	mutex_lock(&pmuctl_monitors_mutex);
	published = !list_empty(&monitor->node);
	list_del(&monitor->node);
	if (published && monitor->target == PMUCTL_TARGET_CPUS)
		list_del_rcu(&monitor->wide_node);
	mutex_unlock(&pmuctl_monitors_mutex);

	/* Contexts first: one on a CPU points to a link. */
	WRITE_ONCE(monitor->closing, true);
	for_each_context(context, monitor)
		pmuctl_context_change(context, pmuctl_context_evict, NULL);
	pmuctl_tasks_unlink(monitor);
	pmuctl_rings_free(monitor);

	if (monitor->holds_pmu)
		pmuctl_owner_put();
	pmuctl_hooks_put(monitor->hooks);
	pmuctl_quota_close(monitor);
	if (published)
		pmuctl_netlink_closed(monitor);

	INIT_RCU_WORK(&monitor->disposal, dispose);
	queue_rcu_work(pmuctl_workqueue, &monitor->disposal);
}
