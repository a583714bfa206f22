/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From what the module and the kernel say of one run to the series of its command. */
#ifndef PMUCTL_COMPARE_COLLECT_H
#define PMUCTL_COMPARE_COLLECT_H

#include "child.h"
#include "passes.h"
#include "result.h"

/* Make the series before any run, so that they stand in the user's order, not the passes'. */
void collect_start(struct result *result, const struct passes *plan);

/* Stop the @monitor of @pass, and add its counts. Returns 0, or -1 after a message. */
int collect_counts(struct result *result, const struct passes *plan, const struct pass *pass,
		   struct pmuctl_monitor *monitor);

/* Add the wall time and the peak memory of a @child that has been reaped. */
void collect_usage(struct result *result, const struct child *child);

#endif
