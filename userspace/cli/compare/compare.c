// SPDX-License-Identifier: GPL-2.0-or-later
/* pmuctl compare: from the inputs to the comparisons, the output and the exit status. */
#include <errno.h>
#include <math.h>

#include "print.h"
#include "request.h"
#include "suite.h"

static int read_files(const struct request *request, struct result *results)
{
	for (size_t i = 0; i < request->nr_inputs; i++) {
		if (saved_read(&results[i], request->inputs[i], &request->hints))
			return -1;
		if (!results[i].nr_series) {
			cli_error("%s: no line is a row of 'stat', such as %s; %s", request->inputs[i],
				  "'1234,,instructions,5678,100.00,,'",
				  "save results with 'stat -x, -o FILE', or name the separator with -x");
			return -1;
		}
	}
	return 0;
}

static int compare_results(struct request *request, struct comparison *comparisons)
{
	struct result *results = xcalloc(request->nr_inputs, sizeof(*results));
	int error;

	if (request->kind == INPUT_COMMAND)
		error = measure_commands(&request->method, request->inputs, request->nr_inputs,
					 results, &request->rules.named);
	else
		error = read_files(request, results);
	for (size_t i = 1; i < request->nr_inputs && !error; i++)
		comparison_add(&comparisons[i - 1], NULL, &results[0], &results[i], &request->rules);
	for (size_t i = 0; i < request->nr_inputs; i++)
		result_free(&results[i]);
	free(results);
	return error;
}

static int compare_suites(const struct request *request, struct comparison *comparisons)
{
	struct suite before = {};
	int error = suite_read(&before, request->inputs[0], &request->hints);

	for (size_t i = 1; i < request->nr_inputs && !error; i++) {
		struct suite after = {};

		error = suite_read(&after, request->inputs[i], &request->hints) ?:
			suite_compare(&comparisons[i - 1], &before, &after, &request->rules);
		suite_free(&after);
	}
	suite_free(&before);
	return error;
}

static int compare(struct request *request, struct comparison *comparisons)
{
	const struct names *typed = &request->method.events;
	int error;

	for (size_t i = 0; i < typed->count && request->kind != INPUT_COMMAND; i++) {
		char *key = event_key(typed->names[i]);

		names_add(&request->rules.named, key);
		free(key);
	}
	if (request->kind == INPUT_FOLDER)
		error = compare_suites(request, comparisons);
	else
		error = compare_results(request, comparisons);
	cli_progress_end();
	return error;
}

static int write_output(const struct request *request, const struct comparison *comparisons)
{
	FILE *out = request->output ? fopen(request->output, "we") : stdout;
	int error = 0;

	/* The runs may have taken an hour, so what they showed goes somewhere. */
	if (!out) {
		cli_error("cannot write %s: %s", request->output, strerror(errno));
		out = stdout;
		error = -1;
	}
	if (request->json)
		print_json(out, comparisons, request->nr_inputs - 1);
	else
		print_tables(out, comparisons, request->nr_inputs - 1, request->print_flags);
	if (out == stdout)
		return cli_flush() ?: error;
	if (ferror(out) | fclose(out)) {
		cli_error("cannot write %s: %s", request->output, strerror(errno));
		error = -1;
	}
	return error;
}

/* A check that could not be made must not pass for one that found nothing. */
static int status_of(const struct comparison *comparison, double limit)
{
	bool compared = false;
	int status = 0;

	for (size_t i = 0; i < comparison->nr_benchmarks; i++) {
		const struct benchmark *benchmark = &comparison->benchmarks[i];
		const char *name = benchmark->name ?: comparison->after;

		for (size_t j = 0; j < benchmark->nr_findings; j++) {
			const struct finding *finding = &benchmark->findings[j];

			compared |= finding->verdict != VERDICT_NOT_COMPARED;
			if (finding->over_limit) {
				cli_note("%s: %s rose by more than %g%%", name, finding->event, limit);
				status = status ?: EXIT_ANSWER_NO;
			} else if (finding->verdict == VERDICT_NOT_COMPARED && finding->named &&
				   !isnan(limit)) {
				cli_error("%s: %s cannot be held to --fail-above: %s", name,
					  finding->event,
					  finding->before.problem ?: finding->after.problem);
				status = EXIT_CANNOT_RUN;
			}
		}
	}
	if (compared)
		return status;
	cli_error("no event has a count in both %s and %s", comparison->before, comparison->after);
	return EXIT_CANNOT_RUN;
}

int cmd_compare(int argc, char **argv)
{
	struct request request;
	struct comparison *comparisons;
	int error, status;

	compare_parse(&request, argc, argv);
	comparisons = xcalloc(request.nr_inputs - 1, sizeof(*comparisons));
	for (size_t i = 1; i < request.nr_inputs; i++) {
		comparisons[i - 1].before = request.inputs[0];
		comparisons[i - 1].after = request.inputs[i];
	}
	error = compare(&request, comparisons) ?: write_output(&request, comparisons);

	status = error ? EXIT_CANNOT_RUN : 0;
	for (size_t i = 0; i < request.nr_inputs - 1; i++) {
		int own = error ? 0 : status_of(&comparisons[i], request.rules.limit);

		if (own > status)
			status = own;
		comparison_free(&comparisons[i]);
	}
	free(comparisons);
	names_free(&request.method.events);
	names_free(&request.rules.named);
	return status;
}
