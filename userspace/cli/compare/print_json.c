// SPDX-License-Identifier: GPL-2.0-or-later
/* The layout is a promise: see Documentation/comparing.rst. Add keys, and change none. */
#include <jansson.h>
#include <math.h>

#include "print.h"

#define FORMAT_VERSION	1

static json_t *text_or_null(const char *text)
{
	json_t *string;
	char *safe;

	if (!text)
		return json_null();
	string = json_string(text);
	if (string)
		return string;
	/* JSON has no way to hold bytes that are not UTF-8. */
	safe = text_printable(text);
	string = json_string(safe);
	free(safe);
	return string;
}

static json_t *number_or_null(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}

static json_t *range_or_null(double low, double high)
{
	return isfinite(low) && isfinite(high) ? json_pack("[ff]", low, high) : json_null();
}

static json_t *side_json(const struct side *side)
{
	return json_pack("{so, so, sI, sb, sI, sb, sb}",
			 "value", number_or_null(side->problem ? NAN : side->estimate.mean),
			 "problem", text_or_null(side->problem),
			 "runs", (json_int_t)side->estimate.runs,
			 "runs-assumed", !!(side->flags & SERIES_REPEATS_ASSUMED),
			 "runs-left-out", (json_int_t)side->nr_lost,
			 "estimated", !!(side->flags & SERIES_ESTIMATED),
			 "margin-assumed", !!(side->flags & SERIES_MARGIN_ASSUMED));
}

static json_t *finding_json(const struct finding *finding)
{
	static const struct change none = { NAN, NAN, NAN, NAN, NAN, NAN, false };
	const struct change *change = finding->verdict == VERDICT_NOT_COMPARED ? &none :
				      &finding->change;

	return json_pack("{so, so, so, so, so, so, so, so, so, sb, ss, sb}",
			 "event", text_or_null(finding->event),
			 "unit", text_or_null(finding->unit),
			 "before", side_json(&finding->before),
			 "after", side_json(&finding->after),
			 "difference", number_or_null(change->difference),
			 "difference-interval", range_or_null(change->difference - change->margin,
							      change->difference + change->margin),
			 "change", number_or_null(change->percent),
			 "interval", range_or_null(change->low, change->high),
			 "threshold", number_or_null(change->threshold),
			 "significant", change->significant,
			 "verdict", verdict_name(finding->verdict),
			 "over-limit", finding->over_limit);
}

static json_t *benchmark_json(const struct benchmark *benchmark)
{
	json_t *events = json_array();

	for (size_t i = 0; i < benchmark->nr_findings; i++)
		json_array_append_new(events, finding_json(&benchmark->findings[i]));
	return json_pack("{so, so}", "name", text_or_null(benchmark->name), "events", events);
}

static json_t *spread_json(const struct spread *spread)
{
	return json_pack("{so, so, sI}",
			 "mean", number_or_null(spread->nr_finite ? spread->mean : NAN),
			 "range", range_or_null(spread->nr_finite ? spread->lowest : NAN,
						spread->highest),
			 "count", (json_int_t)spread->count);
}

static json_t *summary_json(const struct summary *summary)
{
	return json_pack("{so, so, sI, so, so, so}",
			 "event", text_or_null(summary->example->event),
			 "folder", text_or_null(*summary->folder ? summary->folder : NULL),
			 "compared", (json_int_t)summary->nr_compared,
			 "regressions", spread_json(&summary->regressions),
			 "improvements", spread_json(&summary->improvements),
			 "all", spread_json(&summary->all));
}

static json_t *names_json(const struct names *list)
{
	json_t *array = json_array();

	for (size_t i = 0; i < list->count; i++)
		json_array_append_new(array, text_or_null(list->names[i]));
	return array;
}

static json_t *comparison_json(const struct comparison *comparison)
{
	json_t *benchmarks = json_array(), *summaries = json_array();

	for (size_t i = 0; i < comparison->nr_benchmarks; i++)
		json_array_append_new(benchmarks, benchmark_json(&comparison->benchmarks[i]));
	for (size_t i = 0; i < comparison->nr_summaries; i++)
		json_array_append_new(summaries, summary_json(&comparison->summaries[i]));
	return json_pack("{so, so, so, so, so, so}",
			 "before", text_or_null(comparison->before),
			 "after", text_or_null(comparison->after),
			 "benchmarks", benchmarks,
			 "only-before", names_json(&comparison->only_before),
			 "only-after", names_json(&comparison->only_after),
			 "summary", summaries);
}

void print_json(FILE *out, const struct comparison *comparisons, size_t count)
{
	json_t *list, *all;

	/* With these nothing below can fail for want of memory, and so go missing. */
	json_set_alloc_funcs(xmalloc, free);
	list = json_array();
	for (size_t i = 0; i < count; i++)
		json_array_append_new(list, comparison_json(&comparisons[i]));
	all = json_pack("{si, so}", "version", FORMAT_VERSION, "comparisons", list);
	json_dumpf(all, out, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
	fputc('\n', out);
	json_decref(all);
}
