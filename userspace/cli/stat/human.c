// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The table for people, in perf's columns. Harnesses parse it too, and cut each
 * line at the #, so all that we add goes after one.
 */
#include <math.h>

#include "print.h"

#define VALUE_WIDTH		18
#define NAME_WIDTH		32
#define METRIC_WIDTH		35
#define INTERVALS_PER_HEADING	25

static void put_safe(FILE *out, int width, const char *text)
{
	char *safe = text_printable(text);

	fprintf(out, "%*s", width, safe);
	free(safe);
}

static void put_target(FILE *out, const struct stat_request *request)
{
	const struct target *target = &request->target;

	if (target->kind == TARGET_COMMAND) {
		for (char **word = request->command; *word; word++) {
			fputc(word == request->command ? '\'' : ' ', out);
			put_safe(out, 0, *word);
		}
		fputc('\'', out);
	} else if (target->kind != TARGET_CPUS) {
		fprintf(out, "%s id '%s'", target->kind == TARGET_THREADS ? "thread" : "process",
			target->text);
	} else if (target->text) {
		fprintf(out, "'CPU(s) %s'", target->text);
	} else {
		fputs("'system wide'", out);
	}
}

void human_heading(const struct printer *printer)
{
	static const char *const breakdowns[] = {
		[BY_NOTHING] = "",
		[BY_CPU] = " CPU       ",
		[BY_THREAD] = "             comm-pid     ",
	};
	FILE *out = printer->out;

	if (printer->request->interval_ms) {
		if (printer->intervals % INTERVALS_PER_HEADING == 0)
			fprintf(out, "#           time%s             counts unit events\n",
				breakdowns[printer->request->breakdown]);
		return;
	}
	fputs("\n Performance counter stats for ", out);
	put_target(out, printer->request);
	if (printer->sheet->elapsed.runs > 1)
		fprintf(out, " (%u runs)", printer->sheet->elapsed.runs);
	fputs(":\n\n", out);
}

void human_region(const struct printer *printer, const struct row *row)
{
	fputs("\n Kernel region '", printer->out);
	put_safe(printer->out, 0, row->name);
	fputs("':\n\n", printer->out);
}

static void put_place(const struct printer *printer, const struct row *row)
{
	const struct stat_request *request = printer->request;
	FILE *out = printer->out;

	if (request->interval_ms)
		fprintf(out, "%6llu.%09llu ", printer->time / NS_PER_SECOND,
			printer->time % NS_PER_SECOND);
	if (row->kind == ROW_CPU) {
		fprintf(out, "CPU%-7u ", row->id);
	} else if (row->kind == ROW_THREAD) {
		put_safe(out, 16, row->name);
		fprintf(out, "-%-8u ", row->id);
	} else if (request->breakdown != BY_NOTHING) {
		fprintf(out, "%*s", request->breakdown == BY_CPU ? 11 : 26, "");
	}
}

static void put_value(FILE *out, const struct line *line)
{
	char word[VALUE_WIDTH + 1];

	if (figure_is_number(line->figure)) {
		fprintf(out, "%'*.*Lf", VALUE_WIDTH, line->decimals, line_value(line));
		return;
	}
	snprintf(word, sizeof(word), "<%s>", count_status_name(line->figure->status));
	fprintf(out, "%*s", VALUE_WIDTH, word);
}

/* Returns how many columns it took. */
static int put_metric(FILE *out, const struct metric *metric)
{
	char number[64];

	if (!metric->has_value)
		return fprintf(out, " #");
	snprintf(number, sizeof(number), "%s%'.*Lf", metric->is_estimate ? "~" : "",
		 metric->decimals, metric->value);
	/* Points line up, whether two or three decimals follow. */
	if (metric->decimals == 2)
		return fprintf(out, " # %7s%c %s", number, metric->is_percent ? '%' : ' ',
			       metric->unit);
	return fprintf(out, " # %8s %s%s", number, metric->is_percent ? "% " : "", metric->unit);
}

static void put_margin(FILE *out, const struct figure *figure)
{
	long double margin = figure_margin(figure);

	if (isinf(margin))
		fputs("  ± ?", out);
	else if (figure->sum > 0)
		fprintf(out, "  ± %.2Lf%%", ceill(1e4L * margin / figure_mean(figure)) / 100);
	else
		fprintf(out, "  ± %'.0Lf", ceill(margin));
}

static void put_noise(FILE *out, const struct figure *figure)
{
	fprintf(out, "  ( +-%6.2f%% )", figure_noise(figure));
}

void human_line(const struct printer *printer, const struct line *line)
{
	const struct figure *figure = line->figure;
	bool estimated = figure->status == PMUCTL_COUNT_ESTIMATED;
	bool shared = figure_share(figure) < 100;
	bool noisy = figure_noise(figure) > 0;
	bool annotated = estimated || shared || noisy;
	bool remarked = annotated || line->metric.has_value;
	FILE *out = printer->out;

	put_place(printer, line->row);
	put_value(out, line);
	fprintf(out, " %-4s ", line->unit);
	put_safe(out, remarked ? -NAME_WIDTH : 0, line->name);
	if (remarked) {
		int width = put_metric(out, &line->metric);

		if (annotated && width < METRIC_WIDTH)
			fprintf(out, "%*s", METRIC_WIDTH - width, "");
	}
	if (noisy)
		put_noise(out, figure);
	if (shared)
		fprintf(out, "  (%.2f%%)", figure_share(figure));
	if (estimated)
		put_margin(out, figure);
	fputc('\n', out);
}

static long double seconds(const struct figure *figure)
{
	return figure_mean(figure) / NS_PER_SECOND;
}

static void put_mean_time(FILE *out, const struct figure *elapsed)
{
	long double error = figure_error(elapsed) / NS_PER_SECOND;
	/* Three digits of the error. */
	int decimals = error > 0 ? (int)fminl(fmaxl(ceill(-log10l(error)) + 2, 2), 9) : 9;

	fprintf(out, " %17.*Lf +- %.*Lf seconds time elapsed", decimals, seconds(elapsed), decimals,
		error);
	put_noise(out, elapsed);
}

void human_footing(const struct printer *printer)
{
	const struct sheet *sheet = printer->sheet;
	FILE *out = printer->out;

	if (sheet->nr_columns)
		fputc('\n', out);
	if (sheet->elapsed.runs > 1) {
		put_mean_time(out, &sheet->elapsed);
	} else {
		fprintf(out, " %17.9Lf seconds time elapsed", seconds(&sheet->elapsed));
		if (printer->request->target.kind == TARGET_COMMAND)
			fprintf(out, "\n\n %17.9Lf seconds user\n %17.9Lf seconds sys\n",
				seconds(&sheet->user_time), seconds(&sheet->system_time));
	}
	fputs("\n\n", out);
}
