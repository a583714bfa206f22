// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "events.h"
#include "print.h"
#include "request.h"
#include "row.h"

enum {
	OPTION_FAIL_ABOVE = OPTION_OWN,
	OPTION_THRESHOLD,
	OPTION_FORMAT,
	OPTION_SIGNIFICANT,
	OPTION_ASLR,
	OPTION_SHOW_OUTPUT,
	OPTION_IGNORE_FAILURE,
};

static const struct cli_option options[] = {
	{ 'e', "event", "LIST", "the events to compare, and to which --fail-above applies" },
	{ 'r', "repeat", "N", "run each command N times (10); or, the N of a saved 'stat -r N'" },
	{ OPTION_FAIL_ABOVE, "fail-above", "PERCENT",
	  "exit with 1 if a significant regression is larger" },
	{ OPTION_THRESHOLD, "threshold", "PERCENT",
	  "the least change that counts between single runs (0.2)" },
	{ OPTION_FORMAT, "format", "FORMAT", "text, markdown or json" },
	{ 'j', "json", NULL, "the same as --format json" },
	{ OPTION_SIGNIFICANT, "significant", NULL, "leave out rows with no significant change" },
	{ 'o', "output", "FILE", "write to FILE, not to standard output" },
	{ 'x', "field-separator", "TEXT", "that of saved CSV, if it is not found by itself" },
	{ 'w', "warmup", "N", "first run each command N times unmeasured (1)" },
	{ OPTION_ASLR, "aslr", NULL, "leave address randomisation on" },
	{ OPTION_SHOW_OUTPUT, "show-output", NULL, "let the commands print" },
	{ OPTION_IGNORE_FAILURE, "ignore-failure", NULL, "accept any exit status of a command" },
	WATCHDOG_OPTION,
	{}
};

static const struct cli_syntax syntax = {
	.usage = "[OPTION...] BEFORE AFTER...",
	.about = "Tell whether a change made things slower. BEFORE and each AFTER are commands\n"
		 "(each in quotes), files saved by 'pmuctl stat' or 'perf stat', or folders of\n"
		 "such files, one for each benchmark.\n\n"
		 "Example: pmuctl compare -e instructions --fail-above 1 ./old ./new\n"
		 "Example: pmuctl compare before.csv after.csv",
	.options = options,
};

static void add_events(struct names *events, const char *list)
{
	do {
		/* The slashes in a region's row enclose no terms. */
		size_t length = is_region_row(list, "") ? strcspn(list, ",") : event_length(list);
		char *event = xstrndup(list, length);

		if (!length)
			cli_usage_error("-e has an empty event");
		names_add(events, event);
		free(event);
		list += length;
	} while (*list++);
}

static double parse_percent(const char *option, const char *text)
{
	char *digits = xstrndup(text, strlen(text) - has_suffix(text, "%"));
	double percent = plain_number(digits);

	free(digits);
	if (isnan(percent))
		cli_usage_error("%s takes a percentage from 0 up, such as 1.5, not '%s'", option, text);
	return percent;
}

static void set_format(struct request *request, const char *name)
{
	request->json = !strcmp(name, "json");
	request->print_flags &= ~PRINT_MARKDOWN;
	if (!strcmp(name, "markdown"))
		request->print_flags |= PRINT_MARKDOWN;
	else if (!request->json && strcmp(name, "text"))
		cli_usage_error("--format takes text, markdown or json, not '%s'", name);
}

/* Returns the option's name, if it is one. */
static const char *take_command_option(struct method *method, int key)
{
	switch (key) {
	case 'w':
		method->warmups = cli_number("--warmup", optarg, 0, INT32_MAX);
		return "--warmup";
	case OPTION_ASLR:
		method->child_flags &= ~CHILD_NO_ASLR;
		return "--aslr";
	case OPTION_SHOW_OUTPUT:
		method->child_flags &= ~(CHILD_NULL_STDOUT | CHILD_NULL_STDERR);
		return "--show-output";
	case OPTION_IGNORE_FAILURE:
		method->ignore_failure = true;
		return "--ignore-failure";
	default:
		return run_option(&method->run, key, optarg) ? "--pause-watchdog" : NULL;
	}
}

static void take_option(struct request *request, int key)
{
	switch (key) {
	case 'e':
		add_events(&request->method.events, optarg);
		break;
	case 'r':
		request->method.runs = cli_number("--repeat", optarg, 1, INT32_MAX);
		request->hints.repeats = request->method.runs;
		break;
	case OPTION_FAIL_ABOVE:
		request->rules.limit = parse_percent("--fail-above", optarg);
		break;
	case OPTION_THRESHOLD:
		request->rules.threshold = parse_percent("--threshold", optarg);
		break;
	case OPTION_FORMAT:
	case 'j':
		set_format(request, key == 'j' ? "json" : optarg);
		break;
	case OPTION_SIGNIFICANT:
		request->print_flags |= PRINT_SIGNIFICANT;
		break;
	case 'o':
		request->output = strcmp(optarg, "-") ? optarg : NULL;
		break;
	case 'x':
		if (!*optarg)
			cli_usage_error("--field-separator is empty");
		request->hints.separator = strcmp(optarg, "\\t") ? optarg : "\t";
		break;
	default:
		request->command_option = take_command_option(&request->method, key) ?:
					  request->command_option;
	}
}

/* Files from another system are often executable, so look inside. */
static bool is_program(const char *path)
{
	FILE *file = fopen(path, "re");
	char start[4] = {};
	size_t size;

	if (!file)
		return !access(path, X_OK);
	size = fread(start, 1, sizeof(start), file);
	fclose(file);
	return size >= 2 && (!memcmp(start, "\177ELF", 4) || !memcmp(start, "#!", 2));
}

static enum input_kind kind_of(const char *input)
{
	struct stat about;

	if (!strcmp(input, "-"))
		return INPUT_FILE;
	if (stat(input, &about))
		return INPUT_COMMAND;
	if (S_ISDIR(about.st_mode))
		return INPUT_FOLDER;
	return S_ISREG(about.st_mode) && is_program(input) ? INPUT_COMMAND : INPUT_FILE;
}

static enum input_kind common_kind(const struct request *request)
{
	static const char *const nouns[] = { "a program", "a file of results", "a folder" };
	enum input_kind first = kind_of(request->inputs[0]);

	for (size_t i = 1; i < request->nr_inputs; i++) {
		enum input_kind kind = kind_of(request->inputs[i]);
		const char *a = request->inputs[0], *b = request->inputs[i];

		if (kind != first)
			cli_usage_error("'%s' is %s, but '%s' %s%s", a,
					first || !access(a, F_OK) ? nouns[first] : "no file", b,
					kind || !access(b, F_OK) ? "is " : "does not exist",
					kind || !access(b, F_OK) ? nouns[kind] : "");
	}
	if (first != INPUT_COMMAND && request->command_option)
		cli_usage_error("%s is for commands, and these are saved results",
				request->command_option);
	if (first == INPUT_COMMAND && request->hints.separator)
		cli_usage_error("--field-separator is for saved results, and '%s' is none",
				request->inputs[0]);
	return first;
}

/* The output would replace the results that it was made from. */
static void check_output(const struct request *request)
{
	struct stat output, input;

	if (!request->output || stat(request->output, &output) || !S_ISREG(output.st_mode))
		return;
	for (size_t i = 0; i < request->nr_inputs; i++) {
		if (!stat(request->inputs[i], &input) && input.st_dev == output.st_dev &&
		    input.st_ino == output.st_ino)
			cli_usage_error("-o would overwrite %s, which is being compared",
					request->inputs[i]);
	}
}

void compare_parse(struct request *request, int argc, char **argv)
{
	int key;

	*request = (struct request){
		.rules = { .threshold = DEFAULT_THRESHOLD, .limit = NAN },
		.method = {
			.runs = DEFAULT_RUNS,
			.warmups = DEFAULT_WARMUPS,
			.child_flags = CHILD_NO_ASLR | CHILD_NULL_STDIN | CHILD_NULL_STDOUT |
				       CHILD_NULL_STDERR,
		},
	};
	while ((key = cli_next_option(&syntax, argc, argv)))
		take_option(request, key);
	request->inputs = argv + optind;
	request->nr_inputs = argc - optind;
	if (request->nr_inputs < 2)
		cli_usage_error("name at least two commands, files or folders");
	if (request->json && request->print_flags & PRINT_SIGNIFICANT)
		cli_usage_error("--significant is for tables; JSON has every row");
	check_output(request);
	request->kind = common_kind(request);
	request->rules.show_all = request->kind == INPUT_COMMAND;
}
