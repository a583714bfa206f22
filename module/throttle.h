/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Each CPU's budget for sampling. Whoever takes a sample books its time here, in a
 * pass or in NMI. Once it is spent, cpu->throttled_at is set until a tick clears it.
 */
#ifndef PMUCTL_THROTTLE_H
#define PMUCTL_THROTTLE_H

#include <linux/sched/clock.h>
#include <asm/tsc.h>

#include "cpu.h"

/* In each window sampling may have a quarter of the time, and so many interrupts. */
#define WINDOW_MS		10
#define CYCLES_PER_MS		((u64)(tsc_khz ?: USEC_PER_SEC))
#define WINDOW_CYCLES		(CYCLES_PER_MS * WINDOW_MS)
/* With a tenth to spare, so that the highest frequency is not throttled by its jitter. */
#define WINDOW_INTERRUPTS	(PMUCTL_MAX_FREQUENCY / MSEC_PER_SEC * WINDOW_MS * 11 / 10)
/* No interrupt takes this long to come round again. */
#define STORM_GAP_NS		(200 * NSEC_PER_USEC)
#define STORM_GAP_CYCLES	(CYCLES_PER_MS / (NSEC_PER_MSEC / STORM_GAP_NS))

/* Book @interrupts, and the work since the TSC read @began. Returns the TSC now. */
static __always_inline u64 pmuctl_throttle_pay(struct pmuctl_cpu *cpu, u64 began, u32 interrupts)
{
	u64 now = rdtsc();

	if (now - cpu->window_start > WINDOW_CYCLES) {
		cpu->window_start = now;
		cpu->window_cycles = 0;
		cpu->window_interrupts = 0;
	}
	cpu->window_cycles += now - began;
	cpu->window_interrupts += interrupts;
	if (unlikely(cpu->window_interrupts > WINDOW_INTERRUPTS ||
		     cpu->window_cycles > WINDOW_CYCLES / 4) && !cpu->throttled_at) {
		cpu->throttled_at = sched_clock() | 1;
		cpu->health[PMUCTL_HEALTH_THROTTLES]++;
	}
	return now;
}

static inline bool pmuctl_throttle_is_over(const struct pmuctl_cpu *cpu)
{
	return cpu->throttled_at && (s64)(cpu->now - cpu->throttled_at) >= WINDOW_MS * NSEC_PER_MSEC;
}

/*
 * The next interrupt can be waiting before the last has returned, and then nothing
 * else ever runs, however little of the time is spent in our handlers. The sign is
 * that no register has changed. A loop that spins on memory looks the same.
 */
static inline bool pmuctl_stood_still(unsigned long *last, const struct pt_regs *regs)
{
	unsigned long before = *last;

	*last = regs->ip + regs->si + regs->di + pmuctl_register_sum(regs);
	return *last == before;
}

/* From when to pay for an NMI that @began then: in a storm, from the end of the last. */
static inline u64 pmuctl_throttle_nmi_began(struct pmuctl_cpu *cpu, const struct pt_regs *regs,
					    u64 began)
{
	u64 last_end = cpu->last_nmi_end;

	cpu->last_nmi_end = rdtsc();
	if (pmuctl_stood_still(&cpu->last_nmi_registers, regs) && began - last_end < STORM_GAP_CYCLES)
		return last_end;
	return began;
}

/*
 * Likewise for a tick: in a storm, from when it was due. An idle CPU wakes late, and
 * has nothing better to do.
 */
static inline u64 pmuctl_throttle_tick_began(struct pmuctl_cpu *cpu, const struct pt_regs *regs,
					     u64 began)
{
	s64 late;

	if (!regs || !pmuctl_stood_still(&cpu->last_tick_registers, regs) ||
	    (is_idle_task(current) && !need_resched()))
		return began;
	late = ktime_sub(ktime_get(), hrtimer_get_expires(&cpu->timer));
	return began - clamp_t(s64, late, 0, STORM_GAP_NS) * CYCLES_PER_MS / NSEC_PER_MSEC;
}

#endif /* PMUCTL_THROTTLE_H */
