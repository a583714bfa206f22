// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>

#include "events.h"

struct pmuctl_events *events_new(void)
{
	struct pmuctl_events *events = pmuctl_events_new();

	if (!events)
		cli_die(EXIT_CANNOT_RUN, "out of memory");
	return events;
}

void events_add(struct pmuctl_events *events, const char *text, uint32_t flags)
{
	struct pmuctl_error error;

	if (pmuctl_events_add(events, text, flags, &error) < 0)
		cli_die(error.code == ENOMEM ? EXIT_CANNOT_RUN : EXIT_USAGE, "%s", error.message);
}

size_t event_length(const char *list)
{
	bool in_group = false, in_terms = false;
	size_t length;

	for (length = 0; list[length]; length++) {
		if (list[length] == ',' && !in_group && !in_terms)
			break;
		if (list[length] == '{' || list[length] == '}')
			in_group = list[length] == '{';
		in_terms ^= list[length] == '/';
	}
	return length;
}

bool event_is_clock(const struct pmuctl_event *event)
{
	return event->type == PMUCTL_TYPE_SOFTWARE &&
	       (event->config == PMUCTL_CPU_CLOCK || event->config == PMUCTL_TASK_CLOCK);
}

bool can_count_regions(const struct pmuctl_info *info)
{
	return (info->flags & PMUCTL_INFO_PRIVILEGED) && (info->features & PMUCTL_FEATURE_REGIONS);
}

const char *count_status_name(uint64_t status)
{
	static const char *const names[] = {
		[PMUCTL_COUNT_NOT_COUNTED] = "not counted",
		[PMUCTL_COUNT_EXACT] = "exact",
		[PMUCTL_COUNT_ESTIMATED] = "estimated",
		[PMUCTL_COUNT_PARTIAL] = "partial",
		[PMUCTL_COUNT_INVALID] = "invalid",
		[PMUCTL_COUNT_UNSUPPORTED] = "not supported",
	};

	return status < ARRAY_SIZE(names) ? names[status] : NULL;
}
