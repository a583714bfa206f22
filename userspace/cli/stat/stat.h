/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * pmuctl stat. arguments.c and columns.c say what is wanted, stat.c runs it,
 * monitors.c reads the counts into a sheet, and lines.c prints a sheet through
 * human.c or machine.c.
 */
#ifndef PMUCTL_STAT_H
#define PMUCTL_STAT_H

#include "events.h"
#include "run.h"
#include "sheet.h"

enum column_source {
	COLUMN_EVENT,
	/* perf's "tool events", which need no monitor. */
	COLUMN_DURATION,
	COLUMN_USER_TIME,
	COLUMN_SYSTEM_TIME,
};

struct column {
	enum column_source source;
	char *name;
	uint32_t index;			/* of a COLUMN_EVENT in the monitor */
	struct pmuctl_event event;
	uint32_t explained;		/* a bit for each status that has had its note */
};

/* What is counted, in the order asked for. */
struct columns {
	struct pmuctl_events *events;
	struct column *at;
	uint32_t count;
};

enum format { FORMAT_HUMAN, FORMAT_CSV, FORMAT_JSON };

enum breakdown { BY_NOTHING, BY_CPU, BY_THREAD };

struct stat_request {
	struct columns columns;
	struct target target;
	struct run run;
	char **command;			/* empty if there is none */
	const char *pre_command;
	const char *post_command;
	bool sync;
	uint32_t repeat;		/* 0 is for ever */
	uint64_t interval_ms;
	uint64_t interval_count;

	enum breakdown breakdown;
	enum format format;
	const char *separator;
	bool bounds;
	bool group_digits;
	const char *output_path;
	int output_fd;
	bool append;
};

/* arguments.c: exits on a bad command line. */
void stat_parse(struct stat_request *request, int argc, char **argv);

/* columns.c: a bad event is a usage error. */
void columns_add(struct columns *columns, const char *list);
void columns_add_defaults(struct columns *columns);
void columns_add_details(struct columns *columns, uint32_t level);
/* Count hardware events in one mode only: @exclude is a PMUCTL_EVENT_EXCLUDE_* flag. */
void columns_exclude(struct columns *columns, uint32_t exclude);
/* Take over the names and encodings that @monitor really counts. */
void columns_adopt(struct columns *columns, const struct pmuctl_monitor *monitor);
bool column_is_clock(const struct column *column);
/* Say on stderr, once, why any total in @sheet is no number. */
void columns_explain(struct columns *columns, const struct sheet *sheet, bool is_interval);
void columns_free(struct columns *columns);

/* monitors.c: calls that return int give 0, or -1 after a message. */
struct source;

struct monitors {
	struct source *sources;
	uint32_t count;
	bool regions;
};

/* Configure them for the prepared run, and have it watch them. */
int monitors_open(struct monitors *monitors, struct stat_request *request);
int monitors_switch(struct monitors *monitors, bool on);
/* Put into the empty @sheet what was counted since the last call. */
int monitors_read(struct monitors *monitors, const struct stat_request *request,
		  struct sheet *sheet);
void monitors_close(struct monitors *monitors);

/* output.c: calls that return int give 0, or -1 after a message. */
struct output {
	FILE *file;
	const char *path;
	bool created;
	bool begun;
};

/* Make sure that results can be written, without yet losing what a file holds. */
int output_open(struct output *output, const struct stat_request *request);
/* The run is under way: empty the file and give it its heading. */
int output_begin(struct output *output, const struct stat_request *request);
int output_flush(struct output *output);
int output_close(struct output *output);

#endif
