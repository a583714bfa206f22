// SPDX-License-Identifier: GPL-2.0
/*
 * Passes that a task asks of any CPU. One takes time in proportion to the monitors
 * there, and a stream of IPIs would keep even that CPU's timers from running. So
 * after a long one, the CPU is left alone for three times as long.
 */
#include <linux/delay.h>
#include <linux/sched/clock.h>

#include "cpu.h"

#define LONG_PASS	(20 * NSEC_PER_USEC)
/* A pass that seems to call for more was interrupted by a hypervisor. */
#define MAX_REST	(5 * NSEC_PER_MSEC)

struct visit {
	struct pmuctl_context *context;
	pmuctl_visitor *visitor;
	void *data;
	u32 wait;	/* nanoseconds, before asking again */
	bool done;
};

struct refresh {
	u64 ticket;
	u32 wait;	/* likewise; any CPU may set it */
};

static atomic64_t last_ticket;

/* Whether this CPU is resting, and if so for how long still. */
static bool is_resting(const struct pmuctl_cpu *cpu, u32 *wait)
{
	u64 left;

	if (likely(!cpu->resting_until))
		return false;
	left = cpu->resting_until - sched_clock();
	if (!left || left > MAX_REST)
		return false;
	WRITE_ONCE(*wait, left);
	return true;
}

static void rest_after_pass(struct pmuctl_cpu *cpu)
{
	u64 now = sched_clock();
	s64 took = now - cpu->now;

	cpu->resting_until = took < LONG_PASS ? 0 : now + min_t(s64, 3 * took, MAX_REST);
}

static __always_inline void visit_here(struct pmuctl_cpu *cpu, struct visit *visit)
{
	pmuctl_cpu_begin(cpu);
	visit->visitor(cpu, visit->context, visit->data);
	pmuctl_cpu_end(cpu);
	visit->done = true;
}

static void visit_from_afar(void *data)
{
	struct pmuctl_cpu *cpu = pmuctl_this_cpu();
	struct visit *visit = data;

	if (READ_ONCE(visit->context->cpu) != cpu->id || is_resting(cpu, &visit->wait))
		return;
	visit_here(cpu, visit);
	rest_after_pass(cpu);
}

/**
 * pmuctl_context_visit() - run a function with a context to itself
 * @context: any
 * @visitor: runs in a pass on the context's CPU, or under its lock if it has none
 * @data: for @visitor
 *
 * Context: task, with interrupts on. It does not sleep.
 */
void pmuctl_context_visit(struct pmuctl_context *context, pmuctl_visitor *visitor, void *data)
{
	struct visit visit = { context, visitor, data };
	int id;

	do {
		if (unlikely(visit.wait))
			udelay(DIV_ROUND_UP(visit.wait, NSEC_PER_USEC));
		visit.wait = 0;

		local_irq_disable();
		id = READ_ONCE(context->cpu);
		if (id == smp_processor_id()) {
			visit_here(pmuctl_this_cpu(), &visit);
		} else if (id < 0) {
			raw_spin_lock(&context->lock);
			/* Pairs with the release in cpu.c's leave(). */
			visit.done = smp_load_acquire(&context->cpu) < 0;
			if (visit.done)
				visitor(NULL, context, data);
			raw_spin_unlock(&context->lock);
		}
		local_irq_enable();
		if (!visit.done && id >= 0)
			smp_call_function_single(id, visit_from_afar, &visit, true);
	} while (!visit.done);
}

/* One refresh serves all who had asked by the time that it began. */
static void refresh_here(void *data)
{
	struct pmuctl_cpu *cpu = pmuctl_this_cpu();
	struct refresh *refresh = data;

	if (!cpu->online || cpu->served_ticket >= refresh->ticket || is_resting(cpu, &refresh->wait))
		return;
	/* Pairs with the increment in pmuctl_refresh_all(), which follows the caller's changes. */
	cpu->served_ticket = atomic64_read_acquire(&last_ticket);
	pmuctl_cpu_refresh();
	rest_after_pass(cpu);
}

/**
 * pmuctl_refresh_all() - pmuctl_cpu_refresh() on every CPU
 *
 * Context: may sleep.
 */
void pmuctl_refresh_all(void)
{
	struct refresh refresh = { .ticket = atomic64_inc_return(&last_ticket) };

	for (;;) {
		on_each_cpu(refresh_here, &refresh, true);
		if (!refresh.wait)
			return;
		fsleep(DIV_ROUND_UP(refresh.wait, NSEC_PER_USEC));
		refresh.wait = 0;
	}
}

static void catch_up_here(void *unused)
{
	struct pmuctl_context *context;

	list_for_each_entry(context, &pmuctl_this_cpu()->contexts, node) {
		if (context->link && !context->counting &&
		    atomic_read(&context->monitor->state) == PMUCTL_STARTED) {
			pmuctl_cpu_refresh();
			return;
		}
	}
}

/**
 * pmuctl_catch_up_all() - start the contexts of tasks' monitors that have been started
 *
 * One pass on a CPU, where a visit for each monitor would be one each.
 *
 * Context: task, with interrupts on. It does not sleep.
 */
void pmuctl_catch_up_all(void)
{
	on_each_cpu(catch_up_here, NULL, true);
}
