// SPDX-License-Identifier: GPL-2.0
/* A million reads and many region switches between two getppid calls, for strace to watch. */
#include <err.h>
#include <pmuctl.h>
#include <unistd.h>

int main(void)
{
	struct pmuctl_config config = { .size = sizeof(config), .flags = PMUCTL_CONFIG_PAGE };
	struct pmuctl_events *events = pmuctl_events_new();
	struct pmuctl_monitor *monitor = NULL;
	struct pmuctl_regions *regions = NULL;
	struct pmuctl_reader *reader = NULL;
	struct pmuctl_region *region;
	struct pmuctl_error error;
	uint64_t now, before = 0;

	if (pmuctl_events_add(events, "instructions:u", 0, &error) > 0)
		monitor = pmuctl_open(events, &config, &error);
	if (monitor)
		reader = pmuctl_reader_open(monitor, &error);
	if (reader)
		regions = pmuctl_regions_open("branches:u", 0, &error);
	if (!regions)
		errx(1, "%s", error.message);
	region = pmuctl_region_get(regions, "empty");
	pmuctl_start(monitor);

	getppid();
	for (int i = 0; i < 1000000; i++) {
		if (pmuctl_reader_read(reader, &now) || now <= before)
			errx(1, "read %d is inexact or did not rise", i);
		before = now;
	}
	for (int i = 0; i < 10000; i++)
		pmuctl_region_switch(regions, region);
	getppid();
	return 0;
}
