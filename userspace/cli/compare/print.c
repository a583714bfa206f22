// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <math.h>

#include "grid.h"
#include "print.h"
#include "saved.h"

#define NUMBER_SIZE	128

/* The smallest and largest numbers of runs behind a side's values. */
struct run_range {
	uint64_t fewest;
	uint64_t most;
};

/* What the heading and the notes have to say of a table's rows. */
struct survey {
	struct run_range before;
	struct run_range after;
	uint32_t flags;
	bool single_runs;
	bool too_small;
};

/* Digits are grouped in the same way in every locale. */
static char *number(char *to, double value, int decimals, const char *plus)
{
	char digits[NUMBER_SIZE / 2], *next = stpcpy(to, value < 0 ? "-" : value > 0 ? plus : "");
	size_t whole;

	snprintf(digits, sizeof(digits), "%.*f", decimals, fabs(value));
	whole = strcspn(digits, ".");
	for (size_t i = 0; digits[i]; i++) {
		if (i && i < whole && (whole - i) % 3 == 0)
			*next++ = ',';
		*next++ = digits[i];
	}
	*next = '\0';
	return to;
}

/* With the decimals that it takes for a real change not to read as none. */
static char *percent(char *to, double value)
{
	int decimals = 2;

	while (value && decimals < 9 && fabs(value) < pow(10, -decimals))
		decimals++;
	snprintf(to, NUMBER_SIZE, value ? "%+.*f%%" : "%.*f%%", decimals, value);
	return to;
}

static int decimals_of(const struct finding *finding)
{
	double before = finding->before.estimate.mean, after = finding->after.estimate.mean;

	if (!strcmp(finding->unit, "msec") || is_region_row(finding->key, REGION_PER_CALL))
		return 2;
	if (before == floor(before) && after == floor(after))
		return 0;
	return fmax(before, after) < 10000 || fabs(after - before) < 1 ? 2 : 0;
}

static void value_cell(struct grid *grid, const struct side *side, int decimals)
{
	char text[NUMBER_SIZE];

	if (side->problem)
		grid_cell(grid, "<%s>", side->problem);
	else
		grid_cell(grid, "%s%s", number(text, side->estimate.mean, decimals, ""),
			  side->flags & SERIES_ESTIMATED ? "~" : "");
}

static void change_cells(struct grid *grid, const struct finding *finding)
{
	const struct change *change = &finding->change;
	char text[NUMBER_SIZE], high[NUMBER_SIZE];

	if (finding->verdict == VERDICT_NOT_COMPARED) {
		for (int i = 0; i < 3; i++)
			grid_cell(grid, "%s", "");
		return;
	}
	grid_cell(grid, "%s", number(text, change->difference, decimals_of(finding), "+"));
	grid_cell(grid, "%s", isfinite(change->percent) ? percent(text, change->percent) : "from 0");
	if (!isnan(change->threshold))
		grid_cell(grid, "threshold %.4g%%", change->threshold);
	else if (!isnan(change->low))
		grid_cell(grid, "[%s, %s]", percent(text, change->low), percent(high, change->high));
	else
		grid_cell(grid, "%s", change->margin || change->difference ? "unbounded" : "");
}

static void print_findings(struct grid *grid, const struct comparison *comparison, uint32_t flags)
{
	static const char *const headings[] = {
		"Benchmark", "Event", "Before", "After", "Difference", "Change", "95% interval",
		"Verdict",
	};
	size_t first = comparison->is_suite ? 0 : 1;

	grid->columns = &"llrrrrrl"[first];
	for (size_t i = first; i < ARRAY_SIZE(headings); i++)
		grid_cell(grid, "%s", headings[i]);

	for (size_t i = 0; i < comparison->nr_benchmarks; i++) {
		const struct benchmark *benchmark = &comparison->benchmarks[i];

		for (size_t j = 0; j < benchmark->nr_findings; j++) {
			const struct finding *finding = &benchmark->findings[j];

			if (finding->verdict == VERDICT_NOT_SIGNIFICANT && flags & PRINT_SIGNIFICANT)
				continue;
			if (comparison->is_suite)
				grid_cell(grid, "%s", benchmark->name);
			if (*finding->unit)
				grid_cell(grid, "%s (%s)", finding->event, finding->unit);
			else
				grid_cell(grid, "%s", finding->event);
			value_cell(grid, &finding->before, decimals_of(finding));
			value_cell(grid, &finding->after, decimals_of(finding));
			change_cells(grid, finding);
			grid_cell(grid, "%s%s", verdict_name(finding->verdict),
				  finding->over_limit ? ", over the limit" : "");
		}
	}
	grid_print(grid);
}

static void spread_row(struct grid *grid, const struct summary *summary, const char *kind,
		       const struct spread *spread)
{
	char text[NUMBER_SIZE], high[NUMBER_SIZE];

	grid_cell(grid, "%s", summary->example->event);
	grid_cell(grid, "%s%s", summary->folder, *summary->folder ? "/" : "overall");
	grid_cell(grid, "%s", kind);
	if (spread->nr_finite) {
		grid_cell(grid, "%s", percent(text, spread->mean));
		grid_cell(grid, "[%s, %s]", percent(text, spread->lowest),
			  percent(high, spread->highest));
	} else {
		grid_cell(grid, "-");
		grid_cell(grid, "-");
	}
	grid_cell(grid, "%zu of %zu", spread->count, summary->nr_compared);
}

static void print_summaries(struct grid *grid, const struct comparison *comparison)
{
	static const char *const headings[] = {
		"Event", "Folder", "Significant", "Mean", "Range", "Count",
	};

	grid->columns = "lllrrr";
	for (size_t i = 0; i < ARRAY_SIZE(headings); i++)
		grid_cell(grid, "%s", headings[i]);
	for (size_t i = 0; i < comparison->nr_summaries; i++) {
		const struct summary *summary = &comparison->summaries[i];

		spread_row(grid, summary, "regressions", &summary->regressions);
		spread_row(grid, summary, "improvements", &summary->improvements);
		spread_row(grid, summary, "all", &summary->all);
	}
	grid_print(grid);
}

static void survey_side(struct survey *survey, struct run_range *range, const struct side *side)
{
	uint64_t runs = side->estimate.runs;

	survey->too_small |= side->problem && !strcmp(side->problem, TOO_SMALL);
	if (!runs)
		return;
	survey->flags |= side->flags;
	survey->single_runs |= runs == 1;
	if (side->flags & SERIES_REPEATS_ASSUMED)
		return;
	if (!range->fewest || runs < range->fewest)
		range->fewest = runs;
	if (runs > range->most)
		range->most = runs;
}

static struct survey survey_of(const struct comparison *comparison)
{
	struct survey survey = {};

	for (size_t i = 0; i < comparison->nr_benchmarks; i++) {
		const struct benchmark *benchmark = &comparison->benchmarks[i];

		for (size_t j = 0; j < benchmark->nr_findings; j++) {
			survey_side(&survey, &survey.before, &benchmark->findings[j].before);
			survey_side(&survey, &survey.after, &benchmark->findings[j].after);
		}
	}
	return survey;
}

static void print_heading(const struct grid *grid, const char *side, const char *label,
			  const struct run_range *runs)
{
	if (!runs->most)
		grid_line(grid, "%s %s", side, label);
	else if (runs->fewest < runs->most)
		grid_line(grid, "%s %s (%" PRIu64 " to %" PRIu64 " runs)", side, label, runs->fewest,
			  runs->most);
	else
		grid_line(grid, "%s %s (%" PRIu64 " run%s)", side, label, runs->most,
			  runs->most == 1 ? "" : "s");
}

/* Notes stand apart from the table above them. */
static const struct grid *note(const struct grid *grid, bool *started)
{
	if (!*started)
		fputc('\n', grid->out);
	*started = true;
	return grid;
}

static void print_lost_runs(const struct grid *grid, bool *started,
			    const struct benchmark *benchmark)
{
	for (size_t i = 0; i < benchmark->nr_findings; i++) {
		const struct finding *finding = &benchmark->findings[i];

		if (finding->before.nr_lost || finding->after.nr_lost)
			grid_line(note(grid, started),
				  "Runs without a count of %s%s%s are left out: %zu before, %zu after.",
				  finding->event, benchmark->name ? " in " : "", benchmark->name ?: "",
				  finding->before.nr_lost, finding->after.nr_lost);
	}
}

static void print_notes(const struct grid *grid, const struct comparison *comparison,
			const struct survey *survey)
{
	bool started = false;

	if (survey->single_runs)
		grid_line(note(grid, &started),
			  "A single run gives no interval. Save several, with 'stat -r' or --append.");
	if (survey->flags & SERIES_REPEATS_ASSUMED)
		grid_line(note(grid, &started),
			  "'stat -r N' saves N only with --bounds, so %d is assumed. Give it with -r N. %s",
			  ASSUMED_REPEATS, "(With perf 6.1 use --append: its -r saves no mean.)");
	if (survey->flags & SERIES_ESTIMATED)
		grid_line(note(grid, &started),
			  "~ marks a multiplexed estimate. Its margin widens the interval or threshold.");
	if (survey->flags & SERIES_MARGIN_ASSUMED)
		grid_line(note(grid, &started),
			  "With no margin known, all that went uncounted is in doubt. %s",
			  "Save fewer events, or use 'stat --bounds'.");
	if (survey->too_small)
		grid_line(note(grid, &started),
			  "A peak below pmuctl's own size cannot be seen: a child starts as a copy of it.");
	for (size_t i = 0; i < comparison->nr_benchmarks; i++)
		print_lost_runs(grid, &started, &comparison->benchmarks[i]);
	for (size_t i = 0; i < comparison->only_before.count; i++)
		grid_line(note(grid, &started), "Only before: %s", comparison->only_before.names[i]);
	for (size_t i = 0; i < comparison->only_after.count; i++)
		grid_line(note(grid, &started), "Only after: %s", comparison->only_after.names[i]);
}

void print_tables(FILE *out, const struct comparison *comparisons, size_t count, uint32_t flags)
{
	struct grid grid = { .out = out, .markdown = flags & PRINT_MARKDOWN };

	for (size_t i = 0; i < count; i++) {
		const struct comparison *comparison = &comparisons[i];
		struct survey survey = survey_of(comparison);

		if (i)
			fputs(grid.markdown ? "\n---\n\n" : "\n", out);
		print_heading(&grid, "Before:", comparison->before, &survey.before);
		print_heading(&grid, "After: ", comparison->after, &survey.after);
		fputc('\n', out);
		print_findings(&grid, comparison, flags);
		print_notes(&grid, comparison, &survey);
		if (comparison->is_suite) {
			fputc('\n', out);
			print_summaries(&grid, comparison);
		}
	}
}
