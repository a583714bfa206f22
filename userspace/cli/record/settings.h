/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the command line of record asks for. */
#ifndef PMUCTL_CLI_RECORD_SETTINGS_H
#define PMUCTL_CLI_RECORD_SETTINGS_H

#include <pmuctl.h>

#include "run.h"

#define FREQUENCY_MAXIMUM	UINT64_MAX	/* -F max */

enum call_graph {
	CALL_GRAPH_NONE,
	CALL_GRAPH_FP,
	CALL_GRAPH_DWARF,
};

struct record_settings {
	struct pmuctl_events *events;
	uint64_t period;		/* -c, or 0 */
	uint64_t frequency;		/* -F, or 0 */
	uint32_t exclude;		/* PMUCTL_EVENT_EXCLUDE_* for every event */
	enum call_graph call_graph;
	uint32_t max_frames;
	uint32_t stack_bytes;
	uint32_t ring_size;		/* -m, or 0 */
	const char *output;
	bool quiet;
	struct target target;
	char **command;			/* empty if there is none */
};

/* Fill in @settings and the options of @run, or exit with a usage error. */
void record_settings_parse(struct record_settings *settings, struct run *run, int argc,
			   char **argv);

#endif
