/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What several subcommands need to know about events and their counts. */
#ifndef PMUCTL_CLI_EVENTS_H
#define PMUCTL_CLI_EVENTS_H

#include <pmuctl.h>

#include "cli.h"

/* The library's calls, but a failure ends the program. A bad event is a usage error. */
struct pmuctl_events *events_new(void);
void events_add(struct pmuctl_events *events, const char *text, uint32_t flags);

/* The length of @list up to the first comma that is outside {a group} and pmu/terms/. */
size_t event_length(const char *list);

/* Whether it counts nanoseconds. */
bool event_is_clock(const struct pmuctl_event *event);

/* Whether a monitor of ours may have PMUCTL_CONFIG_REGIONS. */
bool can_count_regions(const struct pmuctl_info *info);

/* An enum pmuctl_status as all output spells it, such as "not counted"; NULL if unknown. */
const char *count_status_name(uint64_t status);

#endif
