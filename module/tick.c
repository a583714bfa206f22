// SPDX-License-Identifier: GPL-2.0
/*
 * Each CPU's one timer. It ends slices, takes clock samples and does the chores:
 * folding counters before they wrap, parking idle ones, and looking for counters
 * that have been stolen or starved. It runs only while there is any of that to do.
 */
#include <asm/irq_regs.h>
#include <asm/tsc.h>

#include "counters.h"
#include "page.h"
#include "sample.h"
#include "throttle.h"

#define MAX_CHORES_INTERVAL	(25 * NSEC_PER_MSEC)
/* A counter is taken to advance by no more than this in a nanosecond. */
#define MAX_EVENTS_PER_NS	16
/* Rearming is dear, so a deadline this much sooner is not worth it. */
#define SLACK			(2 * NSEC_PER_USEC)
#define NEVER			U64_MAX

/* The time until the first slice ends or the first clock sample is due. */
static u64 next_turn(struct pmuctl_cpu *cpu)
{
	struct pmuctl_context *context;
	s64 soonest = S64_MAX;
	u32 event;

	cpu->clock_sampling = false;
	list_for_each_entry(context, &cpu->contexts, node) {
		const struct pmuctl_monitor *monitor = context->monitor;
		u64 enabled = context->enabled + (cpu->now - context->stamp);

		if (!context->counting)
			continue;
		if (cpu->contended && monitor->hardware)
			soonest = min_t(s64, soonest, context->slice_end - enabled);
		for_each_in(event, monitor->clock_samplers) {
			cpu->clock_sampling = true;
			if (!cpu->throttled_at)
				soonest = min_t(s64, soonest,
						context->tallies[event].pace.due - enabled);
		}
	}
	return soonest == S64_MAX ? NEVER : max_t(s64, soonest, 0);
}

/**
 * pmuctl_tick_arm() - see that the timer fires no later than it is needed
 * @cpu: this CPU
 *
 * Context: a pass.
 */
void pmuctl_tick_arm(struct pmuctl_cpu *cpu)
{
	u64 delay = next_turn(cpu);

	if (cpu->dirty || cpu->clock_sampling || cpu->throttled_at) {
		if (!cpu->timer_at && (s64)(cpu->chores_at - cpu->now) <= 0)
			cpu->chores_at = cpu->now + cpu->chores_interval;
		delay = min_t(u64, delay, clamp_t(s64, cpu->chores_at - cpu->now, 0,
						  cpu->chores_interval));
	}
	if (delay == NEVER || (cpu->timer_at && (s64)(cpu->timer_at - cpu->now - delay) < SLACK))
		return;

	delay = max_t(u64, delay, SLACK);
	cpu->timer_at = (cpu->now + delay) | 1;
	hrtimer_start(&cpu->timer, ns_to_ktime(delay), HRTIMER_MODE_REL_PINNED_HARD);
}

/* Whether the task has certainly retired a user instruction since the last glimpse. */
static bool user_code_ran(const struct pmuctl_cpu *cpu, struct pmuctl_context *context,
			  struct pt_regs *regs)
{
	struct pmuctl_glimpse before = context->glimpse, *now = &context->glimpse;

	now->ip = 0;
	if (!regs || !user_mode(regs))
		return false;
	now->task = current;
	now->migrations = current->se.nr_migrations;
	now->enabled = context->enabled;
	now->ip = regs->ip;
	now->string_pointers = regs->si + regs->di;
	now->others = pmuctl_register_sum(regs);

	if (!before.ip || before.task != now->task || before.migrations != now->migrations ||
	    now->enabled - before.enabled < cpu->chores_interval / 2)
		return false;
	/* One string instruction can outlast a tick, moving registers as it goes. */
	return before.ip != now->ip ||
	       (before.string_pointers == now->string_pointers && before.others != now->others);
}

/* A hypervisor that runs out of counters lets ours stand still, with no error. */
static void look_for_starvation(struct pmuctl_cpu *cpu, struct pmuctl_context *context,
				struct pt_regs *regs)
{
	bool user_ran = user_code_ran(cpu, context, regs);
	u32 event;

	for_each_in(event, context->monitor->hardware) {
		struct pmuctl_tally *tally = &context->tallies[event];
		u64 missed = tally->waited + tally->elsewhere;
		bool must_move = tally->spec->selector & PMUCTL_SELECT_KERNEL || user_ran;

		if (tally->spec->steady && must_move && context->ticked &&
		    tally->count == tally->count_at_tick && missed == tally->missed_at_tick)
			pmuctl_tally_spoil(cpu, tally, PMUCTL_REASON_STARVED);
		tally->count_at_tick = tally->count;
		tally->missed_at_tick = missed;
	}
	context->ticked = true;
}

static void do_chores(struct pmuctl_cpu *cpu, struct pt_regs *regs)
{
	struct pmuctl_context *context;

	pmuctl_counters_audit(cpu, cpu->owned);
	list_for_each_entry(context, &cpu->contexts, node) {
		if (!context->counting)
			continue;
		pmuctl_context_sync(cpu, context);
		look_for_starvation(cpu, context, regs);
	}
	pmuctl_sample_chores(cpu, regs);

	/* Under KVM a running counter makes every exit dearer. */
	pmuctl_counters_park(cpu, ~cpu->recent);
	cpu->recent = cpu->owned;
	cpu->chores_at = cpu->now + cpu->chores_interval;
}

static enum hrtimer_restart tick(struct hrtimer *timer)
{
	struct pmuctl_cpu *cpu = container_of(timer, struct pmuctl_cpu, timer);
	struct pt_regs *regs = get_irq_regs();
	struct pmuctl_context *context;
	bool slice_over = false, sampled = false;
	u64 unpaid = rdtsc();

	pmuctl_cpu_begin(cpu);
	if (cpu->clock_sampling)
		unpaid = pmuctl_throttle_tick_began(cpu, regs, unpaid);
	cpu->timer_at = 0;
	if ((s64)(cpu->chores_at - cpu->now) < SLACK)
		do_chores(cpu, regs);

	list_for_each_entry(context, &cpu->contexts, node) {
		if (!context->counting)
			continue;
		pmuctl_context_clock(cpu, context);
		if (context->monitor->clock_samplers)
			sampled |= pmuctl_sample_clocks(cpu, context, regs, &unpaid);
		slice_over |= context->monitor->hardware && context->enabled >= context->slice_end;
	}
	if (cpu->contended && slice_over)
		pmuctl_multiplex(cpu);

	list_for_each_entry(context, &cpu->contexts, node)
		if (context->monitor->page)
			pmuctl_page_update(context);
	/* A clock sample costs all of its tick, which grows with the number of monitors. */
	if (sampled)
		pmuctl_throttle_pay(cpu, unpaid, 1);
	pmuctl_tick_arm(cpu);
	pmuctl_cpu_end(cpu);
	return HRTIMER_NORESTART;
}

/**
 * pmuctl_tick_init() - prepare the timer of a CPU that is coming online
 * @cpu: this CPU, described
 *
 * Context: interrupts off.
 */
void pmuctl_tick_init(struct pmuctl_cpu *cpu)
{
	u32 index;

	cpu->chores_interval = MAX_CHORES_INTERVAL;
	for_each_in(index, cpu->core.present)
		cpu->chores_interval = min(cpu->chores_interval,
					   cpu->core.counters[index].mask / 2 / MAX_EVENTS_PER_NS);
	cpu->chores_at = 0;
	hrtimer_setup(&cpu->timer, tick, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
}

/**
 * pmuctl_tick_cancel() - stop the timer
 * @cpu: this CPU
 *
 * Context: interrupts off, so the timer is not running.
 */
void pmuctl_tick_cancel(struct pmuctl_cpu *cpu)
{
	hrtimer_try_to_cancel(&cpu->timer);
	cpu->timer_at = 0;
	/* Nothing samples here now, and only the timer would end a throttle. */
	cpu->throttled_at = 0;
}
