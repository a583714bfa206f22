// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * pmuctl list. Harnesses take the first word of each line for an event, and the
 * word after "OR" too. So standard output has one event a line and nothing else.
 */
#include <pmuctl.h>

#include "options.h"

#define NAME_COLUMN	50

enum {
	OPTION_NO_DESC = OPTION_OWN,
	OPTION_DETAILS,
	OPTION_RAW_DUMP,
};

static const struct cli_option options[] = {
	{ 'd', "desc", NULL, "describe each event (the default)" },
	{ OPTION_NO_DESC, "no-desc", NULL, "leave the descriptions out" },
	{ OPTION_DETAILS, "details", NULL, "show the raw code of each event that has one" },
	{ OPTION_RAW_DUMP, "raw-dump", NULL, "print the names alone, on one line" },
	{ 'v', "long-desc", NULL, NULL },
	{ 0 }
};

static const struct cli_syntax syntax = {
	.usage = "[OPTION...] [hw|sw|cache|pmu|PATTERN]...",
	.about = "List the events that this CPU offers. A pattern is a shell pattern or a part\n"
		 "of a name, in any case.\n\n"
		 "Example: pmuctl list 'mem_load_retired.*'",
	.options = options,
	.perf_only = "-j --json -o --output --deprecated --cputype --unit --debug",
};

static const struct {
	const char *word, *other_word;
	const char *label;
} kinds[] = {
	[PMUCTL_NAME_GENERIC] = { "hw", "hardware", "Hardware event" },
	[PMUCTL_NAME_SOFTWARE] = { "sw", "software", "Software event" },
	[PMUCTL_NAME_CACHE] = { "cache", "hwcache", "Hardware cache event" },
	[PMUCTL_NAME_MODEL] = { "pmu", "cpu", "Model-specific event" },
};

static const char *const perf_only_kinds[] = {
	"tracepoint", "sdt", "metric", "metrics", "metricgroup", "metricgroups",
};

struct listing {
	bool descriptions, details, names_only;
	bool has_module;
	struct pmuctl_info info;
	int kind;			/* or -1 for all */
	unsigned int shown;
	bool hid_hardware;
};

static bool can_count(const struct listing *listing, const struct pmuctl_event *event)
{
	if (!listing->has_module || event->type == PMUCTL_TYPE_SOFTWARE)
		return true;
	if (!(listing->info.features & PMUCTL_FEATURE_HARDWARE))
		return false;
	if (event->type == PMUCTL_TYPE_GENERIC)
		return listing->info.generic_events >> event->config & 1;
	return !(event->config & ~listing->info.raw_mask);
}

/* On one line, and without the word that would announce another name. */
static void print_description(const char *text)
{
	while (*(text += strspn(text, " \t\n"))) {
		int length = strcspn(text, " \t\n");

		printf(" %.*s", length, length == 2 && !strncmp(text, "OR", 2) ? "or" : text);
		text += length;
	}
}

static int print_event(const struct pmuctl_name *name, void *context)
{
	struct listing *listing = context;
	int width;

	if (listing->kind >= 0 && name->kind != (uint32_t)listing->kind)
		return 0;
	if (!can_count(listing, name->event)) {
		listing->hid_hardware = true;
		return 0;
	}
	listing->shown++;
	if (listing->names_only) {
		printf("%s %s%s", name->name, name->alias ?: "", name->alias ? " " : "");
		return 0;
	}
	width = printf("  %s%s%s", name->name, name->alias ? " OR " : "", name->alias ?: "");
	printf("%*s [%s]", width < NAME_COLUMN ? NAME_COLUMN - width : 0, "",
	       kinds[name->kind].label);
	if (listing->details && name->event->type == PMUCTL_TYPE_RAW)
		printf(" r%04llx", name->event->config);
	if (listing->descriptions)
		print_description(name->description);
	putchar('\n');
	return 0;
}

/* Return: whether anything was listed. */
static bool list_matches(struct listing *listing, const char *word)
{
	char *pattern = NULL;

	listing->kind = -1;
	listing->shown = 0;
	for (size_t i = 0; word && i < ARRAY_SIZE(kinds); i++)
		if (!strcmp(word, kinds[i].word) || !strcmp(word, kinds[i].other_word))
			listing->kind = i;
	if (word && listing->kind < 0)
		pattern = strpbrk(word, "*?[") ? xstrdup(word) : xasprintf("*%s*", word);
	pmuctl_names_walk(pattern, print_event, listing);
	free(pattern);
	return listing->shown;
}

static void explain_gaps(const struct listing *listing, const struct pmuctl_error *error)
{
	char why[512];

	if (!listing->has_module)
		cli_note("not checked against this machine's PMU: %s", error->message);
	if (listing->hid_hardware && !(listing->info.features & PMUCTL_FEATURE_HARDWARE))
		cli_note("%s", pmuctl_explain(listing->info.reason, why, sizeof(why)));
	else if (pmuctl_names_missing())
		cli_note("%s", pmuctl_names_missing());
}

int cmd_list(int argc, char **argv)
{
	struct listing listing = {
		.descriptions = true,
		.info = { .size = sizeof(listing.info), .cpu = -1 },
	};
	struct pmuctl_error error;
	int status = EXIT_SUCCESS;

	for (int key; (key = cli_next_option(&syntax, argc, argv));) {
		if (key == OPTION_DETAILS)
			listing.details = true;
		else if (key == OPTION_RAW_DUMP)
			listing.names_only = true;
		else
			listing.descriptions = key != OPTION_NO_DESC;
	}
	for (int i = optind; i < argc; i++)
		for (size_t k = 0; k < ARRAY_SIZE(perf_only_kinds); k++)
			if (!strcmp(argv[i], perf_only_kinds[k]))
				cli_die(EXIT_USAGE, "pmuctl does not offer perf's '%s' list; use perf for that",
					argv[i]);

	listing.has_module = !pmuctl_get_info(&listing.info, &error);
	if (optind == argc)
		list_matches(&listing, NULL);
	for (int i = optind; i < argc; i++) {
		if (list_matches(&listing, argv[i]))
			continue;
		cli_error("no event here matches '%s'; 'pmuctl list' shows them all", argv[i]);
		status = EXIT_ANSWER_NO;
	}
	if (listing.names_only)
		putchar('\n');
	if (cli_flush())
		return EXIT_CANNOT_RUN;
	explain_gaps(&listing, &error);
	return status;
}
