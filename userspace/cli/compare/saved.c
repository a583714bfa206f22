// SPDX-License-Identifier: GPL-2.0-or-later
/* From lines to rows: which form each line has, and where a block of them begins. */
#include "saved.h"
#include "tally.h"
#include "textfile.h"

#define RUN_MARK	"# started on "

struct reader {
	struct tallies tallies;
	const char *separator;
	bool in_table;
	struct table table;
};

static int take_row(struct reader *reader, enum row_outcome outcome, struct row *row)
{
	if (outcome == ROW_BAD) {
		cli_error("%s:%zu: %s", reader->tallies.path, reader->tallies.line, row->complaint);
		return -1;
	}
	return outcome == ROW_FOUND ? tallies_add(&reader->tallies, row) : 0;
}

static int start_block(struct reader *reader, bool in_table)
{
	reader->in_table = in_table;
	return tallies_end_block(&reader->tallies);
}

static int read_line(struct reader *reader, const char *line)
{
	enum row_outcome outcome = ROW_NONE;
	struct row row;

	if (strstr(line, RUN_MARK))
		return start_block(reader, false);
	if (table_start(&reader->table, line))
		return start_block(reader, true);
	if (line[strspn(line, " \t\"")] == '#') {
		if (!strstr(line, " time ") || !strstr(line, " counts ") || !strstr(line, " events"))
			return 0;
		cli_error("%s:%zu: this is a table of intervals; save those with 'stat -x,' or -j",
			  reader->tallies.path, reader->tallies.line);
		return -1;
	}

	if (reader->in_table)
		outcome = row_from_table(&row, &reader->table, line);
	if (outcome == ROW_NONE && (!reader->in_table || reader->table.ended)) {
		outcome = row_from_csv(&row, line, reader->separator);
		if (outcome == ROW_FOUND && reader->in_table && start_block(reader, false))
			return -1;
	}
	return take_row(reader, outcome, &row);
}

/*
 * Read the JSON rows that start in the line at @text. Returns what follows the
 * last, which is @text if there was none, or NULL after a message.
 */
static const char *read_objects(struct reader *reader, const char *text)
{
	const char *done = text, *next = text + strspn(text, " \t"), *end;
	struct row row;

	if (*next == '#' || !strncmp(next, "//", 2))
		return text;
	for (next += strcspn(next, "{\n"); *next == '{'; next += strcspn(next, "{\n")) {
		enum row_outcome outcome = row_from_json(&row, next, &end);

		if (outcome == ROW_NONE) {
			next++;
			continue;
		}
		if (reader->in_table && start_block(reader, false))
			return NULL;
		if (take_row(reader, outcome, &row))
			return NULL;
		for (; next < end; next++)
			reader->tallies.line += *next == '\n';
		done = end;
	}
	return done;
}

static int read_text(struct reader *reader, char *text)
{
	for (reader->tallies.line = 1; ; reader->tallies.line++) {
		const char *rest = read_objects(reader, text);
		char *end;
		bool last;

		if (!rest)
			return -1;
		text += rest - text;
		end = strchrnul(text, '\n');
		last = !*end || !end[1];
		*end = '\0';
		if (read_line(reader, text))
			return -1;
		if (last)
			return tallies_end_block(&reader->tallies);
		text = end + 1;
	}
}

int saved_read(struct result *result, const char *path, const struct saved_hints *hints)
{
	struct reader reader = {
		.tallies = { .result = result, .path = path, .repeats = hints->repeats },
		.separator = hints->separator,
	};
	char *text = textfile_read(path);
	int error;

	if (!text)
		return -1;
	error = read_text(&reader, text);
	tallies_finish(&reader.tallies);
	free(text);
	return error;
}
