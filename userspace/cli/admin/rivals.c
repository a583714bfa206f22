// SPDX-License-Identifier: GPL-2.0-or-later
/* The doctor's search for others who want the PMU. */
#include <glob.h>
#include <limits.h>
#include <unistd.h>

#include "doctor.h"
#include "proc.h"
#include "watchdog.h"

#define MAX_NAMED 5

void check_watchdog(const struct pmuctl_info *info, bool ours)
{
	if (!watchdog_is_on())
		finding(GOOD, "watchdog", "off");
	else if (ours && !(info->flags & PMUCTL_INFO_UNGUARDED))
		/* A live one would have kept us out. */
		finding(PROBLEM, "watchdog",
			"switched on but dead: it found the PMU taken; when no monitor is open, set kernel.nmi_watchdog to 0 and then 1");
	else if (info->features & PMUCTL_FEATURE_HARDWARE)
		finding(PROBLEM, "watchdog",
			"on, and it holds a counter; use --pause-watchdog, or 'sysctl kernel.nmi_watchdog=0'");
	else
		finding(NOTE, "watchdog", "switched on but dead: it has no PMU to work with");
}

/* "name (pid), ..." of the processes with a descriptor of @kind, to free(); or NULL. */
static char *find_users(const glob_t *descriptors, const char *kind)
{
	unsigned int count = 0;
	char *list = NULL;
	long last = 0;

	for (size_t i = 0; i < descriptors->gl_pathc && count <= MAX_NAMED; i++) {
		long pid = strtol(descriptors->gl_pathv[i] + strlen("/proc/"), NULL, 10);
		char link[64] = {}, path[PATH_MAX], *before = list;

		if (pid == last || readlink(descriptors->gl_pathv[i], link, sizeof(link) - 1) < 0 ||
		    strcmp(link, kind) != 0)
			continue;
		last = pid;
		snprintf(path, sizeof(path), "/proc/%ld/comm", pid);
		list = count++ == MAX_NAMED ? xasprintf("%s and more", before) :
		       xasprintf("%s%s%s (%ld)", before ?: "", before ? ", " : "", proc_line(path), pid);
		free(before);
	}
	return list;
}

void check_perf_and_guests(void)
{
	static const char *const mediated[] = {
		"/sys/module/kvm_intel/parameters/enable_mediated_pmu",
		"/sys/module/kvm_amd/parameters/enable_mediated_pmu",
	};
	glob_t descriptors = {};
	char *users;

	glob("/proc/[0-9]*/fd/*", 0, NULL, &descriptors);
	users = find_users(&descriptors, "anon_inode:[perf_event]");
	if (users)
		finding(NOTE, "perf",
			"in use by %s; if those are hardware events, end it before using pmuctl", users);
	else
		finding(GOOD, "perf", "no process that you can see is using it");
	free(users);

	users = find_users(&descriptors, "anon_inode:kvm-vm");
	if (users)
		finding(NOTE, "KVM",
			"guests are run by %s; their counters stand still while pmuctl holds the PMU, so measure one side at a time",
			users);
	else
		finding(GOOD, "KVM", "no process that you can see is running a guest");
	free(users);
	globfree(&descriptors);

	for (size_t i = 0; i < ARRAY_SIZE(mediated); i++)
		if (!strcmp(proc_line(mediated[i]), "Y"))
			finding(PROBLEM, "KVM",
				"its mediated PMU overwrites our counters; load KVM with enable_mediated_pmu=0");
}
