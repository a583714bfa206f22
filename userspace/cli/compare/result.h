/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is known of one command or one saved file: for each event, its runs. */
#ifndef PMUCTL_COMPARE_RESULT_H
#define PMUCTL_COMPARE_RESULT_H

#include "statistics.h"

#define WALL_TIME	"wall-time"
#define PEAK_MEMORY	"peak-memory"

/* The problem of a peak that is hidden below our own. */
#define TOO_SMALL	"too small"

/* A kernel region's rows are region/NAME/calls, region/NAME/EVENT and that with /call. */
#define REGION_PREFIX	"region/"
#define REGION_CALLS	"/calls"
#define REGION_PER_CALL	"/call"

/* Some runs were multiplexed. */
#define SERIES_ESTIMATED	(1 << 0)
/* Some of those had no margin, and were given one. */
#define SERIES_MARGIN_ASSUMED	(1 << 1)
/* Some came from "stat -r", in a form that does not say how many runs it made. */
#define SERIES_REPEATS_ASSUMED	(1 << 2)

/**
 * struct series - The runs of one event.
 * @name: As the user spelled it.
 * @key: From event_key().
 * @unit: Perhaps empty.
 * @flags: SERIES_*.
 * @runs: Those that gave a value.
 * @nr_runs: How many did.
 * @capacity: Of @runs.
 * @nr_lost: How many did not.
 * @problem: Why not, such as "not counted". Never freed.
 */
struct series {
	char *name;
	char *key;
	char *unit;
	uint32_t flags;
	struct observation *runs;
	size_t nr_runs;
	size_t capacity;
	size_t nr_lost;
	const char *problem;
};

/* Starts zeroed. */
struct result {
	struct series *series;
	size_t nr_series;
	size_t capacity;
};

/* A string to free(), the same for all spellings of an event: "cs", "context-switches". */
char *event_key(const char *name);

bool has_suffix(const char *text, const char *suffix);

/* Whether @key is one of a region's rows, and ends in @suffix. */
bool is_region_row(const char *key, const char *suffix);

/* The series with that key, or NULL. */
struct series *result_find(const struct result *result, const char *key);

/* The series of that event, made if need be. Making one moves the others. */
struct series *result_series(struct result *result, const char *name, const char *unit);

void result_free(struct result *result);

void series_add(struct series *series, struct observation run);

/* Note a run that gave no value. */
void series_lose(struct series *series, const char *problem);

/**
 * series_margin() - The margin of a multiplexed value, noted in the series' flags.
 * @series: Where it will go.
 * @value: The estimate.
 * @share: How much of the time it was counted, from 0 to 1.
 * @margin: As reported, or NAN. Then all that was not counted is in doubt.
 */
double series_margin(struct series *series, double value, double share, double margin);

#endif
