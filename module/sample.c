// SPDX-License-Identifier: GPL-2.0
/*
 * When samples are taken: the NMI and periods.
 *
 * A sample is due when the count passes a mark. The NMI only says that now is a
 * good time to look, so one that is late, lost or spurious costs no accuracy.
 */
#include <linux/delay.h>
#include <linux/jiffies.h>
#include <linux/sched/clock.h>
#include <asm/nmi.h>
#include <asm/tsc.h>

#include "counters.h"
#include "page.h"
#include "ring.h"
#include "sample.h"
#include "throttle.h"

/* How long after an overflow an NMI that nobody can explain is taken to be its echo. */
#define ECHO_MS			100
#define MAX_NMIS_OWED		2

/* A frequency starts from a short period, which may grow this much a sample. */
#define FIRST_PERIOD		(16 * PMUCTL_MIN_PERIOD)
#define MAX_GROWTH		8
/* The period is cut short when a sample is this many intervals overdue. */
#define MAX_OVERDUE		4

/**
 * pmuctl_sample_init() - set the first mark of a tally whose count is zero
 * @tally: to oneself
 *
 * Context: any.
 */
void pmuctl_sample_init(struct pmuctl_tally *tally)
{
	const struct pmuctl_spec *spec = tally->spec;
	u64 period = spec->period;

	if (spec->flags & PMUCTL_EVENT_FREQUENCY)
		period = pmuctl_is_clock(spec) ? NSEC_PER_SEC / spec->period : FIRST_PERIOD;
	tally->pace = (struct pmuctl_pace){ .due = period, .period = period };
}

static u64 running_time(const struct pmuctl_tally *tally)
{
	const struct pmuctl_context *context = tally->context;

	return context->enabled + max_t(s64, sched_clock() - context->stamp, 0) -
	       tally->waited - tally->elsewhere;
}

static u64 period_for(const struct pmuctl_tally *tally, u64 events, u64 time)
{
	u64 period = pmuctl_scale(events, NSEC_PER_SEC / tally->spec->period, time);

	return clamp_t(u64, period, PMUCTL_MIN_PERIOD,
		       min_t(u64, tally->pace.period, PMUCTL_MAX_PERIOD / MAX_GROWTH) * MAX_GROWTH);
}

/* Steer towards the frequency, after @events have gone by. */
static void adapt(struct pmuctl_tally *tally, u64 events)
{
	struct pmuctl_pace *pace = &tally->pace;
	u64 now = running_time(tally);

	pace->recent_events += events - pace->recent_events / 4;
	pace->recent_time += now - pace->last_time - pace->recent_time / 4;
	pace->last_time = now;
	pace->period = period_for(tally, pace->recent_events, pace->recent_time);
}

/* An event that has become rare would otherwise never finish the period it is in. */
static bool hasten(struct pmuctl_tally *tally)
{
	struct pmuctl_pace *pace = &tally->pace;
	u64 elapsed = running_time(tally) - pace->last_time;
	u64 done = pace->period - (pace->due - tally->count);
	u64 rest;

	if (elapsed < MAX_OVERDUE * (NSEC_PER_SEC / tally->spec->period))
		return false;
	rest = period_for(tally, done, elapsed);
	if (tally->count + rest >= pace->due)
		return false;
	pace->due = tally->count + rest;
	pace->period = done + rest;
	pace->recent_events = 0;
	pace->recent_time = 0;
	return true;
}

static void record_throttle(struct pmuctl_cpu *cpu, const struct pmuctl_tally *tally)
{
	struct pmuctl_monitor *monitor = tally->context->monitor;
	struct pmuctl_throttle record = {
		.header = {
			.size = sizeof(record),
			.type = PMUCTL_RECORD_THROTTLE,
			.payload = sizeof(record),
			.time = monitor->clock(),
		},
		.event = tally->index,
	};

	pmuctl_ring_write(cpu, monitor, &record.header);
	pmuctl_monitor_announce(monitor, PMUCTL_NEWS_THROTTLE);
}

/* Account for the marks that @count has passed: a sample for the first, if possible. */
static void pass_marks(struct pmuctl_cpu *cpu, struct pmuctl_tally *tally, u64 count,
		       struct pt_regs *regs, bool wanted)
{
	struct pmuctl_monitor *monitor = tally->context->monitor;
	struct pmuctl_pace *pace = &tally->pace;
	u64 period = pace->period;
	u64 marks = 1, missed;

	if (unlikely(count - pace->due >= period))
		marks += (count - pace->due) / period;

	if (unlikely(cpu->throttled_at)) {
		if (pace->throttle_told != cpu->throttled_at)
			record_throttle(cpu, tally);
		pace->throttle_told = cpu->throttled_at;
		pmuctl_ring_note_throttled(cpu, monitor, marks);
	} else if (wanted) {
		struct pmuctl_sample *sample = pmuctl_ring_scratch(cpu, monitor);

		missed = marks;
		if (sample && pmuctl_sample_capture(sample, tally, regs)) {
			pmuctl_ring_write(cpu, monitor, &sample->header);
			missed--;
		}
		if (unlikely(missed))
			pmuctl_ring_note_missed(cpu, monitor, missed);
	}

	pace->due += (marks - 1) * period;
	if (tally->spec->flags & PMUCTL_EVENT_FREQUENCY && tally->spec->selector)
		adapt(tally, marks * period);
	pace->due += pace->period;
	if (pace->due <= count) {
		/* The period has shrunk below the skid. The next sample stands for both. */
		pace->period += count + 1 - pace->due;
		pace->due = count + 1;
	}
}

/**
 * pmuctl_sample_wind() - set a counter to overflow at its tally's mark
 * @cpu: this CPU
 * @tally: folded, on a counter that is not moving
 *
 * A long period takes several overflows. While throttled the counter runs on as
 * far from overflow as it can, so the total stays exact.
 *
 * Context: a pass, or NMI.
 */
void pmuctl_sample_wind(struct pmuctl_cpu *cpu, struct pmuctl_tally *tally)
{
	struct pmuctl_counter *counter = tally->counter;
	u64 left = max_t(s64, tally->pace.due - tally->count, pmuctl_pmu.min_period);

	if (left > counter->max_period || unlikely(cpu->throttled_at))
		left = counter->max_period;
	pmuctl_hw_write(counter, -left);
}

/**
 * pmuctl_sample_blur() - move the next mark to a random place within a period
 * @cpu: this CPU
 * @tally: off the hardware
 *
 * What is left of a CPU-wide period would tell a task with RDPMC how much the
 * others have done. A random phase tells nothing, and biases no profile.
 *
 * Context: a pass.
 */
void pmuctl_sample_blur(struct pmuctl_cpu *cpu, struct pmuctl_tally *tally)
{
	tally->pace.due = tally->count + 1 +
			  pmuctl_scale(tally->pace.period, pmuctl_cpu_random(cpu, U32_MAX), U32_MAX);
}

/* A wound counter is negative until it overflows. */
static bool has_overflowed(const struct pmuctl_counter *counter)
{
	return counter->value <= counter->mask >> 1;
}

static void expect_nmi(struct pmuctl_cpu *cpu)
{
	cpu->claim_until = jiffies + msecs_to_jiffies(ECHO_MS);
	if (cpu->nmis_owed < MAX_NMIS_OWED)
		cpu->nmis_owed++;
}

/**
 * pmuctl_sample_close() - deal with an overflow whose NMI has not come yet
 * @cpu: this CPU
 * @tally: stopped and folded, and about to lose its counter
 *
 * The sample is taken now, while its task is current, or it would go to the next.
 *
 * Context: a pass.
 */
void pmuctl_sample_close(struct pmuctl_cpu *cpu, struct pmuctl_tally *tally)
{
	if (has_overflowed(tally->counter)) {
		expect_nmi(cpu);
		pmuctl_hw_acknowledge(&cpu->core);
	}
	if (tally->count >= tally->pace.due) {
		u64 began = rdtsc();

		pass_marks(cpu, tally, tally->count, NULL, true);
		pmuctl_throttle_pay(cpu, began, 0);
	}
}

/*
 * Look at every sampling counter, and rewind those that have overflowed or are
 * in @rewind. Returns how many had. Counters of user mode stand still in here by
 * themselves; the others are paused, or they would lose counts and sample us.
 */
static u32 service(struct pmuctl_cpu *cpu, struct pt_regs *regs, u32 rewind)
{
	u32 paused = cpu->kernel_sampling;
	u32 index, overflows = 0;
	u64 began = rdtsc();

	if (paused)
		pmuctl_hw_pause(&cpu->core, paused);
	pmuctl_hw_acknowledge(&cpu->core);

	for_each_in(index, cpu->sampling) {
		struct pmuctl_tally *tally = cpu->owners[index];
		struct pmuctl_counter *counter = tally->counter;

		pmuctl_tally_fold(cpu, tally, counter);
		if (has_overflowed(counter)) {
			expect_nmi(cpu);
			overflows++;
		} else if (!(rewind & counter->bit)) {
			continue;
		}
		if (tally->count >= tally->pace.due)
			pass_marks(cpu, tally, tally->count, regs, true);
		pmuctl_sample_wind(cpu, tally);
		if (unlikely(tally->context->monitor->page))
			pmuctl_page_update(tally->context);
	}

	if (overflows) {
		if (paused && regs)
			began = pmuctl_throttle_nmi_began(cpu, regs, began);
		pmuctl_throttle_pay(cpu, began, 1);
	}
	/* Before they run again, or an early overflow would find the vector masked. */
	pmuctl_hw_unmask();
	if (paused)
		pmuctl_hw_resume(&cpu->core, paused);
	return overflows;
}

/**
 * pmuctl_sample_deferred() - do the work of the NMIs that arrived during a pass
 * @cpu: this CPU
 *
 * Context: interrupts off, just after a pass.
 */
void pmuctl_sample_deferred(struct pmuctl_cpu *cpu)
{
	do {
		pmuctl_cpu_hold(cpu);
		WRITE_ONCE(cpu->nmi_deferred, false);
		barrier(); /* The partner is handle_nmi(), here and below. */
		if (cpu->sampling)
			service(cpu, NULL, 0);
		/* That NMI has been claimed already. */
		cpu->nmis_owed -= !!cpu->nmis_owed;
		barrier();
		WRITE_ONCE(cpu->busy, false);
	} while (READ_ONCE(cpu->nmi_deferred));
}

static bool may_be_echo(const struct pmuctl_cpu *cpu)
{
	return cpu->nmis_owed || (cpu->claim_until && time_before(jiffies, cpu->claim_until));
}

static int handle_nmi(unsigned int type, struct pt_regs *regs)
{
	struct pmuctl_cpu *cpu = pmuctl_this_cpu();
	u32 overflows = 0;

	if (!READ_ONCE(cpu->sampling) && !may_be_echo(cpu))
		return NMI_DONE;

	if (READ_ONCE(cpu->busy)) {
		WRITE_ONCE(cpu->nmi_deferred, true);
		cpu->health[PMUCTL_HEALTH_NMIS]++;
		pmuctl_hw_acknowledge(&cpu->core);
		pmuctl_hw_unmask();
		return NMI_HANDLED;
	}

	if (cpu->sampling)
		overflows = service(cpu, regs, 0);
	else
		pmuctl_hw_unmask();
	if (!overflows && !may_be_echo(cpu))
		return NMI_DONE;

	cpu->nmis_owed -= !!cpu->nmis_owed;
	cpu->health[overflows ? PMUCTL_HEALTH_NMIS : PMUCTL_HEALTH_LATE_NMIS]++;
	return overflows ?: NMI_HANDLED;
}

/**
 * pmuctl_sample_clocks() - take the clock samples that are due
 * @cpu: this CPU
 * @context: one that is here, with its times up to date
 * @regs: what the timer interrupted, or NULL from anywhere else
 * @unpaid: the TSC up to which the caller's time has been booked, or 0; moved on
 *
 * Each is paid for at once, since thousands can be due together.
 *
 * Context: a pass.
 * Return: whether any were.
 */
bool pmuctl_sample_clocks(struct pmuctl_cpu *cpu, struct pmuctl_context *context,
			  struct pt_regs *regs, u64 *unpaid)
{
	u32 excluded = regs && user_mode(regs) ? PMUCTL_EVENT_EXCLUDE_USER :
						 PMUCTL_EVENT_EXCLUDE_KERNEL;
	bool taken = false;
	u32 event;

	for_each_in(event, context->monitor->clock_samplers) {
		struct pmuctl_tally *tally = &context->tallies[event];

		if (context->enabled < tally->pace.due)
			continue;
		*unpaid = *unpaid ?: rdtsc();
		pass_marks(cpu, tally, context->enabled, regs, !(tally->spec->flags & excluded));
		*unpaid = pmuctl_throttle_pay(cpu, *unpaid, 0);
		taken = true;
	}
	return taken;
}

/**
 * pmuctl_sample_chores() - end a throttle, and revive sampling that has stalled
 * @cpu: this CPU, with its contexts in sync
 * @regs: what the timer interrupted
 *
 * Context: a pass.
 */
void pmuctl_sample_chores(struct pmuctl_cpu *cpu, struct pt_regs *regs)
{
	bool unthrottle = pmuctl_throttle_is_over(cpu);
	struct pmuctl_context *context;
	u32 index, rewind = 0;
	u64 unpaid = 0;

	for_each_in(index, cpu->sampling) {
		struct pmuctl_tally *tally = cpu->owners[index];

		if (cpu->throttled_at && tally->count >= tally->pace.due)
			pass_marks(cpu, tally, tally->count, regs, true);
		/* KVM drops an overflow that races with reprogramming. */
		if (unthrottle || has_overflowed(tally->counter) ||
		    (tally->spec->flags & PMUCTL_EVENT_FREQUENCY && hasten(tally)))
			rewind |= BIT(index);
	}
	if (unthrottle) {
		list_for_each_entry(context, &cpu->contexts, node)
			if (context->counting)
				pmuctl_sample_clocks(cpu, context, regs, &unpaid);
		cpu->throttled_at = 0;
		cpu->window_start = 0;
	}
	if (rewind)
		service(cpu, regs, rewind);
}

/**
 * pmuctl_nmi_register() - start handling overflow interrupts
 *
 * First in line, because perf's handler wakes up for Intel PT without reserving
 * the counters, and clears every status bit.
 *
 * Context: may sleep.
 * Return: 0 or an error.
 */
int pmuctl_nmi_register(void)
{
	return register_nmi_handler(NMI_LOCAL, handle_nmi, NMI_FLAG_FIRST, KBUILD_MODNAME);
}

/**
 * pmuctl_nmi_unregister() - stop, once no interrupt of ours can be on its way
 *
 * Context: may sleep. Nothing is sampling.
 */
void pmuctl_nmi_unregister(void)
{
	bool wait = false;
	u32 id;

	for_each_possible_cpu(id)
		wait |= may_be_echo(per_cpu_ptr(pmuctl_cpus, id));
	if (wait)
		msleep(ECHO_MS);

	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
	for_each_possible_cpu(id) {
		per_cpu_ptr(pmuctl_cpus, id)->nmis_owed = 0;
		per_cpu_ptr(pmuctl_cpus, id)->claim_until = 0;
	}
}
