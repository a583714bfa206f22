// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdarg.h>

#include "grid.h"

static char *safe_format(const struct grid *grid, const char *format, va_list arguments)
{
	char *raw = xvasprintf(format, arguments), *safe = text_printable(raw), *escaped, *to;

	free(raw);
	if (!grid->markdown)
		return safe;
	escaped = xmalloc(2 * strlen(safe) + 1);
	to = escaped;
	for (const char *from = safe; *from; from++) {
		/* Brackets make a link only where a parenthesis follows. */
		if (strchr("\\`*_<>|&~$", *from) || (*from == ']' && from[1] == '('))
			*to++ = '\\';
		*to++ = *from;
	}
	*to = '\0';
	free(safe);
	return escaped;
}

void grid_cell(struct grid *grid, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = safe_format(grid, format, arguments);
	va_end(arguments);
	names_add(&grid->cells, text);
	free(text);
}

void grid_line(const struct grid *grid, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = safe_format(grid, format, arguments);
	va_end(arguments);
	fprintf(grid->out, "%s%s\n", grid->markdown ? "- " : "", text);
	free(text);
}

static int width_of(const char *text)
{
	int width = 0;

	for (; *text; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}

static void print_row(const struct grid *grid, char *const *cells, const int *widths)
{
	int owed = 0;	/* spaces, held back so that no line ends in them */

	for (size_t i = 0; grid->columns[i]; i++) {
		int spare = widths[i] - width_of(cells[i]);
		bool right = grid->columns[i] == 'r';

		if (grid->markdown) {
			fprintf(grid->out, "| %*s%s%*s ", right ? spare : 0, "", cells[i],
				right ? 0 : spare, "");
		} else if (*cells[i]) {
			fprintf(grid->out, "%*s%s", owed + (right ? spare : 0), "", cells[i]);
			owed = 2 + (right ? 0 : spare);
		} else {
			owed += 2 + spare;
		}
	}
	fputs(grid->markdown ? "|\n" : "\n", grid->out);
}

static void print_rule(const struct grid *grid, const int *widths)
{
	for (size_t i = 0; grid->columns[i]; i++) {
		fputc('|', grid->out);
		for (int dash = 0; dash <= widths[i]; dash++)
			fputc('-', grid->out);
		fputc(grid->columns[i] == 'r' ? ':' : '-', grid->out);
	}
	fputs("|\n", grid->out);
}

void grid_print(struct grid *grid)
{
	size_t count = strlen(grid->columns);
	int *widths = xcalloc(count, sizeof(*widths));

	for (size_t i = 0; i < grid->cells.count; i++) {
		int width = width_of(grid->cells.names[i]);

		if (width > widths[i % count])
			widths[i % count] = width;
	}
	for (size_t i = 0; i < grid->cells.count; i += count) {
		print_row(grid, grid->cells.names + i, widths);
		if (!i && grid->markdown)
			print_rule(grid, widths);
	}
	free(widths);
	names_free(&grid->cells);
}
