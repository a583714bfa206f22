// SPDX-License-Identifier: GPL-2.0-or-later
/* The monitors of one run, one for each id of -p or -t, read as if they were one. */
#include <errno.h>

#include "stat.h"

/* A monitor, and what it gave at the last read. */
struct source {
	struct pmuctl_monitor *monitor;
	struct pmuctl_count *totals;
	struct pmuctl_table *parts;	/* CPUs or threads */
	struct pmuctl_table *regions;
	bool warned;
};

static uint32_t config_flags(const struct monitors *monitors, const struct stat_request *request)
{
	return (run_starts_on_exec(&request->run) ? PMUCTL_CONFIG_START_ON_EXEC : 0) |
	       (request->breakdown == BY_THREAD ? PMUCTL_CONFIG_PER_THREAD : 0) |
	       (monitors->regions ? PMUCTL_CONFIG_REGIONS : 0);
}

static void report_refusal(const struct pmuctl_config *config, const struct pmuctl_error *error)
{
	if (error->reason == PMUCTL_REASON_NO_SUCH_TASK ||
	    error->reason == PMUCTL_REASON_TASK_DENIED)
		cli_error("cannot measure %d: %s", config->target_id, error->message);
	else
		cli_error("%s", error->message);
}

int monitors_open(struct monitors *monitors, struct stat_request *request)
{
	struct pmuctl_info info = { .size = sizeof(info), .cpu = -1 };
	uint32_t wanted = target_monitors(&request->target);
	struct pmuctl_error error;

	*monitors = (struct monitors){};
	if (!pmuctl_events_count(request->columns.events))
		return 0;
	if (pmuctl_get_info(&info, &error)) {
		cli_error("%s", error.message);
		return -1;
	}
	monitors->regions = can_count_regions(&info);
	monitors->sources = xcalloc(wanted, sizeof(*monitors->sources));

	while (monitors->count < wanted) {
		struct pmuctl_config config = {
			.size = sizeof(config), .flags = config_flags(monitors, request),
		};
		struct pmuctl_monitor *monitor;

		target_configure(&request->target, monitors->count, request->run.child.pid,
				 &config);
		monitor = pmuctl_open(request->columns.events, &config, &error);
		if (!monitor) {
			report_refusal(&config, &error);
			return -1;
		}
		monitors->sources[monitors->count++].monitor = monitor;
		run_watch(&request->run, pmuctl_fd(monitor));
	}
	columns_adopt(&request->columns, monitors->sources[0].monitor);
	return 0;
}

int monitors_switch(struct monitors *monitors, bool on)
{
	for (uint32_t i = 0; i < monitors->count; i++) {
		struct pmuctl_monitor *monitor = monitors->sources[i].monitor;
		int error = on ? pmuctl_start(monitor) : pmuctl_stop(monitor);

		if (error) {
			cli_error("cannot %s counting: %s", on ? "start" : "stop",
				  strerror(-error));
			return -1;
		}
	}
	return 0;
}

/* @before is NULL for a row that is new. */
static void add_counts(struct row *row, const struct columns *columns,
		       const struct pmuctl_count *before, const struct pmuctl_count *now)
{
	for (uint32_t i = 0; i < columns->count; i++) {
		uint32_t index = columns->at[i].index;
		struct figure figure;

		if (columns->at[i].source != COLUMN_EVENT)
			continue;
		figure = figure_between(before ? &before[index] : NULL, &now[index]);
		figure_add(&row->counts[i], &figure);
	}
}

static int read_totals(struct source *source, const struct columns *columns, struct sheet *sheet)
{
	uint32_t nr_events = pmuctl_monitor_nr_events(source->monitor);
	struct pmuctl_count *totals = xcalloc(nr_events, sizeof(*totals));
	int error = pmuctl_read_counts(source->monitor, totals, nr_events, sizeof(*totals));

	if (!error)
		add_counts(&sheet->rows[0], columns, source->totals, totals);
	free(source->totals);
	source->totals = totals;
	return error;
}

/* Where a row was in the last table, or past its end. CPUs and threads keep their places. */
static uint32_t earlier_place(const struct pmuctl_table *last, enum row_kind kind,
			      const struct pmuctl_row *row, uint32_t place)
{
	if (kind != ROW_REGION)
		return place;
	for (place = 0; place < pmuctl_table_rows(last); place++)
		if (!strcmp(pmuctl_table_row(last, place)->name, row->name))
			break;
	return place;
}

static void add_row(struct sheet *sheet, const struct columns *columns, enum row_kind kind,
		    const struct pmuctl_table *last, const struct pmuctl_table *table,
		    uint32_t place)
{
	const struct pmuctl_row *now = pmuctl_table_row(table, place);
	uint32_t old_place = last ? earlier_place(last, kind, now, place) : 0;
	const struct pmuctl_row *before = last ? pmuctl_table_row(last, old_place) : NULL;
	struct figure calls = figure_exact(now->calls - (before ? before->calls : 0), 0);
	struct row *row;

	/* Nothing more can come of these. */
	if ((before && (before->flags & PMUCTL_ROW_EXITED)) || (kind == ROW_REGION && !calls.sum))
		return;
	row = sheet_row(sheet, kind, kind == ROW_REGION ? 0 : now->id, now->name);
	figure_add(&row->calls, &calls);
	/* The library lays counts out as the header that we are both built with says. */
	add_counts(row, columns, before ? pmuctl_table_count(last, old_place, 0) : NULL,
		   pmuctl_table_count(table, place, 0));
}

static int read_table(struct source *source, const struct columns *columns, enum row_kind kind,
		      struct sheet *sheet)
{
	static const uint32_t rows_of_kind[] = {
		[ROW_CPU] = PMUCTL_ROWS_CPU,
		[ROW_THREAD] = PMUCTL_ROWS_THREAD,
		[ROW_REGION] = PMUCTL_ROWS_REGION,
	};
	struct pmuctl_table **last = kind == ROW_REGION ? &source->regions : &source->parts;
	struct pmuctl_table *table = pmuctl_table_read(source->monitor, rows_of_kind[kind]);

	if (!table)
		return -errno;
	for (uint32_t place = 0; place < pmuctl_table_rows(table); place++)
		add_row(sheet, columns, kind, *last, table, place);
	if ((pmuctl_table_flags(table) & PMUCTL_ROWS_INCOMPLETE) && !source->warned) {
		cli_warning("some %s are missing from the rows, though not from the totals",
			    kind == ROW_REGION ? "calls of kernel regions" : "threads");
		source->warned = true;
	}
	pmuctl_table_free(*last);
	*last = table;
	return 0;
}

int monitors_read(struct monitors *monitors, const struct stat_request *request,
		  struct sheet *sheet)
{
	const struct columns *columns = &request->columns;
	int error = 0;

	for (uint32_t i = 0; !error && i < monitors->count; i++) {
		struct source *source = &monitors->sources[i];

		error = read_totals(source, columns, sheet);
		if (!error && request->breakdown != BY_NOTHING)
			error = read_table(source, columns,
					   request->breakdown == BY_CPU ? ROW_CPU : ROW_THREAD,
					   sheet);
		if (!error && monitors->regions)
			error = read_table(source, columns, ROW_REGION, sheet);
	}
	if (error)
		cli_error("cannot read the counts: %s", strerror(-error));
	return error ? -1 : 0;
}

void monitors_close(struct monitors *monitors)
{
	for (uint32_t i = 0; i < monitors->count; i++) {
		struct source *source = &monitors->sources[i];

		pmuctl_table_free(source->parts);
		pmuctl_table_free(source->regions);
		free(source->totals);
		pmuctl_close(source->monitor);
	}
	free(monitors->sources);
	*monitors = (struct monitors){};
}
