// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * CSV and JSON, field for field as perf writes them; ours follow only with --bounds.
 * The locale is never set for these.
 */
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>

#include "print.h"

#define JSON_DECIMALS	6
#define TEXT_SIZE	128

/* Parsers know only these two words, so a partial or invalid count is "not counted". */
static const char *value_text(char text[TEXT_SIZE], const struct line *line, int decimals)
{
	if (line->figure->status == PMUCTL_COUNT_UNSUPPORTED)
		return "<not supported>";
	if (!figure_is_number(line->figure))
		return "<not counted>";
	snprintf(text, TEXT_SIZE, "%.*Lf", decimals, line_value(line));
	return text;
}

static const char *metric_unit_text(char text[TEXT_SIZE], const struct metric *metric)
{
	snprintf(text, TEXT_SIZE, "%s%s", metric->unit ?: "",
		 metric->is_estimate ? " (estimated)" : "");
	return text;
}

/* Rounded up, so that 0 means exact. Returns @unknown if it is. */
static const char *margin_text(char text[TEXT_SIZE], const struct line *line, const char *unknown)
{
	long double margin = figure_margin(line->figure) / line->divisor;
	long double scale = powl(10, line->decimals);

	if (isinf(margin))
		return unknown;
	snprintf(text, TEXT_SIZE, "%.*Lf", margin ? line->decimals : 0,
		 ceill(margin * scale) / scale);
	return text;
}

/* For a breakdown: the line's CPU or thread, or "all". */
static const char *place_text(char text[TEXT_SIZE], const struct row *row)
{
	if (row->kind == ROW_CPU)
		snprintf(text, TEXT_SIZE, "CPU%u", row->id);
	else if (row->kind == ROW_THREAD)
		snprintf(text, TEXT_SIZE, "%s-%u", row->name, row->id);
	else
		return "all";
	return text;
}

static uint64_t running_time(const struct figure *figure)
{
	return figure->running / (figure->runs ?: 1);
}

struct csv {
	FILE *out;
	const char *separator;
	bool started;
};

static void put_quoted_field(FILE *out, const char *text)
{
	fputc('"', out);
	for (; *text; text++) {
		if (*text == '"')
			fputc('"', out);
		fputc(*text, out);
	}
	fputc('"', out);
}

/* Numbers go the same way as names, since a separator can be a point or a space. */
static __printf(2, 3) void field(struct csv *csv, const char *format, ...)
{
	va_list arguments;
	char *text, *safe;

	va_start(arguments, format);
	text = xvasprintf(format, arguments);
	va_end(arguments);
	if (csv->started)
		fputs(csv->separator, csv->out);
	csv->started = true;
	safe = text_printable(text);
	if (strstr(safe, csv->separator) || strchr(safe, '"'))
		put_quoted_field(csv->out, safe);
	else
		fputs(safe, csv->out);
	free(safe);
	free(text);
}

void csv_line(const struct printer *printer, const struct line *line)
{
	const struct stat_request *request = printer->request;
	struct csv csv = { printer->out, request->separator, false };
	char text[TEXT_SIZE];

	if (request->interval_ms)
		field(&csv, "%6llu.%09llu", printer->time / NS_PER_SECOND,
		      printer->time % NS_PER_SECOND);
	if (request->breakdown != BY_NOTHING)
		field(&csv, "%s", place_text(text, line->row));
	field(&csv, "%s", value_text(text, line, line->decimals));
	field(&csv, "%s", line->unit);
	field(&csv, "%s", line->name);
	if (request->repeat > 1)
		field(&csv, "%.2f%%", figure_noise(line->figure));
	field(&csv, "%" PRIu64, running_time(line->figure));
	field(&csv, "%.2f", figure_share(line->figure));
	if (line->metric.has_value)
		field(&csv, "%.*Lf", line->metric.decimals, line->metric.value);
	else
		field(&csv, "%s", "");
	field(&csv, "%s", metric_unit_text(text, &line->metric));
	if (request->bounds && request->repeat > 1)
		field(&csv, "%u", line->figure->runs);
	if (request->bounds)
		field(&csv, "%s", margin_text(text, line, ""));
	fputc('\n', printer->out);
}

static void put_json_string(FILE *out, const char *text)
{
	char *safe = text_printable(text);

	fputc('"', out);
	for (const char *in = safe; *in; in++) {
		if (*in == '"' || *in == '\\')
			fputc('\\', out);
		fputc(*in, out);
	}
	fputc('"', out);
	free(safe);
}

void json_line(const struct printer *printer, const struct line *line)
{
	const struct stat_request *request = printer->request;
	FILE *out = printer->out;
	char text[TEXT_SIZE];

	fputc('{', out);
	if (request->interval_ms)
		fprintf(out, "\"interval\" : %llu.%09llu, ", printer->time / NS_PER_SECOND,
			printer->time % NS_PER_SECOND);
	if (request->breakdown == BY_CPU) {
		fprintf(out, "\"cpu\" : \"%d\", ",
			line->row->kind == ROW_CPU ? (int)line->row->id : -1);
	} else if (request->breakdown == BY_THREAD) {
		fputs("\"thread\" : ", out);
		put_json_string(out, place_text(text, line->row));
		fputs(", ", out);
	}
	fprintf(out, "\"counter-value\" : \"%s\", \"unit\" : \"%s\", \"event\" : ",
		value_text(text, line, JSON_DECIMALS), line->unit);
	put_json_string(out, line->name);
	if (request->repeat > 1)
		fprintf(out, ", \"variance\" : %.2f", figure_noise(line->figure));
	fprintf(out, ", \"event-runtime\" : %" PRIu64 ", \"pcnt-running\" : %.2f",
		running_time(line->figure), figure_share(line->figure));
	fprintf(out, ", \"metric-value\" : %.*Lf, \"metric-unit\" : \"%s\"", JSON_DECIMALS,
		line->metric.value, metric_unit_text(text, &line->metric));
	if (request->bounds && request->repeat > 1)
		fprintf(out, ", \"runs\" : %u", line->figure->runs);
	if (request->bounds)
		fprintf(out, ", \"margin\" : %s", margin_text(text, line, "null"));
	fputs("}\n", out);
}
