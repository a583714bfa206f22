// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "profile/text.h"
#include "request.h"

#define DEFAULT_LEVELS	6
#define LEVELS_MAX	8192

enum {
	OPTION_CALLERS = OPTION_OWN,
	OPTION_DEBUG_DIR,
	OPTION_DEPTH,
	OPTION_FLAMEGRAPH,
	OPTION_FOLDED,
	OPTION_KALLSYMS,
	OPTION_MODULES,
	OPTION_PERCENT_LIMIT,
	OPTION_STDIO,
	OPTION_SYMFS,
	OPTION_TITLE,
	OPTION_WEIGHT,
};

static const struct cli_option options[] = {
	{ 'i', "input", "FILE", "the profile (default: perf.data)" },
	{ OPTION_CALLERS, "callers", "FUNCTION", "show who calls a function" },
	{ OPTION_FOLDED, "folded", NULL, "print folded stacks, for other viewers" },
	{ OPTION_FLAMEGRAPH, "flamegraph", "FILE.svg", "write a flame graph" },
	{ 'e', "event", "NAME", "only this event" },
	{ 'c', "comms", "LIST", "only samples in threads with these names" },
	{ 'd', "dsos", "LIST", "only samples in these files, by name or path" },
	{ 'C', "cpu", "LIST", "only samples on these CPUs, such as 0,2-3" },
	{ 's', "sort", "self|total", "the order of the table (default: self)" },
	{ OPTION_PERCENT_LIMIT, "percent-limit", "N", "leave out rows below N percent" },
	{ OPTION_DEPTH, "depth", "N", "levels of callers to show (default: 6)" },
	{ OPTION_WEIGHT, "weight", "period|samples", "what a sample weighs (default: period)" },
	{ OPTION_TITLE, "title", "TEXT", "the title of the flame graph" },
	{ 'k', "vmlinux", "FILE", "the recorded kernel, with symbols" },
	{ OPTION_KALLSYMS, "kallsyms", "FILE", "a copy of its /proc/kallsyms" },
	{ OPTION_MODULES, "modules", "DIR", "a folder that holds its modules" },
	{ OPTION_SYMFS, "symfs", "DIR", "look for programs and libraries here first" },
	{ OPTION_DEBUG_DIR, "debug-dir", "DIR", "look for separate debug files here first" },
	{ OPTION_STDIO, "stdio", NULL, NULL },
	{ 0 },
};

static const struct cli_syntax syntax = {
	.usage = "[OPTION...]",
	.about = "Show where the samples in a profile fell: a table of functions by their own\n"
		 "and their total cost, unless another report is chosen. For example:\n"
		 "\n"
		 "    pmuctl record -g ./program\n"
		 "    pmuctl report --percent-limit 1\n"
		 "    pmuctl report --callers malloc\n"
		 "    pmuctl report --flamegraph program.svg",
	.options = options,
	.perf_only = "-g --call-graph --children --no-children --tui --gtk --header --header-only "
		     "-S --symbols -F --fields --max-stack --hierarchy --time --pid --tid --inline",
};

static void add_names(struct name_list *list, const char *option, const char *text)
{
	char *copy = xstrdup(text), *rest = copy;
	const char *name;

	while ((name = strsep(&rest, ","))) {
		if (!*name)
			cli_usage_error("%s takes names with commas between them, not '%s'", option,
					text);
		list->names = array_reserve(list->names, &list->capacity, list->count + 2,
					    sizeof(char *));
		list->names[list->count++] = text_printable(name);
	}
	free(copy);
	/* A name may have a comma in it. */
	if (strchr(text, ','))
		list->names[list->count++] = text_printable(text);
}

bool name_list_has(const struct name_list *list, const char *name)
{
	for (size_t i = 0; i < list->count; i++)
		if (!strcmp(list->names[i], name))
			return true;
	return false;
}

/* Return whether @text is the second choice. */
static bool choose(const char *option, const char *text, const char *first, const char *second)
{
	if (!strcmp(text, second))
		return true;
	if (strcmp(text, first) != 0)
		cli_usage_error("%s takes %s or %s, not '%s'", option, first, second, text);
	return false;
}

static uint32_t parse_limit(const char *text)
{
	char *end;
	double percent = strtod(text, &end);

	if (end == text || *end || !(percent >= 0 && percent <= 100))
		cli_usage_error("--percent-limit takes a number from 0 to 100, such as 0.5, not '%s'",
				text);
	return (uint32_t)(percent * 1e5 + 5) / 10;
}

/* A mistyped path must not pass for a file that has no names. */
static const char *readable(const char *option, const char *path, bool folder)
{
	struct stat status;

	if (stat(path, &status) || access(path, R_OK))
		cli_die(EXIT_CANNOT_RUN, "cannot read %s %s: %s", option, path, strerror(errno));
	if (S_ISDIR(status.st_mode) != folder)
		cli_die(EXIT_CANNOT_RUN, "%s takes a %s, which %s is not", option,
			folder ? "folder" : "file", path);
	return path;
}

static void set_kind(struct report_request *request, enum report_kind kind)
{
	if (request->kind != REPORT_TABLE)
		cli_usage_error("choose one of --callers, --folded and --flamegraph");
	request->kind = kind;
}

static void take_option(struct report_request *request, int key, const char *value)
{
	struct symbol_sources *sources = &request->sources;

	switch (key) {
	case 'i':
		request->input = value;
		break;
	case OPTION_CALLERS:
		set_kind(request, REPORT_CALLERS);
		request->function = text_printable(value);
		break;
	case OPTION_FOLDED:
		set_kind(request, REPORT_FOLDED);
		break;
	case OPTION_FLAMEGRAPH:
		set_kind(request, REPORT_FLAMEGRAPH);
		request->flamegraph = value;
		break;
	case 'e':
		request->event = value;
		break;
	case 'c':
		add_names(&request->comms, "--comms", value);
		break;
	case 'd':
		add_names(&request->dsos, "--dsos", value);
		break;
	case 'C':
		request->by_cpu = true;
		if (!cpu_list_parse(&request->cpus, value))
			cli_usage_error("--cpu takes a list such as 0,2-3, not '%s'", value);
		break;
	case 's':
		request->by_total = choose("--sort", value, "self", "total");
		break;
	case OPTION_PERCENT_LIMIT:
		request->least_ppm = parse_limit(value);
		break;
	case OPTION_DEPTH:
		request->levels = cli_number("--depth", value, 1, LEVELS_MAX);
		break;
	case OPTION_WEIGHT:
		request->by_samples = choose("--weight", value, "period", "samples");
		break;
	case OPTION_TITLE:
		request->title = value;
		break;
	case 'k':
		sources->vmlinux = readable("--vmlinux", value, false);
		break;
	case OPTION_KALLSYMS:
		sources->kallsyms = readable("--kallsyms", value, false);
		break;
	case OPTION_MODULES:
		sources->modules = readable("--modules", value, true);
		break;
	case OPTION_SYMFS:
		sources->binaries.symfs = readable("--symfs", value, true);
		break;
	case OPTION_DEBUG_DIR:
		sources->debug_dir = readable("--debug-dir", value, true);
		break;
	default:	/* --stdio, which perf's users type from habit, is the only way here */
		break;
	}
}

void report_request_parse(struct report_request *request, int argc, char **argv)
{
	bool sorted = false, limited = false, has_depth = false;
	int key;

	*request = (struct report_request){ .input = "perf.data", .levels = DEFAULT_LEVELS };
	while ((key = cli_next_option(&syntax, argc, argv))) {
		take_option(request, key, optarg);
		sorted |= key == 's';
		limited |= key == OPTION_PERCENT_LIMIT;
		has_depth |= key == OPTION_DEPTH;
	}
	if (optind < argc)
		cli_usage_error("'%s' is not an option; name a profile with -i", argv[optind]);
	if (sorted && request->kind != REPORT_TABLE)
		cli_usage_error("--sort is for the table");
	if (limited && request->kind >= REPORT_FOLDED)
		cli_usage_error("--percent-limit is for the table and for --callers");
	if (has_depth && request->kind != REPORT_CALLERS)
		cli_usage_error("--depth is for --callers");
	if (request->title && request->kind != REPORT_FLAMEGRAPH)
		cli_usage_error("--title is for --flamegraph");
}

static void clear_names(struct name_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->names[i]);
	free(list->names);
}

void report_request_clear(struct report_request *request)
{
	clear_names(&request->comms);
	clear_names(&request->dsos);
	free(request->function);
}
