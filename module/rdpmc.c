// SPDX-License-Identifier: GPL-2.0
/*
 * The right to run RDPMC. The kernel sets CR4.PCE at each real switch of address
 * space, from a count in the mm that perf keeps. We add to the high bits of that
 * count, and make CPUs switch.
 */
#include <linux/kthread.h>
#include <linux/pid_namespace.h>
#include <linux/sched/mm.h>
#include <asm/special_insns.h>

#include "cpu.h"
#include "errand.h"
#include "rdpmc.h"

/* Perf counts its mappings in the bits below this. */
#define GRANT		BIT(18)
#define MAX_GRANTS	4096

/* Unload the address space that this kernel thread borrowed, so the next switch is real. */
static void drop_lazy_mm(void)
{
	preempt_disable();
	compat_leave_mm();
	preempt_enable();
}

struct census {
	struct mm_struct *mm;
	cpumask_var_t cpus;
};

static void take_census(void *data)
{
	struct census *census = data;

	if (current->active_mm != census->mm)
		return;
	cpumask_set_cpu(smp_processor_id(), census->cpus);
	/* Wipe what other tasks have left in the counters. */
	if (pmuctl_rdpmc_allowed(current))
		pmuctl_cpu_refresh();
}

/* Make every CPU that has @mm loaded look at its count again. */
static int reload(struct mm_struct *mm)
{
	struct census census = { .mm = mm };
	int error;

	if (!zalloc_cpumask_var(&census.cpus, GFP_KERNEL))
		return -ENOMEM;
	on_each_cpu(take_census, &census, true);
	error = pmuctl_errand_send(census.cpus, drop_lazy_mm);
	free_cpumask_var(census.cpus);
	return error;
}

/**
 * pmuctl_rdpmc_hold() - add one more grant to an address space that has some
 * @mm: any
 *
 * Context: any.
 */
void pmuctl_rdpmc_hold(struct mm_struct *mm)
{
	atomic_add(GRANT, &mm->context.perf_rdpmc_allowed);
}

/* Returns whether that was the last, perf's included. */
static bool drop_grant(struct mm_struct *mm)
{
	return atomic_sub_and_test(GRANT, &mm->context.perf_rdpmc_allowed);
}

/**
 * pmuctl_rdpmc_grant() - let an address space run RDPMC, on every CPU, from now on
 * @mm: the caller's
 *
 * Context: mmap_lock is held, so no hotplug lock. May sleep, for a bounded time.
 * Return: 0 or an error.
 */
int pmuctl_rdpmc_grant(struct mm_struct *mm)
{
	int error;

	if (atomic_read(&mm->context.perf_rdpmc_allowed) / GRANT >= MAX_GRANTS)
		return -ENOMEM;
	pmuctl_rdpmc_hold(mm);
	error = reload(mm);
	if (error)
		drop_grant(mm);
	return error;
}

/**
 * pmuctl_rdpmc_works() - whether a grant took effect, which the administrator can forbid
 *
 * Context: a task with a grant.
 * Return: whether it may run RDPMC.
 */
bool pmuctl_rdpmc_works(void)
{
	return __read_cr4() & X86_CR4_PCE;
}

/**
 * pmuctl_rdpmc_revoke() - undo a grant
 * @mm: the same
 *
 * A CPU that cannot be reached in time loses the right at its next switch.
 *
 * Context: as for pmuctl_rdpmc_grant().
 */
void pmuctl_rdpmc_revoke(struct mm_struct *mm)
{
	if (drop_grant(mm) && atomic_read(&mm->mm_users))
		reload(mm);
}

/**
 * pmuctl_rdpmc_disinherit() - take our grants out of a count that fork has copied
 * @mm: a new child's, or NULL
 *
 * Context: any.
 */
void pmuctl_rdpmc_disinherit(struct mm_struct *mm)
{
	if (mm && atomic_read(&mm->context.perf_rdpmc_allowed))
		atomic_and(GRANT - 1, &mm->context.perf_rdpmc_allowed);
}

/**
 * pmuctl_rdpmc_drain_here() - make perf forget the counters that it has used on this CPU
 *
 * Perf marks them dirty, and zeroes them whenever the CPU next loads an address
 * space with RDPMC, be they ours by then or not. So load one now. It is init's,
 * since a moment's grant to that one gives nothing away.
 *
 * Context: a kernel thread bound to the CPU. May sleep.
 */
void pmuctl_rdpmc_drain_here(void)
{
	struct task_struct *init;
	struct mm_struct *mm;

	rcu_read_lock();
	init = pid_task(find_pid_ns(1, &init_pid_ns), PIDTYPE_PID);
	mm = init ? get_task_mm(init) : NULL;
	rcu_read_unlock();
	if (!mm)
		return;

	pmuctl_rdpmc_hold(mm);
	drop_lazy_mm();
	kthread_use_mm(mm);
	kthread_unuse_mm(mm);
	drop_grant(mm);
	drop_lazy_mm();
	mmput(mm);
}

/**
 * pmuctl_rdpmc_drain() - run pmuctl_rdpmc_drain_here() on every CPU
 *
 * Context: the hotplug lock is held. May sleep, for a bounded time.
 * Return: 0 or an error.
 */
int pmuctl_rdpmc_drain(void)
{
	return pmuctl_errand_send(cpu_online_mask, pmuctl_rdpmc_drain_here);
}
