/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What each CPU is measuring. Only the CPU itself touches this, inside a pass:
 * between pmuctl_cpu_begin() and pmuctl_cpu_end(), with interrupts off. An NMI
 * that arrives during a pass leaves its work to the end of the pass.
 */
#ifndef PMUCTL_CPU_H
#define PMUCTL_CPU_H

#include <linux/percpu.h>

#include "health.h"
#include "monitor.h"
#include "region.h"

struct pmuctl_cpu {
	struct list_head contexts;
	/* The only context here, if any task of its monitor could take it over. */
	struct pmuctl_context *shareable;
	u32 nr_contexts;
	u32 nr_task_contexts;
	u32 id;

	/* Sets of counters. */
	u32 owned;		/* by a tally */
	u32 sampling;		/* by one that samples */
	u32 kernel_sampling;	/* by one that samples the kernel */
	u32 dirty;		/* perhaps running, or not zero */
	u32 recent;		/* owned at some time since the last chores */
	u32 fresh;		/* whose value is known, in this pass */
	u32 tainted;		/* to be wiped before this pass ends */

	bool online;
	bool busy;		/* in a pass */
	bool nmi_deferred;
	bool contended;		/* some group is waiting for its turn */
	bool clock_sampling;	/* perhaps */
	u64 now;		/* sched_clock() at the start of the pass */
	u32 random;

	/* tick.c */
	u64 timer_at;		/* 0 if it is not armed */
	u64 chores_at;
	u64 chores_interval;
	struct hrtimer timer;

	/* visit.c */
	u64 booked_until;	/* CLOCK_MONOTONIC */
	u64 served_ticket;	/* the last request that a refresh here has met */

	/* throttle.h */
	u64 throttled_at;	/* 0 if it is not */
	u64 window_start;	/* TSC */
	u64 window_cycles;
	u64 last_nmi_end;	/* TSC */
	unsigned long last_nmi_registers;
	unsigned long last_tick_registers;
	u32 window_interrupts;

	/* sample.c */
	u32 nmis_owed;
	unsigned long claim_until;	/* jiffies */

	struct pmuctl_region_stack regions;
	atomic_t arrivals;	/* tasks moved here; written by any CPU */
	u64 health[PMUCTL_NR_HEALTH];
	struct pmuctl_tally *owners[PMUCTL_NR_COUNTERS];
	struct pmuctl_core core;
};

/* Allocated, because all modules together get 8 KiB of static per-CPU data. */
extern struct pmuctl_cpu __percpu *pmuctl_cpus;

static inline struct pmuctl_cpu *pmuctl_this_cpu(void)
{
	return this_cpu_ptr(pmuctl_cpus);
}

/* Any CPU's PMU, to look at; NULL if that CPU has never been seen. */
static inline const struct pmuctl_core *pmuctl_cpu_core(u32 id)
{
	const struct pmuctl_core *core = &per_cpu_ptr(pmuctl_cpus, id)->core;

	/* Pairs with the release in pmuctl_hw_describe(). */
	return smp_load_acquire(&core->described) ? core : NULL;
}

/* A number below @limit. Not secret, and safe in any context. */
static inline u32 pmuctl_cpu_random(struct pmuctl_cpu *cpu, u32 limit)
{
	cpu->random ^= cpu->random << 13;
	cpu->random ^= cpu->random >> 17;
	cpu->random ^= cpu->random << 5;
	return (u64)cpu->random * limit >> 32;
}

/* With @regs->ip, ->si and ->di, enough to tell whether code has run between two interrupts. */
static inline unsigned long pmuctl_register_sum(const struct pt_regs *regs)
{
	return regs->ax + regs->bx + regs->cx + regs->dx + regs->bp + regs->sp + regs->r8 + regs->r9 +
	       regs->r10 + regs->r11 + regs->r12 + regs->r13 + regs->r14 + regs->r15;
}

void pmuctl_sample_deferred(struct pmuctl_cpu *cpu);

/* Hold off the NMI handler, without the rest of pmuctl_cpu_begin(). */
static inline void pmuctl_cpu_hold(struct pmuctl_cpu *cpu)
{
	WRITE_ONCE(cpu->busy, true);
	barrier(); /* The partner is this CPU's NMI handler, here and below. */
}

static inline void pmuctl_cpu_end(struct pmuctl_cpu *cpu)
{
	barrier();
	WRITE_ONCE(cpu->busy, false);
	if (unlikely(READ_ONCE(cpu->nmi_deferred)))
		pmuctl_sample_deferred(cpu);
}

/* @cpu is NULL if the context is on no CPU. Called with interrupts off. */
typedef void pmuctl_visitor(struct pmuctl_cpu *cpu, struct pmuctl_context *context, void *data);

/* cpu.c */
void pmuctl_cpu_begin(struct pmuctl_cpu *cpu);
void pmuctl_cpu_switch(struct pmuctl_cpu *cpu, struct task_struct *next, struct pmuctl_link *link);
void pmuctl_cpu_refresh(void);
void pmuctl_cpu_vacate(struct pmuctl_cpu *cpu);
void pmuctl_context_clock(struct pmuctl_cpu *cpu, struct pmuctl_context *context);
void pmuctl_context_sync(struct pmuctl_cpu *cpu, struct pmuctl_context *context);
pmuctl_visitor pmuctl_context_follow_state;
pmuctl_visitor pmuctl_context_reset;
pmuctl_visitor pmuctl_context_evict;

/* visit.c */
void pmuctl_context_visit(struct pmuctl_context *context, pmuctl_visitor *visitor, void *data);
void pmuctl_context_change(struct pmuctl_context *context, pmuctl_visitor *visitor, void *data);
void pmuctl_refresh_all(const struct pmuctl_monitor *monitor);
void pmuctl_catch_up(bool elsewhere);

/* multiplex.c */
void pmuctl_multiplex_init(struct pmuctl_context *context);
void pmuctl_multiplex(struct pmuctl_cpu *cpu);

/* tick.c */
void pmuctl_tick_init(struct pmuctl_cpu *cpu);
void pmuctl_tick_arm(struct pmuctl_cpu *cpu);
void pmuctl_tick_cancel(struct pmuctl_cpu *cpu);

/* hotplug.c */
int pmuctl_hotplug_init(void);
void pmuctl_hotplug_exit(void);

#endif /* PMUCTL_CPU_H */
