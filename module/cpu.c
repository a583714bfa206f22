// SPDX-License-Identifier: GPL-2.0
/* Contexts coming to a CPU and leaving it: the switch path, and the visitors that change them. */
#include <linux/sched/clock.h>

#include "counters.h"
#include "page.h"
#include "rdpmc.h"
#include "sample.h"
#include "share.h"
#include "software.h"

struct pmuctl_cpu __percpu *pmuctl_cpus __read_mostly;

/**
 * pmuctl_cpu_begin() - start a pass
 * @cpu: this CPU
 *
 * Context: interrupts off, and not in a pass.
 */
void pmuctl_cpu_begin(struct pmuctl_cpu *cpu)
{
	lockdep_assert_irqs_disabled();
	pmuctl_cpu_hold(cpu);
	cpu->now = sched_clock();
	cpu->fresh = 0;
	if (unlikely(pmuctl_pmu.unguarded))
		pmuctl_counters_audit(cpu, cpu->core.usable);
}

/**
 * pmuctl_context_clock() - bring a context's times up to date
 * @cpu: this CPU
 * @context: one that is here and counting
 *
 * Context: a pass.
 */
void pmuctl_context_clock(struct pmuctl_cpu *cpu, struct pmuctl_context *context)
{
	s64 elapsed = cpu->now - context->stamp;
	u32 event;

	context->stamp = cpu->now;
	if (unlikely(elapsed <= 0))
		return;
	context->enabled += elapsed;
	if (likely(!(context->waiting | context->elsewhere)))
		return;

	context->blemished = true;
	for_each_in(event, context->waiting)
		context->tallies[event].waited += elapsed;
	for_each_in(event, context->elsewhere)
		context->tallies[event].elsewhere += elapsed;
}

/**
 * pmuctl_context_sync() - bring all of a context's counts up to date
 * @cpu: this CPU
 * @context: one that is here
 *
 * Context: a pass.
 */
void pmuctl_context_sync(struct pmuctl_cpu *cpu, struct pmuctl_context *context)
{
	u32 event;

	if (!context->counting)
		return;
	for_each_in(event, context->placed)
		pmuctl_tally_fold(cpu, &context->tallies[event], context->tallies[event].counter);
	pmuctl_context_clock(cpu, context);
	if (context->monitor->software)
		pmuctl_software_fold(cpu, context);
}

/* Start counting for @task. Returns whether pmuctl_multiplex() is needed. */
static bool resume(struct pmuctl_cpu *cpu, struct pmuctl_context *context,
		   const struct task_struct *task)
{
	const struct pmuctl_monitor *monitor = context->monitor;

	context->stamp = cpu->now;
	if (monitor->software) {
		pmuctl_software_mark(cpu, context, task);
		cpu->clock_sampling |= !!monitor->clock_samplers;
	}
	return monitor->hardware && (cpu->contended || !pmuctl_counters_claim(cpu, context));
}

static void suspend(struct pmuctl_cpu *cpu, struct pmuctl_context *context)
{
	pmuctl_context_clock(cpu, context);
	pmuctl_counters_release(cpu, context);
	if (context->monitor->software) {
		pmuctl_software_fold(cpu, context);
		if (context->monitor->clock_samplers)
			pmuctl_sample_clocks(cpu, context, NULL, &(u64){ 0 });
	}
	if (context->thread_mark)
		pmuctl_thread_row_credit(context);
}

static bool enter(struct pmuctl_cpu *cpu, struct pmuctl_context *context,
		  struct pmuctl_link *link, const struct task_struct *task)
{
	struct pmuctl_monitor *monitor = context->monitor;
	bool closing;

	/* Under the lock, either we see a stop or a close, or its visit sees us. */
	raw_spin_lock(&context->lock);
	closing = READ_ONCE(monitor->closing);
	if (!closing)
		WRITE_ONCE(context->cpu, cpu->id);
	raw_spin_unlock(&context->lock);
	if (closing)
		return false;

	list_add_tail(&context->node, &cpu->contexts);
	cpu->nr_contexts++;
	context->counting = atomic_read(&monitor->state) == PMUCTL_STARTED;
	context->link = link;
	if (link) {
		cpu->nr_task_contexts++;
		pmuctl_software_arrive(cpu, context, link);
	}
	return context->counting && resume(cpu, context, task);
}

static void leave(struct pmuctl_cpu *cpu, struct pmuctl_context *context)
{
	if (context->counting)
		suspend(cpu, context);
	list_del(&context->node);
	cpu->nr_contexts--;
	cpu->nr_task_contexts -= !!context->link;
	context->link = NULL;
	/* Pairs with the acquire in pmuctl_context_visit(). */
	smp_store_release(&context->cpu, -1);
}

/* Finish a change to the set of contexts that are counting here. */
static void settle(struct pmuctl_cpu *cpu, bool unplaced)
{
	struct pmuctl_context *context;

	if (unplaced || cpu->contended)
		pmuctl_multiplex(cpu);
	if (unlikely(cpu->tainted)) {
		pmuctl_counters_park(cpu, cpu->tainted);
		cpu->tainted = 0;
	}

	cpu->shareable = NULL;
	list_for_each_entry(context, &cpu->contexts, node) {
		if (context->monitor->page)
			pmuctl_page_update(context);
		if (cpu->nr_contexts == 1 && context->monitor->interchangeable)
			cpu->shareable = context;
	}
	if (unlikely(!cpu->timer_at || cpu->contended || cpu->clock_sampling))
		pmuctl_tick_arm(cpu);
}

/* Swap the task contexts for those of @task, whose first link is @link. */
static void retask(struct pmuctl_cpu *cpu, struct task_struct *task, struct pmuctl_link *link,
		   bool unplaced)
{
	struct pmuctl_context *context, *following;

	list_for_each_entry_safe(context, following, &cpu->contexts, node)
		if (context->link)
			leave(cpu, context);

	/* What RDPMC shows this task must not depend on what ran before it. */
	if (unlikely(pmuctl_rdpmc_allowed(task))) {
		cpu->tainted = cpu->dirty;
		unplaced |= !!cpu->owned;
	}

	for (; link; link = pmuctl_link_next(link)) {
		struct pmuctl_monitor *monitor = link->monitor;

		unplaced |= enter(cpu, monitor->sole ?: monitor->contexts[cpu->id], link, task);
	}
	settle(cpu, unplaced);
}

/* Between two tasks of a monitor that only wants their sum, the counters just run on. */
static bool hand_over(struct pmuctl_cpu *cpu, struct task_struct *next, struct pmuctl_link *link)
{
	struct pmuctl_context *context = cpu->shareable;

	if (!context || context->monitor != link->monitor || pmuctl_link_next(link) ||
	    pmuctl_rdpmc_allowed(next))
		return false;

	if (pmuctl_software_on(context)) {
		context->software[PMUCTL_CONTEXT_SWITCHES]++;
		pmuctl_software_fold(cpu, context);
		pmuctl_software_mark(cpu, context, next);
	}
	pmuctl_software_arrive(cpu, context, link);
	context->link = link;
	return true;
}

/**
 * pmuctl_cpu_switch() - follow a context switch
 * @cpu: this CPU
 * @next: the task about to run; current is still the one before
 * @link: its first link, or NULL
 *
 * Context: the run-queue lock is held, so no wake-ups and no allocation.
 */
void pmuctl_cpu_switch(struct pmuctl_cpu *cpu, struct task_struct *next, struct pmuctl_link *link)
{
	struct pmuctl_context *context;

	if (unlikely(!cpu->online) || (link && hand_over(cpu, next, link)))
		return;

	list_for_each_entry(context, &cpu->contexts, node) {
		if (!pmuctl_software_on(context))
			continue;
		context->software[PMUCTL_CONTEXT_SWITCHES]++;
		if (!context->link) {
			pmuctl_software_fold(cpu, context);
			pmuctl_software_mark(cpu, context, next);
		}
	}
	if (!link && !cpu->nr_task_contexts && !pmuctl_rdpmc_allowed(next))
		return;

	pmuctl_cpu_begin(cpu);
	retask(cpu, next, link, false);
	pmuctl_cpu_end(cpu);
}

/**
 * pmuctl_cpu_refresh() - make this CPU measure what it should now
 *
 * For when the running task's links or rights, or the CPU monitors, have changed.
 *
 * Context: interrupts off.
 */
void pmuctl_cpu_refresh(void)
{
	struct pmuctl_cpu *cpu = pmuctl_this_cpu();
	struct pmuctl_monitor *monitor;
	bool unplaced = false;

	if (!cpu->online)
		return;

	pmuctl_cpu_begin(cpu);
	list_for_each_entry_rcu(monitor, &pmuctl_wide_monitors, wide_node, irqs_disabled()) {
		struct pmuctl_context *context = monitor->contexts[cpu->id];

		if (context && context->cpu < 0)
			unplaced |= enter(cpu, context, NULL, current);
	}
	retask(cpu, current, pmuctl_link_first(current), unplaced);
	pmuctl_cpu_end(cpu);
}

/**
 * pmuctl_cpu_vacate() - send every context away, before the CPU loses its registers
 * @cpu: this CPU
 *
 * Context: a pass.
 */
void pmuctl_cpu_vacate(struct pmuctl_cpu *cpu)
{
	struct pmuctl_context *context, *following;

	list_for_each_entry_safe(context, following, &cpu->contexts, node)
		leave(cpu, context);
	cpu->shareable = NULL;
	cpu->contended = false;
}

/* A visitor: start or stop, as the monitor has. One on no CPU will look as it enters. */
void pmuctl_context_follow_state(struct pmuctl_cpu *cpu, struct pmuctl_context *context,
				 void *unused)
{
	bool started = atomic_read(&context->monitor->state) == PMUCTL_STARTED;

	context->ticked &= started;
	if (!cpu || started == context->counting)
		return;
	if (!started)
		suspend(cpu, context);
	context->counting = started;
	settle(cpu, started && resume(cpu, context, current));
}

/* A visitor: zero the counts and times. @data is the monitor's new epoch. */
void pmuctl_context_reset(struct pmuctl_cpu *cpu, struct pmuctl_context *context, void *data)
{
	bool counting = cpu && context->counting;
	u32 event;

	if (counting)
		suspend(cpu, context);

	for (event = 0; event < context->monitor->nr_events; event++) {
		struct pmuctl_tally *tally = &context->tallies[event];

		tally->count = 0;
		tally->waited = 0;
		tally->elsewhere = 0;
		tally->fault = 0;
		memset(&tally->rounds, 0, sizeof(tally->rounds));
		pmuctl_sample_init(tally);
	}
	memset(context->software, 0, sizeof(context->software));
	context->enabled = 0;
	context->blemished = false;
	context->ticked = false;
	context->epoch = *(u32 *)data;
	pmuctl_multiplex_init(context);
	pmuctl_thread_mark_reset(context);
	pmuctl_region_reset(context);

	if (cpu)
		settle(cpu, counting && resume(cpu, context, current));
}

/* A visitor: send the context of a closing monitor away for good. */
void pmuctl_context_evict(struct pmuctl_cpu *cpu, struct pmuctl_context *context, void *unused)
{
	if (!cpu)
		return;
	leave(cpu, context);
	settle(cpu, false);
}
