// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "collect.h"
#include "proc.h"

void collect_start(struct result *result, const struct passes *plan)
{
	for (uint32_t i = 0; i < pmuctl_monitor_nr_events(plan->whole); i++) {
		const struct pmuctl_event *event = pmuctl_monitor_event(plan->whole, i);
		bool supported = plan->blank[i].status != PMUCTL_COUNT_UNSUPPORTED;
		bool is_clock = supported && event_is_clock(event);
		const char *name = pmuctl_monitor_event_name(plan->whole, i);
		struct series *series = result_series(result, name, is_clock ? "msec" : "");

		if (!supported)
			series_lose(series, count_status_name(PMUCTL_COUNT_UNSUPPORTED));
	}
}

static void add_count(struct series *series, const struct pmuctl_count *count, uint64_t calls)
{
	static bool explained;
	double scale = (strcmp(series->unit, "msec") ? 1.0 : 1.0 / NS_PER_MS) / calls;
	struct observation run = { .value = count->value * scale, .repeats = 1 };
	char why[512];

	switch (count->status) {
	case PMUCTL_COUNT_ESTIMATED:
		run.margin = series_margin(series, run.value,
					   (double)count->time_running / count->time_enabled,
					   count->margin == PMUCTL_MARGIN_UNKNOWN ? NAN :
					   count->margin * scale);
		series_add(series, run);
		return;
	case PMUCTL_COUNT_EXACT:
		series_add(series, run);
		return;
	case PMUCTL_COUNT_NOT_COUNTED:
		series_lose(series, count_status_name(count->status));
		return;
	default:
		series_lose(series, count_status_name(count->status) ?: "invalid");
	}
	if (!explained)
		cli_warning("%s: %s", series->name, pmuctl_explain(count->reason, why, sizeof(why)));
	explained = true;
}

/* The series of a pass's event; or NULL if the user named it twice, and this is the second. */
static struct series *series_at(const struct passes *plan, struct result *result,
				const struct pass *pass, uint32_t event)
{
	const struct pmuctl_monitor *whole = plan->whole;
	uint32_t index = pass->indexes[event];
	struct series *series = result_series(result, pmuctl_monitor_event_name(whole, index), "");

	for (uint32_t i = 0; i < index; i++) {
		if (result_series(result, pmuctl_monitor_event_name(whole, i), "") == series)
			return NULL;
	}
	return series;
}

static int take_regions(struct result *result, const struct passes *plan, const struct pass *pass,
			struct pmuctl_monitor *monitor)
{
	struct pmuctl_table *table = pmuctl_table_read(monitor, PMUCTL_ROWS_REGION);

	if (!table || pmuctl_table_flags(table) & PMUCTL_ROWS_INCOMPLETE) {
		cli_error("cannot read all of the kernel regions; 'stat' says more");
		pmuctl_table_free(table);
		return -1;
	}
	for (uint32_t i = 0; i < pmuctl_table_rows(table); i++) {
		const struct pmuctl_row *row = pmuctl_table_row(table, i);
		char *name = concat(REGION_PREFIX, row->name, REGION_CALLS, NULL);

		if (row->calls && pass == plan->passes)
			series_add(result_series(result, name, ""),
				   (struct observation){ .value = row->calls, .repeats = 1 });
		for (uint32_t j = 0; row->calls && j < pmuctl_monitor_nr_events(monitor); j++) {
			const struct series *total = series_at(plan, result, pass, j);

			if (!total)
				continue;
			name = reconcat(name, REGION_PREFIX, row->name, "/", total->name,
					REGION_PER_CALL, NULL);
			add_count(result_series(result, name, *total->unit ? "ns" : ""),
				  pmuctl_table_count(table, i, j), row->calls);
		}
		free(name);
	}
	pmuctl_table_free(table);
	return 0;
}

int collect_counts(struct result *result, const struct passes *plan, const struct pass *pass,
		   struct pmuctl_monitor *monitor)
{
	uint32_t count = pmuctl_monitor_nr_events(monitor);
	struct pmuctl_count *counts = xcalloc(count, sizeof(*counts));
	int error = pmuctl_stop(monitor) ?: pmuctl_read_counts(monitor, counts, count,
								sizeof(*counts));

	if (error)
		cli_error("cannot read the counts: %s", strerror(-error));
	for (uint32_t i = 0; i < count && !error; i++) {
		struct series *series = series_at(plan, result, pass, i);

		if (series)
			add_count(series, &counts[i], 1);
	}
	free(counts);
	if (!error && plan->regions)
		error = take_regions(result, plan, pass, monitor);
	return error ? -1 : 0;
}

void collect_usage(struct result *result, const struct child *child)
{
	struct observation run = {
		.value = (double)(child->end_time - child->start_time) / NS_PER_MS,
		.repeats = 1,
	};
	struct series *memory;

	series_add(result_series(result, WALL_TIME, "msec"), run);

	/* The kernel's peak survives exec, so it may be that of our fork. */
	memory = result_series(result, PEAK_MEMORY, "KiB");
	run.value = child->usage.ru_maxrss;
	if (run.value > proc_status_number("self", "VmRSS:") && !memory->nr_lost) {
		series_add(memory, run);
	} else {
		/* The mean of only the larger runs would be too high. */
		memory->nr_runs = 0;
		series_lose(memory, TOO_SMALL);
	}
}
