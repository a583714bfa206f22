// SPDX-License-Identifier: GPL-2.0-or-later
/* The list of what is counted, and the notes on what could not be. */
#include "stat.h"

static const char *const tool_events[] = {
	[COLUMN_DURATION] = "duration_time",
	[COLUMN_USER_TIME] = "user_time",
	[COLUMN_SYSTEM_TIME] = "system_time",
};

/* What each further -d adds. */
static const char *const details[] = {
	"L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
	"L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses",
	"L1-dcache-prefetches,L1-dcache-prefetch-misses",
};

static struct column *append(struct columns *columns, enum column_source source, const char *name)
{
	struct column *column;

	columns->at = xrealloc(columns->at, (columns->count + 1) * sizeof(*column));
	column = &columns->at[columns->count++];
	*column = (struct column){ .source = source, .name = xstrdup(name) };
	return column;
}

static void add_item(struct columns *columns, const char *item)
{
	uint32_t index = pmuctl_events_count(columns->events);

	for (uint32_t source = COLUMN_DURATION; source < ARRAY_SIZE(tool_events); source++) {
		if (!strcmp(item, tool_events[source])) {
			append(columns, source, item);
			return;
		}
	}
	events_add(columns->events, item, PMUCTL_EVENT_OPTIONAL);
	for (; index < pmuctl_events_count(columns->events); index++) {
		const char *name = pmuctl_events_name(columns->events, index);

		if (pmuctl_events_at(columns->events, index)->flags & PMUCTL_EVENT_SAMPLE)
			cli_usage_error("'%s' has a sampling period, but stat only counts", name);
		append(columns, COLUMN_EVENT, name)->index = index;
	}
}

void columns_add(struct columns *columns, const char *list)
{
	const char *rest = list;

	do {
		size_t length = event_length(rest);
		char *item = xstrndup(rest, length);

		if (!length)
			cli_usage_error("an event is missing in the list '%s'", list);
		add_item(columns, item);
		free(item);
		rest += length;
	} while (*rest++);
}

void columns_add_defaults(struct columns *columns)
{
	columns_add(columns, "context-switches,cpu-migrations,page-faults");
	columns_add(columns, "cycles,instructions,branches,branch-misses");
}

void columns_add_details(struct columns *columns, uint32_t level)
{
	for (uint32_t i = 0; i < level && i < ARRAY_SIZE(details); i++)
		columns_add(columns, details[i]);
}

void columns_exclude(struct columns *columns, uint32_t exclude)
{
	for (uint32_t i = 0; i < pmuctl_events_count(columns->events); i++) {
		struct pmuctl_event *event = pmuctl_events_at(columns->events, i);

		if (event->type != PMUCTL_TYPE_SOFTWARE)
			event->flags |= exclude;
	}
}

void columns_adopt(struct columns *columns, const struct pmuctl_monitor *monitor)
{
	for (struct column *column = columns->at; column < columns->at + columns->count; column++) {
		if (column->source != COLUMN_EVENT)
			continue;
		free(column->name);
		column->name = xstrdup(pmuctl_monitor_event_name(monitor, column->index));
		column->event = *pmuctl_monitor_event(monitor, column->index);
	}
}

bool column_is_clock(const struct column *column)
{
	return column->source == COLUMN_EVENT && event_is_clock(&column->event);
}

static void explain(const char *names, const struct figure *figure)
{
	char text[512];

	pmuctl_explain(figure->reason, text, sizeof(text));
	if (figure->status == PMUCTL_COUNT_UNSUPPORTED)
		cli_note("%s: not supported: %s", names, text);
	else if (figure->status == PMUCTL_COUNT_INVALID)
		cli_warning("%s: invalid: %s", names, text);
	else if (figure->status == PMUCTL_COUNT_PARTIAL)
		cli_warning("%s: partial: %s", names, text);
	else if (figure->enabled)
		cli_note("%s: not counted: no turn on a counter; run longer or count fewer events",
			 names);
	else
		cli_note("%s: not counted: the target did not run while counting was on", names);
}

static bool same_fate(const struct figure *a, const struct figure *b)
{
	return a->status == b->status && a->reason == b->reason &&
	       (a->status != PMUCTL_COUNT_NOT_COUNTED || !a->enabled == !b->enabled);
}

void columns_explain(struct columns *columns, const struct sheet *sheet, bool is_interval)
{
	const struct figure *totals = sheet->rows[0].counts;

	for (uint32_t first = 0; first < columns->count; first++) {
		const struct figure *figure = &totals[first];
		uint32_t bit = 1U << figure->status;
		char *names = NULL;

		/* An idle interval is nothing to remark on. */
		if (figure_is_number(figure) ||
		    (is_interval && figure->status == PMUCTL_COUNT_NOT_COUNTED && !figure->enabled))
			continue;
		for (uint32_t i = first; i < columns->count; i++) {
			struct column *column = &columns->at[i];

			if (column->source != COLUMN_EVENT || (column->explained & bit) ||
			    !same_fate(figure, &totals[i]))
				continue;
			column->explained |= bit;
			names = names ? reconcat(names, names, ", ", column->name, NULL) :
					xstrdup(column->name);
		}
		if (names)
			explain(names, figure);
		free(names);
	}
}

void columns_free(struct columns *columns)
{
	for (uint32_t i = 0; i < columns->count; i++)
		free(columns->at[i].name);
	free(columns->at);
	pmuctl_events_free(columns->events);
}
