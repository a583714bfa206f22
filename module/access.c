// SPDX-License-Identifier: GPL-2.0
/* Who may measure what. */
#include <linux/cred.h>
#include <linux/sched/signal.h>
#include <linux/security.h>

#include "access.h"
#include "quota.h"

/**
 * pmuctl_access_admit() - decide whether the caller may have a monitor like this
 * @monitor: with its events parsed
 * @refusal: gets the event at fault
 *
 * Context: may sleep.
 * Return: 0, or the reason for a refusal.
 */
u32 pmuctl_access_admit(struct pmuctl_monitor *monitor, struct pmuctl_refusal *refusal)
{
	u32 i;

	monitor->privileged = perfmon_capable();
	if (!monitor->privileged && monitor->target == PMUCTL_TARGET_CPUS)
		return PMUCTL_REASON_CPUS_DENIED;
	if (!monitor->privileged && monitor->flags & PMUCTL_CONFIG_REGIONS)
		return PMUCTL_REASON_KERNEL_DENIED;

	for (i = 0; i < monitor->nr_events; i++) {
		const struct pmuctl_spec *spec = &monitor->specs[i];

		if (spec->flags & PMUCTL_EVENT_EXCLUDE_KERNEL ||
		    (spec->type == PMUCTL_TYPE_SOFTWARE && !spec->period))
			continue;
		refusal->event = i;
		if (!monitor->privileged)
			return PMUCTL_REASON_KERNEL_DENIED;
		if (spec->period && !monitor->samples_kernel && security_locked_down(LOCKDOWN_PERF))
			return PMUCTL_REASON_LOCKDOWN;
		monitor->samples_kernel |= !!spec->period;
	}
	refusal->event = -1;
	return monitor->privileged ? 0 : pmuctl_quota_open(monitor);
}

static bool has_callers_ids(const struct cred *theirs, const struct cred *mine)
{
	return uid_eq(mine->uid, theirs->uid) && uid_eq(mine->uid, theirs->euid) &&
	       uid_eq(mine->uid, theirs->suid) && gid_eq(mine->gid, theirs->gid) &&
	       gid_eq(mine->gid, theirs->egid) && gid_eq(mine->gid, theirs->sgid);
}

/**
 * pmuctl_access_task() - decide whether the caller may measure a task
 * @monitor: admitted
 * @task: any
 *
 * These are ptrace's rules, rebuilt because they are not exported.
 *
 * Context: task, under RCU.
 * Return: whether it may.
 */
bool pmuctl_access_task(const struct pmuctl_monitor *monitor, struct task_struct *task)
{
	const struct cred *mine = current_cred(), *theirs;
	struct user_namespace *guard;
	bool allowed;

	if (monitor->privileged || same_thread_group(task, current))
		return true;
	if (task->flags & PF_KTHREAD)
		return false;

	task_lock(task);
	theirs = __task_cred(task);
	allowed = (has_callers_ids(theirs, mine) && theirs->user_ns == mine->user_ns &&
		   cap_issubset(theirs->cap_permitted, mine->cap_permitted)) ||
		  ns_capable_noaudit(theirs->user_ns, CAP_SYS_PTRACE);
	smp_rmb(); /* Pairs with commit_creds(), which clears dumpability first. */
	if (allowed && !compat_dumpable(task, &guard))
		allowed = ns_capable_noaudit(guard, CAP_SYS_PTRACE);
	task_unlock(task);
	return allowed;
}

/**
 * pmuctl_access_exec_is_secret() - whether the program being loaded is not its user's to watch
 *
 * Context: an exec, past the point of no return. It does not sleep.
 * Return: true for a set-id or unreadable program.
 */
bool pmuctl_access_exec_is_secret(void)
{
	const struct cred *cred = current_cred();
	struct user_namespace *guard;
	bool dumpable;

	rcu_read_lock();
	dumpable = compat_dumpable(current, &guard);
	rcu_read_unlock();
	/* With fs.suid_dumpable=1, programs stay dumpable whatever ids or capabilities they gain. */
	return !dumpable || !uid_eq(cred->uid, cred->euid) || !gid_eq(cred->gid, cred->egid) ||
	       (!cap_issubset(cred->cap_permitted, cred->cap_ambient) &&
		!uid_eq(cred->uid, make_kuid(cred->user_ns, 0)));
}
