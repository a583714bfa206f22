/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMUCTL_RDPMC_H
#define PMUCTL_RDPMC_H

#include <linux/mm_types.h>
#include <linux/sched.h>

/* Whether the kernel will let @task run RDPMC, on our account or perf's. */
static inline bool pmuctl_rdpmc_allowed(const struct task_struct *task)
{
	return task->mm && atomic_read(&task->mm->context.perf_rdpmc_allowed);
}

int pmuctl_rdpmc_grant(struct mm_struct *mm);
bool pmuctl_rdpmc_works(void);
void pmuctl_rdpmc_hold(struct mm_struct *mm);
void pmuctl_rdpmc_revoke(struct mm_struct *mm);
void pmuctl_rdpmc_disinherit(struct mm_struct *mm);
int pmuctl_rdpmc_drain(void);
void pmuctl_rdpmc_drain_here(void);

#endif /* PMUCTL_RDPMC_H */
