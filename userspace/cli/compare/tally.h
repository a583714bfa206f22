/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * From rows to runs. An event's rows for several CPUs, threads or intervals add
 * up to one run, and the next run starts where they would repeat.
 */
#ifndef PMUCTL_COMPARE_TALLY_H
#define PMUCTL_COMPARE_TALLY_H

#include "result.h"
#include "row.h"

/**
 * struct tallies - The runs of one file. Starts zeroed, but for the first three.
 * @result: Where they go. It starts empty.
 * @path: For messages.
 * @repeats: The N of "stat -r N" for rows that lack it, or 0 if unknown.
 * @line: For messages. The caller keeps it up to date.
 */
struct tallies {
	struct result *result;
	const char *path;
	uint32_t repeats;
	size_t line;

	/* private: */
	struct tally *each;	/* one for each series */
	size_t capacity;
	size_t last_series;
	bool marked;		/* the block began with a mark */
};

/* Returns 0, or -1 after a message. */
int tallies_add(struct tallies *all, struct row *row);

/* At a mark that one call of "stat" begins with, and at the end. Returns likewise. */
int tallies_end_block(struct tallies *all);

/* Work out the rows that the file lacked, and free all but the result. */
void tallies_finish(struct tallies *all);

#endif
