// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A row of "stat -x":
 *
 *	[time,][place,[cpus,]]value,unit,event,[error%,]run-ns,percent[,metric,unit][,[runs,]margin]
 *
 * There is no header, the front is optional, and perf quotes nothing, not even
 * a separator in an event's name or a decimal comma. So a row is found by its
 * middle, from the unit to the percentage, and read outwards from there.
 */
#include <ctype.h>
#include <math.h>

#include "result.h"
#include "row.h"

#define MAX_FIELDS	48
#define MAX_LINE	4096

struct fields {
	const char *separator;
	char text[MAX_FIELDS][ROW_TEXT_SIZE];
	int count;
	/* Commas both part the fields and mark decimals, so "1,33" is two fields. */
	bool torn;
};

/* Copy a field in quotes. Returns what follows it, or NULL if it is not one. */
static const char *take_quoted(char *to, const char *from, const char *separator)
{
	size_t used = 0;

	if (*separator != ' ')
		from += strspn(from, " ");
	if (*from++ != '"')
		return NULL;
	for (; *from && used < ROW_TEXT_SIZE - 1; from++) {
		if (*from == '"' && *++from != '"') {
			row_copy(to, to, used);
			if (*separator != ' ')
				from += strspn(from, " ");
			return !*from || !strncmp(from, separator, strlen(separator)) ? from : NULL;
		}
		to[used++] = *from;
	}
	return NULL;
}

static void split(struct fields *fields, const char *line, const char *separator)
{
	fields->separator = separator;
	fields->count = 0;
	fields->torn = false;
	line += strspn(line, " ");

	while (fields->count < MAX_FIELDS) {
		char *field = fields->text[fields->count++];
		const char *end = take_quoted(field, line, separator);

		if (!end) {
			/* "<not counted>" is one field, even where spaces separate. */
			end = strstr(line + (strncmp(line, "<not ", 5) ? 0 : 5), separator);
			if (!end)
				end = line + strlen(line);
			row_copy(field, line, end - line);
		}
		if (!*end)
			break;
		line = end + strlen(separator);
	}
}

static const char *field(const struct fields *fields, int index)
{
	return index < fields->count ? fields->text[index] : "";
}

static bool is_two_digits(const char *text)
{
	return is_digits(text) && strlen(text) == 2;
}

static bool is_name(const char *text)
{
	unsigned char first = text[strspn(text, "0123456789_{")];

	return (isalpha(first) || !isascii(first)) &&
	       strspn(text, "0123456789eE") < strcspn(text, "+");
}

/* Put fields @first to @last together again, in a buffer of ROW_TEXT_SIZE. */
static void join(char *to, const struct fields *fields, int first, int last)
{
	size_t used = 0;

	*to = '\0';
	for (int i = first; i <= last && used < ROW_TEXT_SIZE; i++)
		used += snprintf(to + used, ROW_TEXT_SIZE - used, "%s%s",
				 i > first ? fields->separator : "", field(fields, i));
}

/* A run time is not used, so a spreadsheet may have done anything to its digits. */
static bool is_run_time(const char *text)
{
	return isdigit((unsigned char)*text) && !text[strspn(text, "0123456789.,' _eE+")];
}

static double percentage(const char *text)
{
	char bare[ROW_TEXT_SIZE];

	if (!has_suffix(text, "%"))
		return NAN;
	row_copy(bare, text, strlen(text) - 1);
	return plain_number(bare);
}

/*
 * Read "[error%,]run-ns,percent" at field @at. Returns the index of the percent
 * field, or 0 if that is not what stands there.
 */
static int read_times(struct row *row, struct fields *fields, int at)
{
	bool commas = !strcmp(fields->separator, ",");
	char text[ROW_TEXT_SIZE];

	join(text, fields, at, at + 1);
	row->error = commas ? percentage(text) : NAN;
	if (!isnan(row->error)) {
		at += 2;
	} else {
		row->error = percentage(field(fields, at));
		at += !isnan(row->error);
	}
	if (!is_run_time(field(fields, at++)))
		return 0;

	/* After a whole percentage, a metric of two digits would have its unit next. */
	fields->torn = commas && is_digits(field(fields, at)) &&
		       is_two_digits(field(fields, at + 1)) &&
		       (!*field(fields, at + 2) || !isnan(plain_number(field(fields, at + 2))));
	join(text, fields, at, at + fields->torn);
	row->running = plain_number(text);
	if (isnan(row->running) && strpbrk(text, "eE"))
		row->running = scientific_number(text);
	return row->running <= 100 ? at : 0;
}

/* Read all that stands before the unit, which is field @unit. */
static enum row_outcome read_front(struct row *row, const struct fields *fields, int unit,
				   char decimal)
{
	int value = unit - 1, at = 0;
	char text[ROW_TEXT_SIZE];

	if (value && !strcmp(field(fields, 0), "summary")) {
		at++;
	} else if (value && strpbrk(field(fields, 0), ".,")) {
		row->time = plain_number(field(fields, 0));
		at += !isnan(row->time);
	}

	if (at < value && (is_cpu_name(field(fields, at)) || is_cpu_group_name(field(fields, at)))) {
		join(row->place, fields, at, at);
		at += at + 1 < value && is_cpu_group_name(row->place) ? 2 : 1;
	} else {
		for (int last = value - 1; last >= at && !row->is_thread; last--) {
			row->is_thread = is_thread_name(field(fields, last));
			if (row->is_thread) {
				join(row->place, fields, at, last);
				at = last + 1;
			}
		}
	}

	/* More than one field left is a torn decimal, or else fails as a value. */
	join(text, fields, at, value);
	if (at < value && !(fields->torn && at + 1 == value && is_two_digits(field(fields, value))))
		return row_refuse(row, "'%s' stands where the value of %s should; %s", text,
				  row->event, "save results with 'stat -x, -o FILE'");
	return row_set_value(row, text, decimal);
}

/* Only pmuctl writes these, from the third field after the percentage, and never torn. */
static void read_bounds(struct row *row, const struct fields *fields, int percent)
{
	int at = percent + 3;

	if (fields->torn)
		return;
	if (!isnan(row->error))
		row->runs = plain_number(field(fields, at++));
	row->margin = plain_number(field(fields, at));
}

static enum row_outcome read_around(struct row *row, struct fields *fields, int unit)
{
	int times = unit + 2, percent = 0;
	enum row_outcome outcome;
	const char *mark;
	bool as_written;

	row_clear(row);
	while (times < fields->count && !percent)
		percent = read_times(row, fields, times++);
	if (!percent)
		return ROW_NONE;

	/* The program's own output may be a table too: ask for more than its shape. */
	mark = strpbrk(field(fields, percent), ".,");
	as_written = fields->torn || (mark && strlen(mark) == 3);
	if (!is_known_unit(field(fields, unit)) &&
	    !(as_written && times == unit + 3 && percent + 2 < fields->count &&
	      *fields->separator != ' '))
		return ROW_NONE;

	join(row->unit, fields, unit, unit);
	join(row->event, fields, unit + 1, times - 2);
	read_bounds(row, fields, percent);
	outcome = read_front(row, fields, unit, mark ? *mark : 0);
	if (outcome == ROW_BAD && (!is_known_unit(row->unit) ||
				   (*fields->separator == ' ' && !(as_written && times == unit + 3))))
		return ROW_NONE;
	if (outcome == ROW_FOUND && !isascii(*row->event))
		return row_refuse(row, "'%s' is not the name of an event", row->event);
	row_set_remark(row, field(fields, percent + 2));
	return outcome;
}

static enum row_outcome read_fields(struct row *row, struct fields *fields)
{
	bool usual = strchr(",;|\t", *fields->separator);
	int stump = 0;

	for (int unit = 1; unit + 1 < fields->count; unit++) {
		const char *text = field(fields, unit);
		enum row_outcome outcome;

		if ((*text && !is_name(text)) || !is_name(field(fields, unit + 1)))
			continue;
		if (!*field(fields, unit - 1) && unit > 1)
			continue;
		outcome = read_around(row, fields, unit);
		if (outcome != ROW_NONE)
			return outcome;
		if (!stump && usual && is_known_unit(text) &&
		    read_front(row, fields, unit, '.') == ROW_FOUND)
			stump = unit;
	}
	if (!stump)
		return ROW_NONE;
	return row_refuse(row, "the row of %s has no readable run time and percentage; %s",
			  field(fields, stump + 1), "is the file cut short, or was it edited?");
}

enum row_outcome row_from_csv(struct row *row, const char *line, const char *separator)
{
	static const char candidates[] = ";\t|,:!#$&*+/=?@\\^~ ";
	enum row_outcome worst = ROW_NONE;
	struct fields fields;
	struct row attempt;

	if (strlen(line) > MAX_LINE)
		return ROW_NONE;
	if (separator) {
		split(&fields, line, separator);
		return read_fields(row, &fields);
	}

	for (const char *next = candidates; *next; next++) {
		const char one[] = { *next, '\0' };
		enum row_outcome outcome;

		if (!strchr(line, *next))
			continue;
		split(&fields, line, one);
		outcome = read_fields(&attempt, &fields);
		if (outcome == ROW_FOUND || (outcome == ROW_BAD && worst == ROW_NONE)) {
			*row = attempt;
			worst = outcome;
		}
		if (outcome == ROW_FOUND)
			break;
	}
	return worst;
}
