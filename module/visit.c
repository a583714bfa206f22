// SPDX-License-Identifier: GPL-2.0
/*
 * Passes that a task asks of any CPU.
 *
 * One that changes what is counting takes time in proportion to the monitors there,
 * and a stream of them would keep even that CPU's timers from running. So ordinary
 * users' may have a quarter of another CPU's time, and beyond that they queue.
 */
#include <linux/delay.h>
#include <linux/sched/clock.h>

#include "cpu.h"

/* Booked time that makes nobody wait, so that a few calls in a row never do. */
#define CREDIT		NSEC_PER_MSEC
/* A pass that seems longer was interrupted by a hypervisor. */
#define LONGEST_PASS	(2 * NSEC_PER_MSEC)

struct visit {
	struct pmuctl_context *context;
	pmuctl_visitor *visitor;
	void *data;
	bool done;
};

struct call {
	smp_call_func_t function;
	void *data;
	bool declined;
};

static DEFINE_MUTEX(turnstile);
static atomic64_t last_ticket;

/* Book the pass that has just ended, and three times as long for the CPU's own work. */
static void book_pass(struct pmuctl_cpu *cpu)
{
	u64 took = clamp_t(s64, sched_clock() - cpu->now, 0, LONGEST_PASS);

	WRITE_ONCE(cpu->booked_until, max(cpu->booked_until, ktime_get_ns() - took) + 4 * took);
}

/* How long a caller has to wait for this CPU, if positive. */
static s64 overdraft(const struct pmuctl_cpu *cpu)
{
	return READ_ONCE(cpu->booked_until) - ktime_get_ns() - CREDIT;
}

static void call_if_free(void *data)
{
	struct call *call = data;

	call->declined = overdraft(pmuctl_this_cpu()) > 0;
	if (!call->declined)
		call->function(call->data);
}

/* Returns whether it had to queue. Whoever has queued is served, so nobody starves. */
static bool call_in_turn(u32 id, smp_call_func_t function, void *data)
{
	struct call call = { function, data };
	s64 wait;

	smp_call_function_single(id, call_if_free, &call, true);
	if (!call.declined)
		return false;

	mutex_lock(&turnstile);
	wait = overdraft(per_cpu_ptr(pmuctl_cpus, id));
	if (wait > 0)
		fsleep(DIV_ROUND_UP(wait, NSEC_PER_USEC));
	smp_call_function_single(id, function, data, true);
	mutex_unlock(&turnstile);
	return true;
}

static void visit_here(void *data)
{
	struct pmuctl_cpu *cpu = pmuctl_this_cpu();
	struct visit *visit = data;

	if (READ_ONCE(visit->context->cpu) != cpu->id)
		return;
	pmuctl_cpu_begin(cpu);
	visit->visitor(cpu, visit->context, visit->data);
	pmuctl_cpu_end(cpu);
	visit->done = true;
}

static void visit_and_book(void *data)
{
	struct visit *visit = data;

	visit_here(visit);
	if (visit->done)
		book_pass(pmuctl_this_cpu());
}

static __always_inline void pay_visit(struct visit *visit, bool paced)
{
	struct pmuctl_context *context = visit->context;
	bool queued = false;
	int id;

	do {
		local_irq_disable();
		id = READ_ONCE(context->cpu);
		if (id == smp_processor_id()) {
			visit_here(visit);
		} else if (id < 0) {
			raw_spin_lock(&context->lock);
			/* Pairs with the release in cpu.c's leave(). */
			visit->done = smp_load_acquire(&context->cpu) < 0;
			if (visit->done)
				visit->visitor(NULL, context, visit->data);
			raw_spin_unlock(&context->lock);
		}
		local_irq_enable();
		if (visit->done || id < 0)
			continue;
		if (!paced || context->monitor->privileged)
			smp_call_function_single(id, visit_here, visit, true);
		else if (queued)
			smp_call_function_single(id, visit_and_book, visit, true);
		else
			queued = call_in_turn(id, visit_and_book, visit);
	} while (!visit->done);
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
	pay_visit(&(struct visit){ context, visitor, data }, false);
}

/**
 * pmuctl_context_change() - likewise, for a function that starts or stops the context
 * @context: any
 * @visitor: as for pmuctl_context_visit()
 * @data: for @visitor
 *
 * Context: may sleep.
 */
void pmuctl_context_change(struct pmuctl_context *context, pmuctl_visitor *visitor, void *data)
{
	pay_visit(&(struct visit){ context, visitor, data }, true);
}

static void refresh_here(void *unused)
{
	pmuctl_cpu_refresh();
}

/* One refresh serves all who had asked by the time that it began. */
static void refresh_and_book(void *data)
{
	struct pmuctl_cpu *cpu = pmuctl_this_cpu();
	/* Pairs with the increment in pmuctl_refresh_all(), which follows the caller's changes. */
	u64 latest = atomic64_read_acquire(&last_ticket);
	const u64 *ticket = data;

	if (cpu->online && cpu->served_ticket < *ticket) {
		pmuctl_cpu_refresh();
		book_pass(cpu);
		/* Pairs with the acquire there. */
		smp_store_release(&cpu->served_ticket, latest);
	}
}

static void refresh_if_free(void *ticket)
{
	call_if_free(&(struct call){ refresh_and_book, ticket });
}

/**
 * pmuctl_refresh_all() - pmuctl_cpu_refresh() on every CPU
 * @monitor: for whose sake
 *
 * Context: may sleep.
 */
void pmuctl_refresh_all(const struct pmuctl_monitor *monitor)
{
	u64 ticket;
	u32 id;

	if (monitor->privileged) {
		on_each_cpu(refresh_here, NULL, true);
		return;
	}

	ticket = atomic64_inc_return(&last_ticket);
	on_each_cpu(refresh_if_free, &ticket, true);
	for_each_online_cpu(id)
		/* Pairs with the release in refresh_and_book(). */
		if (smp_load_acquire(&per_cpu_ptr(pmuctl_cpus, id)->served_ticket) < ticket)
			call_in_turn(id, refresh_and_book, &ticket);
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
 * pmuctl_catch_up() - start the contexts of the monitors that an exec has started
 * @elsewhere: whether any of those can have a task on another CPU
 *
 * One pass on a CPU, where a visit for each monitor would be one each.
 *
 * Context: task, with interrupts on. It does not sleep.
 */
void pmuctl_catch_up(bool elsewhere)
{
	preempt_disable();
	/* This CPU comes last, so that the wait for the others is not counted. */
	if (elsewhere)
		smp_call_function(catch_up_here, NULL, true);
	local_irq_disable();
	catch_up_here(NULL);
	local_irq_enable();
	preempt_enable();
}
