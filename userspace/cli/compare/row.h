/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One row of saved "stat" output, in any of its three forms. */
#ifndef PMUCTL_COMPARE_ROW_H
#define PMUCTL_COMPARE_ROW_H

#include "cli.h"

#define ROW_TEXT_SIZE	512

enum row_outcome {
	ROW_NONE,	/* not a row: a comment, or the program's own output */
	ROW_FOUND,
	ROW_BAD,	/* meant as a row, but unreadable: see @complaint */
};

/**
 * struct row - What a row says. A number that it lacks is NAN.
 * @event: The name.
 * @unit: Perhaps empty.
 * @place: The CPU, core or thread that it is about, or empty.
 * @is_thread: @place is a thread.
 * @in_table: It is a row of the table for people.
 * @time: The end of its interval, with -I.
 * @value: The count.
 * @problem: In place of @value, such as "not counted". Never freed.
 * @error: With -r, the standard error in percent.
 * @runs: With -r, how many were made, if the table's title or --bounds says so.
 * @running: How much of the time it was counted, in percent.
 * @margin: With --bounds.
 * @complaint: With ROW_BAD, the cause and the remedy.
 */
struct row {
	char event[ROW_TEXT_SIZE];
	char unit[ROW_TEXT_SIZE];
	char place[ROW_TEXT_SIZE];
	bool is_thread;
	bool in_table;
	double time;
	double value;
	const char *problem;
	double error;
	double runs;
	double running;
	double margin;
	char complaint[2 * ROW_TEXT_SIZE];
};

/* A line of -x output. With a NULL @separator, any one character will do. */
enum row_outcome row_from_csv(struct row *row, const char *line, const char *separator);

/*
 * The object of -j output that starts at @text, a brace. It may go on over
 * several lines; @end is set to what follows it.
 */
enum row_outcome row_from_json(struct row *row, const char *text, const char **end);

/**
 * struct table - How far the table for people has come.
 * @repeats: From its title, or 0.
 * @has_rows: Since the last title.
 * @ended: An empty line has followed them, so the next may be the program's.
 * @region: The name of the kernel region that the rows belong to, or empty.
 */
struct table {
	uint32_t repeats;
	bool has_rows;
	bool ended;
	char region[ROW_TEXT_SIZE];
};

/* Whether @line is a table's title. If so, @table starts afresh. */
bool table_start(struct table *table, const char *line);

/* A line after that. */
enum row_outcome row_from_table(struct row *row, struct table *table, const char *line);

/* For those three: */

void row_clear(struct row *row);

/* Set the complaint, and return ROW_BAD. */
enum row_outcome row_refuse(struct row *row, const char *format, ...) __printf(2, 3);

/* Copy @length bytes, less the space around them, to a buffer of ROW_TEXT_SIZE. */
void row_copy(char *to, const char *from, size_t length);

bool is_digits(const char *text);

/* Digits with a decimal point or comma at most, or else NAN. */
double plain_number(const char *text);

/* That with an exponent, or else NAN. */
double scientific_number(const char *text);

/*
 * Set the value or the problem from @text. @decimal is the decimal mark if the
 * context shows it, or else 0; with '-' there is none in a value like "1,234".
 */
enum row_outcome row_set_value(struct row *row, const char *text, char decimal);

/* pmuctl says beside "<not counted>", as the metric's unit, that a count was spoilt. */
void row_set_remark(struct row *row, const char *text);

/* Whether @text is "CPU3" (or "all"), "name-1234", or "S0-D0-C1" and the like. */
bool is_cpu_name(const char *text);
bool is_thread_name(const char *text);
bool is_cpu_group_name(const char *text);

/* Whether "stat" is known to print this unit. The empty one counts. */
bool is_known_unit(const char *text);

#endif
