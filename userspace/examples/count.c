// SPDX-License-Identifier: MIT
/* Count any events while this thread sorts some numbers: count [EVENTS] */
#include <err.h>
#include <pmuctl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NR_NUMBERS 10000

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static void sort_numbers(void)
{
	static int numbers[NR_NUMBERS];

	for (int i = 0; i < NR_NUMBERS; i++)
		numbers[i] = i * 7919 % NR_NUMBERS;
	qsort(numbers, NR_NUMBERS, sizeof(numbers[0]), compare);
}

static void print_count(const char *name, const struct pmuctl_count *count)
{
	char why[512];

	if (count->status == PMUCTL_COUNT_EXACT)
		printf("%14llu  %s\n", count->value, name);
	else if (count->status == PMUCTL_COUNT_ESTIMATED)
		printf("%14llu  %s (estimate)\n", count->value, name);
	else if (count->status == PMUCTL_COUNT_NOT_COUNTED)
		printf("%14s  %s\n", "<not counted>", name);
	else
		printf("%14s  %s: %s\n", "-", name, pmuctl_explain(count->reason, why, sizeof(why)));
}

/* The library's calls give a negative errno, and need not set the variable. */
static void check(int result, const char *what)
{
	if (result < 0)
		errx(1, "cannot %s: %s", what, strerror(-result));
}

int main(int argc, char **argv)
{
	const char *names = argc > 1 ? argv[1] : "instructions:u,branches:u,page-faults";
	struct pmuctl_events *events = pmuctl_events_new();
	struct pmuctl_monitor *monitor;
	struct pmuctl_count *counts;
	struct pmuctl_error error;
	unsigned int nr_events;

	if (!events)
		err(1, NULL);
	if (pmuctl_events_add(events, names, PMUCTL_EVENT_OPTIONAL, &error) < 0)
		errx(1, "%s", error.message);
	monitor = pmuctl_open(events, NULL, &error);
	if (!monitor)
		errx(1, "%s", error.message);
	pmuctl_events_free(events);

	nr_events = pmuctl_monitor_nr_events(monitor);
	counts = calloc(nr_events, sizeof(*counts));
	if (!counts)
		err(1, NULL);
	check(pmuctl_start(monitor), "start");
	sort_numbers();
	check(pmuctl_stop(monitor), "stop");
	check(pmuctl_read_counts(monitor, counts, nr_events, sizeof(*counts)), "read");

	for (unsigned int i = 0; i < nr_events; i++)
		print_count(pmuctl_monitor_event_name(monitor, i), &counts[i]);
	free(counts);
	pmuctl_close(monitor);
	return 0;
}
