// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <pmuctl.h>

#include "cli.h"
#include "result.h"

/* Give a generic or software event its usual name. Those kinds come first in a walk. */
static int rename_if_alias(const struct pmuctl_name *name, void *context)
{
	char **key = context;

	if (name->kind > PMUCTL_NAME_SOFTWARE)
		return 1;
	if (strcmp(*key, name->name) && strcmp(*key, name->alias ?: name->name))
		return 0;
	*key = reconcat(*key, pmuctl_names_usual(name->event->type, name->event->config), NULL);
	return 1;
}

char *event_key(const char *name)
{
	size_t length = strcspn(name, ":");
	const char *modifiers = name + length;
	char *key;

	if (is_region_row(name, ""))
		return xstrdup(name);

	key = xstrdup(name);
	for (size_t i = 0; i < length; i++)
		key[i] = tolower((unsigned char)key[i]);
	key[length] = '\0';
	if (!strcmp(key, "duration_time"))
		key = reconcat(key, WALL_TIME, NULL);
	pmuctl_names_walk(NULL, rename_if_alias, &key);
	/* Without privilege perf adds :u to every name, even where it means nothing. */
	if (!strcmp(modifiers, ":uk") || !strcmp(modifiers, ":ku") || !strcmp(key, WALL_TIME) ||
	    has_suffix(key, "-clock"))
		return key;
	return reconcat(key, key, modifiers, NULL);
}

bool has_suffix(const char *text, const char *suffix)
{
	size_t length = strlen(text), tail = strlen(suffix);

	return length >= tail && !strcmp(text + length - tail, suffix);
}

bool is_region_row(const char *key, const char *suffix)
{
	return !strncmp(key, REGION_PREFIX, strlen(REGION_PREFIX)) && has_suffix(key, suffix);
}

struct series *result_find(const struct result *result, const char *key)
{
	for (size_t i = 0; i < result->nr_series; i++) {
		if (!strcmp(result->series[i].key, key))
			return &result->series[i];
	}
	return NULL;
}

struct series *result_series(struct result *result, const char *name, const char *unit)
{
	char *key = event_key(name);
	struct series *series = result_find(result, key);

	if (series) {
		free(key);
		return series;
	}
	result->series = array_reserve(result->series, &result->capacity, result->nr_series + 1,
				       sizeof(*series));
	series = &result->series[result->nr_series++];
	*series = (struct series){
		.name = xstrdup(strcmp(key, WALL_TIME) ? name : key),
		.key = key,
		.unit = xstrdup(unit),
	};
	return series;
}

void result_free(struct result *result)
{
	for (size_t i = 0; i < result->nr_series; i++) {
		free(result->series[i].name);
		free(result->series[i].key);
		free(result->series[i].unit);
		free(result->series[i].runs);
	}
	free(result->series);
	*result = (struct result){};
}

void series_add(struct series *series, struct observation run)
{
	series->runs = array_reserve(series->runs, &series->capacity, series->nr_runs + 1,
				     sizeof(run));
	series->runs[series->nr_runs++] = run;
}

void series_lose(struct series *series, const char *problem)
{
	series->nr_lost++;
	series->problem = problem;
}

double series_margin(struct series *series, double value, double share, double margin)
{
	if (share >= 1 && !(margin > 0))
		return 0;
	series->flags |= SERIES_ESTIMATED;
	if (margin > 0)
		return margin;
	series->flags |= SERIES_MARGIN_ASSUMED;
	return value * (1 - share);
}
