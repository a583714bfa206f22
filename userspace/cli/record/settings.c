// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>

#include "events.h"
#include "settings.h"

#define PAGE_BYTES		4096
#define RING_SIZE_MAX		(1 << 30)
#define FRAMES_MAX		8000
#define STACK_BYTES_MAX		65528
/* Enough for the frames of malloc() or a signal, at the cost of one short copy. */
#define FP_STACK_BYTES		1024
#define DWARF_STACK_BYTES	8192

enum {
	OPTION_CALL_GRAPH = OPTION_OWN,
	OPTION_ALL_USER,
	OPTION_ALL_KERNEL,
};

static const struct cli_option options[] = {
	{ 'e', "event", "EVENTS", "sample these events (default: cycles)" },
	{ 'c', "count", "PERIOD", "take a sample every PERIOD events" },
	{ 'F', "freq", "HZ", "take HZ samples a second, or 'max' (default: 4000)" },
	{ 'g', NULL, NULL, "record call chains, by frame pointer" },
	{ OPTION_CALL_GRAPH, "call-graph", "MODE", "the same with fp[,DEPTH] or dwarf[,BYTES]" },
	{ 'o', "output", "FILE", "write FILE (default: perf.data)" },
	{ 'm', "mmap-pages", "SIZE", "each CPU's ring: pages, or bytes with B, K, M or G" },
	{ OPTION_ALL_USER, "all-user", NULL, "sample user mode only" },
	{ OPTION_ALL_KERNEL, "all-kernel", NULL, "sample kernel mode only" },
	{ 'q', "quiet", NULL, "print only warnings and errors" },
	{ 'N', "no-buildid-cache", NULL, "accepted for perf's sake: there is no cache" },
	TARGET_OPTIONS,
	RUN_OPTIONS,
	WATCHDOG_OPTION,
	{}
};

static const struct cli_syntax syntax = {
	.usage = "[OPTION...] [--] [COMMAND [ARGUMENT...]]",
	.about = "Sample a command, running tasks or CPUs, and write a perf.data file.\n"
		 "\n"
		 "Example: pmuctl record -g ./program",
	.options = options,
	.perf_only = "-b --branch-any -j --branch-filter -B --no-buildid -d --data -G --cgroup "
		     "-I --intr-regs -k --clockid -n --no-samples -P --period -r --realtime "
		     "-R --raw-samples -s --stat -S --snapshot -T --timestamp -u --uid "
		     "-v --verbose -W --weight -z --compression-level --affinity --aio "
		     "--all-cgroups --aux-sample --buildid-all --buildid-mmap --code-page-size "
		     "--data-page-size --debuginfod --dry-run --exclude-perf --filter --group "
		     "--kcore --kernel-callchains --max-size --mmap-flush --namespaces "
		     "--no-bpf-event --no-buffering --num-thread-synthesize --off-cpu --overwrite "
		     "--per-thread --pfm-events --phys-data --proc-map-timeout --running-time "
		     "--sample-cpu --sample-identifier --strict-freq --switch-events "
		     "--switch-max-files --switch-output --switch-output-event --synth "
		     "--tail-synthesize --threads --timestamp-boundary --timestamp-filename "
		     "--transaction --user-callchains --user-regs --vmlinux",
	.takes_command = true,
};

static void parse_call_graph(struct record_settings *settings, const char *text)
{
	size_t length = strcspn(text, ",");
	const char *number = text[length] ? text + length + 1 : NULL;

	settings->max_frames = PMUCTL_DEFAULT_FRAMES;
	if (length == 2 && !strncmp(text, "fp", length)) {
		settings->call_graph = CALL_GRAPH_FP;
		settings->stack_bytes = FP_STACK_BYTES;
		if (number)
			settings->max_frames = cli_number("--call-graph fp", number, 1, FRAMES_MAX);
	} else if (length == 5 && !strncmp(text, "dwarf", length)) {
		settings->call_graph = CALL_GRAPH_DWARF;
		settings->stack_bytes = DWARF_STACK_BYTES;
		if (number)
			settings->stack_bytes =
				(cli_number("--call-graph dwarf", number, 1, STACK_BYTES_MAX) + 7) & ~7;
	} else {
		cli_usage_error("--call-graph takes fp[,DEPTH] or dwarf[,BYTES], not '%s'", text);
	}
}

/* As in perf, a size is rounded up to a power of two. */
static uint32_t parse_ring_size(const char *text)
{
	static const char units[] = "BKMG";
	uint64_t bytes, unit = PAGE_BYTES;
	size_t length = strlen(text);
	uint32_t size = PAGE_BYTES;
	const char *suffix;
	char *digits;

	suffix = length ? strchr(units, toupper((unsigned char)text[length - 1])) : NULL;
	if (suffix)
		unit = 1ULL << (10 * (suffix - units));
	digits = xstrndup(text, suffix ? length - 1 : length);
	bytes = unit * cli_number("-m", digits, 1, (int64_t)(RING_SIZE_MAX / unit));
	free(digits);
	while (size < bytes)
		size *= 2;
	return size;
}

static void take_option(struct record_settings *settings, int key, const char *value)
{
	switch (key) {
	case 'e':
		events_add(settings->events, value, 0);
		break;
	case 'c':
		settings->period = cli_number("-c", value, 1, INT64_MAX);
		break;
	case 'F':
		settings->frequency = strcmp(value, "max") ? (uint64_t)cli_number("-F", value, 1, INT32_MAX) :
							     FREQUENCY_MAXIMUM;
		break;
	case 'g':
		if (!settings->call_graph)
			parse_call_graph(settings, "fp");
		break;
	case OPTION_CALL_GRAPH:
		parse_call_graph(settings, value);
		break;
	case 'o':
		settings->output = value;
		break;
	case 'm':
		settings->ring_size = parse_ring_size(value);
		break;
	case OPTION_ALL_USER:
		settings->exclude |= PMUCTL_EVENT_EXCLUDE_KERNEL;
		break;
	case OPTION_ALL_KERNEL:
		settings->exclude |= PMUCTL_EVENT_EXCLUDE_USER;
		break;
	case 'q':
		settings->quiet = true;
		break;
	default:
		break;
	}
}

void record_settings_parse(struct record_settings *settings, struct run *run, int argc,
			   char **argv)
{
	int key;

	*settings = (struct record_settings){ .events = events_new(), .output = "perf.data" };
	while ((key = cli_next_option(&syntax, argc, argv)))
		if (!target_option(&settings->target, key, optarg) && !run_option(run, key, optarg))
			take_option(settings, key, optarg);
	if (settings->period && settings->frequency)
		cli_usage_error("-c and -F both set the rate: give one of them");
	if (settings->exclude == (PMUCTL_EVENT_EXCLUDE_USER | PMUCTL_EVENT_EXCLUDE_KERNEL))
		cli_usage_error("--all-user and --all-kernel together leave nothing to sample");
	if (!*settings->output || !strcmp(settings->output, "-"))
		cli_usage_error("-o needs the name of a file: a profile cannot go to a pipe");
	if (!pmuctl_events_count(settings->events))
		events_add(settings->events, "cycles", 0);
	settings->command = argv + optind;
	target_settle(&settings->target, settings->command[0]);
}
