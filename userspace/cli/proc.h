/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Small facts from /proc and /sys. */
#ifndef PMUCTL_CLI_PROC_H
#define PMUCTL_CLI_PROC_H

/* The first line of a file, good until the next call; "" if it cannot be read. */
const char *proc_line(const char *path);

/* The number after @label, such as "Tgid:", in /proc/@task/status; or 0. */
long proc_status_number(const char *task, const char *label);

#endif
