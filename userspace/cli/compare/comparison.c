// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "cli.h"
#include "comparison.h"

void names_add(struct names *list, const char *name)
{
	list->names = array_reserve(list->names, &list->capacity, list->count + 1, sizeof(char *));
	list->names[list->count++] = xstrdup(name);
}

void names_free(struct names *list)
{
	while (list->count)
		free(list->names[--list->count]);
	free(list->names);
	*list = (struct names){};
}

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = {
		[VERDICT_NOT_COMPARED] = "not compared",
		[VERDICT_NOT_SIGNIFICANT] = "not significant",
		[VERDICT_REGRESSION] = "regression",
		[VERDICT_IMPROVEMENT] = "improvement",
		[VERDICT_CHANGED] = "changed",
	};

	return names[verdict];
}

static struct side side_of(const struct series *series)
{
	struct side side = { .problem = "missing" };

	if (!series)
		return side;
	side.flags = series->flags;
	side.problem = series->nr_runs ? NULL : series->problem;
	if (series->nr_runs) {
		side.estimate = estimate_from(series->runs, series->nr_runs);
		side.nr_lost = series->nr_lost;
	}
	return side;
}

static bool is_named(const struct rules *rules, const char *key)
{
	for (size_t i = 0; i < rules->named.count; i++) {
		if (!strcmp(rules->named.names[i], key))
			return true;
	}
	return false;
}

/* A region's total says little if its calls differ, so the count per call stands for it. */
static bool has_per_call_row(const struct result *result, const char *key)
{
	char *per_call = concat(key, REGION_PER_CALL, NULL);
	bool found = is_region_row(key, "") && result_find(result, per_call);

	free(per_call);
	return found;
}

static void judge(struct finding *finding, const struct rules *rules)
{
	const struct change *change = &finding->change;

	finding->change = change_between(&finding->before.estimate, &finding->after.estimate,
					 rules->threshold);
	if (!change->significant)
		finding->verdict = VERDICT_NOT_SIGNIFICANT;
	else if (is_region_row(finding->key, REGION_CALLS) && !finding->named)
		finding->verdict = VERDICT_CHANGED;
	else
		finding->verdict = change->difference > 0 ? VERDICT_REGRESSION :
							    VERDICT_IMPROVEMENT;
	finding->over_limit = finding->verdict == VERDICT_REGRESSION &&
			      (finding->named || !rules->named.count) &&
			      change->percent > rules->limit;
}

static void add_finding(struct benchmark *benchmark, const char *name, const char *key,
			const struct result *before, const struct result *after,
			const struct rules *rules)
{
	const struct series *a = result_find(before, key), *b = result_find(after, key);
	const struct series *counted = a && a->nr_runs ? a : b ?: a;
	bool named = is_named(rules, key);
	struct finding *finding;

	if (!named && ((rules->named.count && !rules->show_all) || has_per_call_row(before, key) ||
		       has_per_call_row(after, key)))
		return;

	benchmark->findings = array_reserve(benchmark->findings, &benchmark->capacity,
					    benchmark->nr_findings + 1, sizeof(*finding));
	finding = &benchmark->findings[benchmark->nr_findings++];
	*finding = (struct finding){
		.event = xstrdup(name),
		.key = xstrdup(key),
		.unit = xstrdup(counted ? counted->unit : ""),
		.before = side_of(a),
		.after = side_of(b),
		.named = named,
	};
	if (!a || !b || !a->nr_runs || !b->nr_runs)
		return;
	if (strcmp(a->unit, b->unit))
		finding->after = (struct side){ .problem = "other unit" };
	else
		judge(finding, rules);
}

void comparison_add(struct comparison *comparison, const char *name, const struct result *before,
		    const struct result *after, const struct rules *rules)
{
	struct benchmark *benchmark;

	comparison->benchmarks = array_reserve(comparison->benchmarks, &comparison->capacity,
					       comparison->nr_benchmarks + 1, sizeof(*benchmark));
	benchmark = &comparison->benchmarks[comparison->nr_benchmarks++];
	*benchmark = (struct benchmark){ .name = name ? xstrdup(name) : NULL };

	for (size_t i = 0; i < before->nr_series; i++)
		add_finding(benchmark, before->series[i].name, before->series[i].key, before, after,
			    rules);
	for (size_t i = 0; i < after->nr_series; i++) {
		if (!result_find(before, after->series[i].key))
			add_finding(benchmark, after->series[i].name, after->series[i].key, before,
				    after, rules);
	}
	for (size_t i = 0; i < rules->named.count; i++) {
		const char *key = rules->named.names[i];

		if (!result_find(before, key) && !result_find(after, key))
			add_finding(benchmark, key, key, before, after, rules);
	}
}

static void spread_add(struct spread *spread, double percent)
{
	spread->count++;
	if (!isfinite(percent))
		return;
	spread->lowest = spread->nr_finite ? fmin(spread->lowest, percent) : percent;
	spread->highest = spread->nr_finite ? fmax(spread->highest, percent) : percent;
	spread->mean += (percent - spread->mean) / ++spread->nr_finite;
}

static void summary_add(struct summary *summary, const struct finding *finding)
{
	summary->nr_compared++;
	if (finding->verdict == VERDICT_NOT_SIGNIFICANT)
		return;
	spread_add(&summary->all, finding->change.percent);
	spread_add(finding->verdict == VERDICT_REGRESSION ? &summary->regressions :
		   &summary->improvements, finding->change.percent);
}

static struct summary *summary_of(struct comparison *comparison, size_t *capacity,
				  const struct finding *finding, const char *path, size_t length)
{
	size_t at = comparison->nr_summaries;
	struct summary *summary;

	/* An event's summaries stay together, and the whole suite's is the last of them. */
	for (size_t i = 0; i < comparison->nr_summaries; i++) {
		summary = &comparison->summaries[i];
		if (strcmp(summary->example->key, finding->key))
			continue;
		if (strlen(summary->folder) == length && !strncmp(summary->folder, path, length))
			return summary;
		at = i;
	}
	comparison->summaries = array_reserve(comparison->summaries, capacity,
					      comparison->nr_summaries + 1, sizeof(*summary));
	summary = &comparison->summaries[at];
	memmove(summary + 1, summary, (comparison->nr_summaries++ - at) * sizeof(*summary));
	*summary = (struct summary){ .folder = xstrndup(path, length), .example = finding };
	return summary;
}

void comparison_summarize(struct comparison *comparison)
{
	size_t capacity = 0;

	for (size_t i = 0; i < comparison->nr_benchmarks; i++) {
		const struct benchmark *benchmark = &comparison->benchmarks[i];
		const char *path = benchmark->name;

		for (size_t j = 0; j < benchmark->nr_findings; j++) {
			const struct finding *finding = &benchmark->findings[j];

			if (finding->verdict == VERDICT_NOT_COMPARED ||
			    (is_region_row(finding->key, REGION_CALLS) && !finding->named))
				continue;
			for (const char *end = path; end; end = strchr(end + 1, '/'))
				summary_add(summary_of(comparison, &capacity, finding, path,
						       end - path), finding);
		}
	}
}

void comparison_free(struct comparison *comparison)
{
	for (size_t i = 0; i < comparison->nr_benchmarks; i++) {
		struct benchmark *benchmark = &comparison->benchmarks[i];

		for (size_t j = 0; j < benchmark->nr_findings; j++) {
			free(benchmark->findings[j].event);
			free(benchmark->findings[j].key);
			free(benchmark->findings[j].unit);
		}
		free(benchmark->findings);
		free(benchmark->name);
	}
	for (size_t i = 0; i < comparison->nr_summaries; i++)
		free(comparison->summaries[i].folder);
	free(comparison->summaries);
	free(comparison->benchmarks);
	names_free(&comparison->only_before);
	names_free(&comparison->only_after);
}
