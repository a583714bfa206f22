/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMUCTL_QUOTA_H
#define PMUCTL_QUOTA_H

#include "monitor.h"

u32 pmuctl_quota_open(struct pmuctl_monitor *monitor);
bool pmuctl_quota_charge(struct pmuctl_monitor *monitor, u64 bytes);
void pmuctl_quota_refund(struct pmuctl_monitor *monitor, u64 bytes);
void pmuctl_quota_close(struct pmuctl_monitor *monitor);
void pmuctl_quota_forget(struct pmuctl_monitor *monitor);
void pmuctl_quota_limits(struct pmuctl_info *info);

#endif /* PMUCTL_QUOTA_H */
