/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMUCTL_ACCESS_H
#define PMUCTL_ACCESS_H

#include "monitor.h"

u32 pmuctl_access_admit(struct pmuctl_monitor *monitor, struct pmuctl_refusal *refusal);
bool pmuctl_access_task(const struct pmuctl_monitor *monitor, struct task_struct *task);
bool pmuctl_access_exec_is_secret(void);

#endif /* PMUCTL_ACCESS_H */
