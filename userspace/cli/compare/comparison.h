/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Two sides set against each other: by benchmark, by event, and summed up. */
#ifndef PMUCTL_COMPARE_COMPARISON_H
#define PMUCTL_COMPARE_COMPARISON_H

#include "result.h"

#define DEFAULT_THRESHOLD	0.2

/* A list that owns its strings. Starts zeroed. */
struct names {
	char **names;
	size_t count;
	size_t capacity;
};

void names_add(struct names *list, const char *name);
void names_free(struct names *list);

/**
 * struct rules - What to compare, and how to judge it.
 * @named: The keys of the events that the user named. None stands for all.
 * @show_all: Events that were not named are shown too, but never fail.
 * @threshold: For single runs, in percent.
 * @limit: --fail-above, in percent, or NAN.
 */
struct rules {
	struct names named;
	bool show_all;
	double threshold;
	double limit;
};

enum verdict {
	VERDICT_NOT_COMPARED,
	VERDICT_NOT_SIGNIFICANT,
	VERDICT_REGRESSION,
	VERDICT_IMPROVEMENT,
	VERDICT_CHANGED,	/* neither better nor worse: how often a region was called */
};

/* One event on one side. */
struct side {
	struct estimate estimate;	/* of no runs if there is a @problem */
	const char *problem;		/* such as "missing" */
	size_t nr_lost;			/* runs that were left out */
	uint32_t flags;			/* SERIES_* */
};

struct finding {
	char *event;
	char *key;
	char *unit;
	struct side before;
	struct side after;
	struct change change;
	enum verdict verdict;
	bool named;		/* by the user, who then expects an answer */
	bool over_limit;
};

struct benchmark {
	char *name;		/* its path in a suite, or else NULL */
	struct finding *findings;
	size_t nr_findings;
	size_t capacity;
};

/* The significant changes of one kind, in percent. Rises from zero are in @count only. */
struct spread {
	size_t count;
	size_t nr_finite;
	double mean;
	double lowest;
	double highest;
};

/* One event over one folder, with all that is below it. */
struct summary {
	char *folder;		/* empty for the whole suite */
	const struct finding *example;
	size_t nr_compared;
	struct spread regressions;
	struct spread improvements;
	struct spread all;
};

/* Starts zeroed, but for the two labels, which it does not own. */
struct comparison {
	const char *before;
	const char *after;
	struct benchmark *benchmarks;
	size_t nr_benchmarks;
	size_t capacity;

	/* Of a suite. */
	bool is_suite;
	struct names only_before;
	struct names only_after;
	struct summary *summaries;
	size_t nr_summaries;
};

/* Compare one benchmark. @name is NULL outside a suite. */
void comparison_add(struct comparison *comparison, const char *name, const struct result *before,
		    const struct result *after, const struct rules *rules);

/* Make the summaries, after the last benchmark. */
void comparison_summarize(struct comparison *comparison);

void comparison_free(struct comparison *comparison);

const char *verdict_name(enum verdict verdict);

#endif
