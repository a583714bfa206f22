/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Saved output of "pmuctl stat" or "perf stat". */
#ifndef PMUCTL_COMPARE_SAVED_H
#define PMUCTL_COMPARE_SAVED_H

#include "result.h"

/* Few enough that the interval is too wide, not too narrow, for nearly any -r. */
#define ASSUMED_REPEATS	3

/**
 * struct saved_hints - What a file may not say about itself.
 * @separator: Of CSV fields, or NULL to find it.
 * @repeats: The N of "stat -r N", or 0 if unknown.
 */
struct saved_hints {
	const char *separator;
	uint32_t repeats;
};

/*
 * Add the runs in @path to an empty @result, which stays empty if the file has
 * no rows. Returns 0, or -1 after a message that names the line.
 */
int saved_read(struct result *result, const char *path, const struct saved_hints *hints);

#endif
