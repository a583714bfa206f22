// SPDX-License-Identifier: GPL-2.0
/*
 * The tracepoint probes: switch, fork, exec, exit, rename and migration. Older
 * kernels call a probe with preemption off and newer ones do not, so these may
 * neither sleep nor count on staying on a CPU.
 */
#include <linux/binfmts.h>
#include <linux/tracepoint.h>

#include "access.h"
#include "compat/probes.h"
#include "cpu.h"
#include "probes.h"
#include "rdpmc.h"
#include "records.h"
#include "share.h"
#include "tasks.h"

static noinline void switch_with_regions(struct pmuctl_cpu *cpu, struct task_struct *next,
					 struct pmuctl_link *link)
{
	pmuctl_region_switch_out(cpu);
	pmuctl_cpu_switch(cpu, next, link);
	pmuctl_region_switch_in(cpu, next);
}

static void on_switch(void *unused, bool preempt, struct task_struct *prev,
		      struct task_struct *next, unsigned int prev_state)
{
	struct pmuctl_link *link = pmuctl_link_first(next);
	struct pmuctl_cpu *cpu = pmuctl_this_cpu();

	if (unlikely(cpu->regions.depth | READ_ONCE(pmuctl_regions_parked)))
		switch_with_regions(cpu, next, link);
	else if (link || cpu->nr_contexts || (cpu->dirty && pmuctl_rdpmc_allowed(next)))
		pmuctl_cpu_switch(cpu, next, link);
}

static void on_fork(void *unused, struct task_struct *child, compat_clone_flags flags)
{
	struct pmuctl_link *link;

	if (!(flags & CLONE_VM))
		pmuctl_rdpmc_disinherit(child->mm);

	rcu_read_lock();
	for_each_link(link, current) {
		struct pmuctl_monitor *monitor = link->monitor;

		if (monitor->flags & PMUCTL_CONFIG_INHERIT ||
		    (monitor->target == PMUCTL_TARGET_PROCESS && flags & CLONE_THREAD))
			pmuctl_tasks_inherit(monitor, child);
	}
	rcu_read_unlock();
	pmuctl_record_task(PMUCTL_RECORD_FORK, child, child->comm,
			   flags & CLONE_THREAD ? PMUCTL_TASK_THREAD : 0);
}

static void on_exec(void *unused, struct task_struct *task, pid_t old_pid,
		    struct linux_binprm *binprm)
{
	struct pmuctl_monitor *started = NULL;
	struct pmuctl_context *context;
	struct pmuctl_link *link;
	unsigned long flags;
	bool several = false, elsewhere = false;

	if (pmuctl_access_exec_is_secret()) {
		local_irq_save(flags);
		pmuctl_record_task(PMUCTL_RECORD_EXIT, task, task->comm, PMUCTL_TASK_DETACHED);
		pmuctl_tasks_let_go(false);
		local_irq_restore(flags);
	}

	rcu_read_lock();
	for_each_link(link, task) {
		struct pmuctl_monitor *monitor = link->monitor;

		/* A thread that is not the leader has taken over the leader's id. */
		WRITE_ONCE(link->tid, link->pid);
		pmuctl_thread_row_label(link, task->comm);
		if (atomic_cmpxchg(&monitor->state, PMUCTL_AWAITING_EXEC, PMUCTL_STARTED) ==
		    PMUCTL_AWAITING_EXEC) {
			several = started;
			started = monitor;
			elsewhere |= !monitor->sole;
		}
	}
	if (several)
		pmuctl_catch_up(elsewhere);
	else if (started)
		for_each_context(context, started)
			pmuctl_context_visit(context, pmuctl_context_follow_state, NULL);
	rcu_read_unlock();
}

/* This comes before the parent is told, so totals are complete when wait() returns. */
static void on_task_exit(void *unused, COMPAT_EXIT_ARGUMENTS)
{
	unsigned long flags;

	local_irq_save(flags);
	pmuctl_record_task(PMUCTL_RECORD_EXIT, task, task->comm, 0);
	pmuctl_tasks_let_go(true);
	local_irq_restore(flags);
}

static void on_rename(void *unused, struct task_struct *task, const char *name)
{
	struct pmuctl_link *link;

	rcu_read_lock();
	for_each_link(link, task)
		pmuctl_thread_row_label(link, name);
	rcu_read_unlock();
	pmuctl_record_task(PMUCTL_RECORD_NAME, task, name,
			   task == current && task->in_execve ? PMUCTL_TASK_EXEC : 0);
}

static void on_migration(void *unused, struct task_struct *task, int destination)
{
	if (task_cpu(task) != destination)
		atomic_inc(&per_cpu_ptr(pmuctl_cpus, destination)->arrivals);
}

enum { SWITCH, FORK, EXEC, EXIT, RENAME, MIGRATION, NR_PROBES };

static struct {
	const char *name;
	void *function;
	struct tracepoint *tracepoint;
} probes[NR_PROBES] = {
	[SWITCH] = { "sched_switch", on_switch },
	/* Unlike sched_process_fork, it sees io_uring's workers and has the flags. */
	[FORK] = { "task_newtask", on_fork },
	[EXEC] = { "sched_process_exec", on_exec },
	[EXIT] = { "sched_process_exit", on_task_exit },
	[RENAME] = { "task_rename", on_rename },
	[MIGRATION] = { "sched_migrate_task", on_migration },
};

static void note_tracepoint(struct tracepoint *tracepoint, void *unused)
{
	u32 i;

	for (i = 0; i < NR_PROBES; i++)
		if (!strcmp(tracepoint->name, probes[i].name))
			probes[i].tracepoint = tracepoint;
}

/* The scheduler's tracepoints are not exported, but can be found by name. */
void pmuctl_probes_find(void)
{
	/* These generate nothing, and fail to compile if a prototype has changed. */
	check_trace_callback_type_sched_switch(on_switch);
	check_trace_callback_type_task_newtask(on_fork);
	check_trace_callback_type_sched_process_exec(on_exec);
	check_trace_callback_type_sched_process_exit(on_task_exit);
	check_trace_callback_type_task_rename(on_rename);
	check_trace_callback_type_sched_migrate_task(on_migration);

	for_each_kernel_tracepoint(note_tracepoint, NULL);
}

static void detach(u32 first, u32 end)
{
	while (end-- > first)
		tracepoint_probe_unregister(probes[end].tracepoint, probes[end].function, NULL);
}

static int attach(u32 first, u32 end)
{
	int error = 0;
	u32 i;

	for (i = first; i < end; i++) {
		error = probes[i].tracepoint ? tracepoint_probe_register(probes[i].tracepoint,
									 probes[i].function, NULL) :
					       -ENOENT;
		if (error) {
			detach(first, i);
			break;
		}
	}
	return error;
}

int pmuctl_task_probes_on(void)
{
	return attach(SWITCH, EXIT + 1);
}

void pmuctl_task_probes_off(void)
{
	detach(SWITCH, EXIT + 1);
}

int pmuctl_name_probe_on(void)
{
	return attach(RENAME, RENAME + 1);
}

void pmuctl_name_probe_off(void)
{
	detach(RENAME, RENAME + 1);
}

int pmuctl_migration_probe_on(void)
{
	return attach(MIGRATION, MIGRATION + 1);
}

void pmuctl_migration_probe_off(void)
{
	detach(MIGRATION, MIGRATION + 1);
}
