// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "saved.h"
#include "tally.h"

/* The error of -r is printed to two decimals, so "0.00%" need not be none. */
#define ERROR_ROUNDING	0.005

/* The run of one series that is being added up. */
struct tally {
	struct observation sum;
	size_t nr_rows;
	bool counted;
	const char *problem;
	double time;
	char **places;		/* those seen at @time */
	size_t nr_places;
	size_t capacity;
	size_t nr_cpus;		/* in the interval or run before */
	bool of_threads;

	size_t nr_in_block;	/* runs since the last mark */
	size_t kept_runs;	/* the series' counts after the first of them */
	size_t kept_lost;
	size_t repeat_line;	/* where the second began */
	bool lacks_per_call;	/* it came in a table, or in intervals */
};

static void forget_places(struct tally *tally)
{
	while (tally->nr_places)
		free(tally->places[--tally->nr_places]);
}

/* Every interval of every run has a row for each CPU, or a sum would be short. */
static int end_interval(const struct tallies *all, size_t index)
{
	struct tally *tally = &all->each[index];

	if (!tally->of_threads && tally->nr_cpus && tally->nr_places != tally->nr_cpus) {
		cli_error("%s:%zu: %s has rows for %zu CPUs and then for %zu; %s", all->path,
			  all->line, all->result->series[index].name, tally->nr_cpus,
			  tally->nr_places, "is the file cut short, or made with other options?");
		return -1;
	}
	/* A row without a place is a total already. */
	tally->nr_cpus = tally->of_threads || !*tally->places[0] ? 0 : tally->nr_places;
	forget_places(tally);
	return 0;
}

static int end_run(struct tallies *all, size_t index)
{
	struct series *series = &all->result->series[index];
	struct tally *tally = &all->each[index];

	if (!tally->nr_rows)
		return 0;
	if (end_interval(all, index))
		return -1;
	if (tally->problem || !tally->counted)
		series_lose(series, tally->problem ?: "not counted");
	else
		series_add(series, tally->sum);
	if (!tally->nr_in_block++) {
		tally->kept_runs = series->nr_runs;
		tally->kept_lost = series->nr_lost;
		tally->repeat_line = all->line;
	}

	tally->sum = (struct observation){};
	tally->nr_rows = 0;
	tally->counted = false;
	tally->problem = NULL;
	return 0;
}

/*
 * An event can be listed twice, in two groups. That must not pass for two runs,
 * which would agree too well.
 */
int tallies_end_block(struct tallies *all)
{
	struct result *result = all->result;
	size_t fewest = SIZE_MAX;

	for (size_t i = 0; i < result->nr_series; i++) {
		if (end_run(all, i))
			return -1;
		if (all->each[i].nr_in_block && all->each[i].nr_in_block < fewest)
			fewest = all->each[i].nr_in_block;
	}
	for (size_t i = 0; i < result->nr_series; i++) {
		struct series *series = &result->series[i];
		struct tally *tally = &all->each[i];

		if (tally->nr_in_block > fewest && fewest == 1 && all->marked) {
			series->nr_runs = tally->kept_runs;
			series->nr_lost = tally->kept_lost;
		} else if (tally->nr_in_block > fewest && !is_region_row(series->key, "")) {
			cli_warning("%s:%zu: %s comes %zu times and another event %zu; %s",
				    all->path, tally->repeat_line, series->name,
				    tally->nr_in_block, fewest, "each is taken for a run");
		}
		tally->nr_in_block = 0;
	}
	all->marked = true;
	return 0;
}

static bool starts_run(const struct tally *tally, const struct row *row, bool follows_itself)
{
	if (isnan(row->time) != isnan(tally->time) || row->time < tally->time)
		return true;
	if (row->time > tally->time)
		return false;
	/* Another run has other threads, but one event's threads stand together. */
	if (row->is_thread && !follows_itself)
		return true;
	for (size_t i = 0; i < tally->nr_places; i++) {
		if (!strcmp(tally->places[i], row->place))
			return true;
	}
	return false;
}

/* Times but those of regions become milliseconds. Some versions of perf give clocks no unit. */
static void settle_unit(struct row *row)
{
	char *key = event_key(row->event);
	bool is_clock = !strcmp(key, "task-clock") || !strcmp(key, "cpu-clock");

	if ((!strcmp(row->unit, "ns") && !is_region_row(key, "")) ||
	    (!*row->unit && is_clock && !row->problem)) {
		row->value /= NS_PER_MS;
		row->margin /= NS_PER_MS;
		row_copy(row->unit, "msec", 4);
	}
	free(key);
}

/* How many runs the value in @row is the mean of. */
static uint32_t repeats_of(const struct tallies *all, struct series *series, const struct row *row)
{
	if (row->runs >= 1 && row->runs <= UINT32_MAX)
		return (uint32_t)row->runs;
	if (isnan(row->error))
		return 1;
	if (all->repeats > 1)
		return all->repeats;
	series->flags |= SERIES_REPEATS_ASSUMED;
	return ASSUMED_REPEATS;
}

static void add_to_tally(const struct tallies *all, struct series *series, struct tally *tally,
			 const struct row *row)
{
	uint32_t repeats;

	if (row->problem) {
		/* A thread that slept through an interval is "not counted", all the time. */
		if (strcmp(row->problem, "not counted") || row->running < 100)
			tally->problem = row->problem;
		return;
	}

	/* The parts of a run are not independent, so their errors add up in full. */
	tally->counted = true;
	tally->sum.value += row->value;
	tally->sum.margin += series_margin(series, row->value, row->running / 100, row->margin);
	repeats = repeats_of(all, series, row);
	if (repeats > tally->sum.repeats)
		tally->sum.repeats = repeats;
	/* The table leaves out an error of zero. */
	if (repeats > 1 && !isnan(row->error))
		tally->sum.error += row->value * (row->error + ERROR_ROUNDING) / 100;
}

int tallies_add(struct tallies *all, struct row *row)
{
	size_t known = all->result->nr_series, index;
	struct series *series;
	struct tally *tally;
	bool follows_itself;

	settle_unit(row);
	series = result_series(all->result, row->event, row->unit);
	index = series - all->result->series;
	all->each = array_reserve(all->each, &all->capacity, index + 1,
					sizeof(*tally));
	tally = &all->each[index];
	if (index == known)
		*tally = (struct tally){};
	follows_itself = all->last_series == index;
	all->last_series = index;

	if (!row->problem && strcmp(series->unit, row->unit)) {
		if (series->nr_runs || tally->counted) {
			cli_error("%s:%zu: %s is in '%s' here, but in '%s' before", all->path,
				  all->line, series->name, row->unit, series->unit);
			return -1;
		}
		free(series->unit);
		series->unit = xstrdup(row->unit);
	}

	/* --summary repeats what the intervals add up to. */
	if (tally->nr_rows && !isnan(tally->time) && isnan(row->time))
		return 0;
	if (tally->nr_rows && starts_run(tally, row, follows_itself) && end_run(all, index))
		return -1;
	if (tally->nr_rows && row->time > tally->time && end_interval(all, index))
		return -1;

	/* The same time passes on every CPU. */
	if (!tally->nr_places || strcmp(series->key, WALL_TIME))
		add_to_tally(all, series, tally, row);
	tally->places = array_reserve(tally->places, &tally->capacity, tally->nr_places + 1,
				      sizeof(*tally->places));
	tally->places[tally->nr_places++] = xstrdup(row->place);
	tally->of_threads = row->is_thread;
	tally->lacks_per_call |= row->in_table || !isnan(row->time);
	tally->time = row->time;
	tally->nr_rows++;
	return 0;
}

/* The calls of the region whose total @key names, or NULL. Either name may hold slashes. */
static const struct series *calls_of(const struct result *result, const char *key)
{
	const struct series *calls = NULL;
	char *stem = xstrdup(key);

	for (char *slash = strrchr(stem, '/'); slash && !calls; slash = strrchr(stem, '/')) {
		char *calls_key;

		*slash = '\0';
		calls_key = concat(stem, REGION_CALLS, NULL);
		calls = result_find(result, calls_key);
		free(calls_key);
	}
	free(stem);
	return calls;
}

/*
 * Work out a region's count per call from its total, series @index. The table
 * has no row for it, and the rows of intervals cannot be added up.
 */
static void divide_by_calls(struct result *result, size_t index)
{
	char *name = concat(result->series[index].name, REGION_PER_CALL, NULL);
	struct series *per_call = result_series(result, name, result->series[index].unit);
	const struct series *total = &result->series[index], *calls = calls_of(result, total->key);

	free(name);
	per_call->flags = total->flags;
	per_call->nr_runs = 0;
	per_call->nr_lost = 0;
	if (!calls || !total->nr_runs || total->nr_runs != calls->nr_runs) {
		series_lose(per_call, total->problem ?: "not counted");
		return;
	}
	for (size_t i = 0; i < total->nr_runs; i++) {
		struct observation run = total->runs[i];
		double count = calls->runs[i].value;

		if (!count) {
			series_lose(per_call, "not counted");
			continue;
		}
		run.value /= count;
		run.margin /= count;
		run.error /= count;
		series_add(per_call, run);
	}
}

void tallies_finish(struct tallies *all)
{
	size_t count = all->result->nr_series;

	for (size_t i = 0; i < count; i++) {
		struct tally *tally = &all->each[i];
		const char *key = all->result->series[i].key;

		if (tally->lacks_per_call && is_region_row(key, "") &&
		    !has_suffix(key, REGION_CALLS) && !has_suffix(key, REGION_PER_CALL))
			divide_by_calls(all->result, i);
		forget_places(tally);
		free(tally->places);
	}
	free(all->each);
}
