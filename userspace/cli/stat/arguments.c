// SPDX-License-Identifier: GPL-2.0-or-later
/* stat's command line, in perf's spelling. */
#include <unistd.h>

#include "stat.h"

enum {
	OPTION_ALL_KERNEL = OPTION_OWN,
	OPTION_ALL_USER,
	OPTION_ALREADY_SO,
	OPTION_APPEND,
	OPTION_BOUNDS,
	OPTION_INTERVAL_COUNT,
	OPTION_LOG_FD,
	OPTION_NO_BIG_NUM,
	OPTION_PER_THREAD,
	OPTION_POST,
	OPTION_PRE,
	OPTION_TIMEOUT,
};

static const struct cli_option options[] = {
	{ 'e', "event", "LIST", "count these events; see 'pmuctl list'" },
	{ 'd', "detailed", NULL, "add cache events; repeat for more" },
	{ 'n', "null", NULL, "count nothing, only take the time" },
	{ OPTION_ALL_USER, "all-user", NULL, "count hardware events in user mode only" },
	{ OPTION_ALL_KERNEL, "all-kernel", NULL, "count hardware events in kernel mode only" },
	TARGET_OPTIONS,
	{ 'r', "repeat", "N", "run N times and print the mean; 0 repeats for ever" },
	{ OPTION_PRE, "pre", "COMMAND", "run this shell command before each run" },
	{ OPTION_POST, "post", "COMMAND", "and this one after" },
	{ 'S', "sync", NULL, "write out dirty files before each run" },
	{ OPTION_TIMEOUT, "timeout", "MS", "end the run after MS ms" },
	RUN_OPTIONS,
	WATCHDOG_OPTION,
	{ 'A', "no-aggr", NULL, "print each CPU's counts" },
	{ OPTION_PER_THREAD, "per-thread", NULL, "print each thread's counts" },
	{ 'I', "interval-print", "MS", "print the counts of every MS ms" },
	{ OPTION_INTERVAL_COUNT, "interval-count", "N", "end after N intervals" },
	{ 'x', "field-separator", "TEXT", "print CSV" },
	{ 'j', "json-output", NULL, "print a JSON object a line" },
	{ 'j', "json", NULL, NULL },
	{ OPTION_BOUNDS, "bounds", NULL, "add the 95% margin, and the runs of -r, to CSV and JSON" },
	{ 'B', "big-num", NULL, NULL },
	{ OPTION_NO_BIG_NUM, "no-big-num", NULL, "do not write numbers as the locale does" },
	{ 'o', "output", "FILE", "print to FILE instead of stderr" },
	{ OPTION_APPEND, "append", NULL, "keep what FILE holds" },
	{ OPTION_LOG_FD, "log-fd", "N", "print to descriptor N instead of stderr" },
	/* Estimates are always scaled, and events of one name are never merged. */
	{ OPTION_ALREADY_SO, "scale", NULL, NULL },
	{ OPTION_ALREADY_SO, "no-merge", NULL, NULL },
	{}
};

static const struct cli_syntax syntax = {
	.usage = "[OPTION...] [--] [COMMAND [ARGUMENT...]]",
	.about = "Count events while COMMAND runs, in it and all that it starts, or in the\n"
		 "target given. Without a command, count until SIGINT or the target's end.\n\n"
		 "Example: pmuctl stat -e instructions,branches ./program",
	.options = options,
	.perf_only = "-b --bpf-prog --bpf-counters --bpf-attr-map -G --cgroup --for-each-cgroup "
		     "-g --group -M --metrics --metric-only --metric-no-group --metric-no-merge "
		     "--metric-no-threshold -T --transaction -v --verbose --quiet --cputype "
		     "--filter --hybrid-merge --interval-clear --iostat --no-csv-summary "
		     "--summary --per-core --per-die --per-node --per-socket --per-cache "
		     "--per-cluster --percore-show-thread --no-scale --smi-cost --table "
		     "--topdown --td-level --pfm-events --record-tpebs",
	.takes_command = true,
};

/* What only matters until all options are in. */
struct pending {
	uint32_t detail;
	uint32_t exclude;
	bool null;
	bool json;
	bool per_cpu;
	bool per_thread;
};

static bool take_event_option(struct stat_request *request, struct pending *pending, int key)
{
	switch (key) {
	case 'e':
		columns_add(&request->columns, optarg);
		return true;
	case 'd':
		pending->detail++;
		return true;
	case 'n':
		pending->null = true;
		return true;
	case OPTION_ALL_USER:
		pending->exclude |= PMUCTL_EVENT_EXCLUDE_KERNEL;
		return true;
	case OPTION_ALL_KERNEL:
		pending->exclude |= PMUCTL_EVENT_EXCLUDE_USER;
		return true;
	default:
		return false;
	}
}

static bool take_run_option(struct stat_request *request, int key)
{
	switch (key) {
	case 'r':
		request->repeat = cli_number("-r", optarg, 0, INT32_MAX);
		return true;
	case OPTION_PRE:
		request->pre_command = optarg;
		return true;
	case OPTION_POST:
		request->post_command = optarg;
		return true;
	case 'S':
		request->sync = true;
		return true;
	case OPTION_TIMEOUT:
		request->run.timeout_ms = cli_number("--timeout", optarg, 0, INT32_MAX);
		return true;
	case 'I':
		request->interval_ms = cli_number("-I", optarg, 0, INT32_MAX);
		return true;
	case OPTION_INTERVAL_COUNT:
		request->interval_count = cli_number("--interval-count", optarg, 0, INT32_MAX);
		return true;
	default:
		return run_option(&request->run, key, optarg) ||
		       target_option(&request->target, key, optarg);
	}
}

static void take_output_option(struct stat_request *request, struct pending *pending, int key)
{
	switch (key) {
	case 'A':
		pending->per_cpu = true;
		break;
	case OPTION_PER_THREAD:
		pending->per_thread = true;
		break;
	case 'x':
		if (!*optarg || strpbrk(optarg, "\"\n"))
			cli_usage_error("-x needs a separator that holds no quote or newline");
		request->separator = strcmp(optarg, "\\t") ? optarg : "\t";
		break;
	case 'j':
		pending->json = true;
		break;
	case OPTION_BOUNDS:
		request->bounds = true;
		break;
	case 'B':
	case OPTION_NO_BIG_NUM:
		request->group_digits = key == 'B';
		break;
	case 'o':
		request->output_path = strcmp(optarg, "-") ? optarg : NULL;
		break;
	case OPTION_APPEND:
		request->append = true;
		break;
	case OPTION_LOG_FD:
		request->output_fd = cli_descriptor("--log-fd", optarg, true);
		break;
	default:
		break;
	}
}

static void refuse_if(bool wrong, const char *complaint)
{
	if (wrong)
		cli_usage_error("%s", complaint);
}

static void check_together(const struct stat_request *request, const struct pending *pending)
{
	bool on_cpus = request->target.kind == TARGET_CPUS;
	bool repeated = request->repeat != 1;

	refuse_if(pending->json && request->separator, "give -x or -j, not both");
	refuse_if(request->output_path && request->output_fd != STDERR_FILENO,
		  "give -o or --log-fd, not both");
	refuse_if(pending->exclude == (PMUCTL_EVENT_EXCLUDE_USER | PMUCTL_EVENT_EXCLUDE_KERNEL),
		  "give --all-user or --all-kernel, not both");
	refuse_if(pending->null && (request->columns.count || pending->detail),
		  "-n counts nothing, so it cannot go with -e or -d");
	refuse_if(pending->per_cpu && !on_cpus, "-A needs -a or -C");
	refuse_if(pending->per_thread && on_cpus,
		  "--per-thread is not offered for CPUs; give a command, -p or -t");
	refuse_if(repeated && !request->command[0], "-r needs a command to repeat");
	refuse_if(repeated && request->interval_ms, "-r cannot go with -I");
	refuse_if(request->repeat > 1 && pending->per_thread,
		  "-r cannot go with --per-thread: each run has other threads");
	refuse_if(request->interval_count && !request->interval_ms, "--interval-count needs -I");
}

static void settle_columns(struct stat_request *request, const struct pending *pending)
{
	struct columns *columns = &request->columns;

	if (!columns->count && !pending->null) {
		columns_add(columns, request->target.kind == TARGET_CPUS ? "cpu-clock" :
									   "task-clock");
		columns_add_defaults(columns);
	}
	columns_add_details(columns, pending->detail);
	columns_exclude(columns, pending->exclude);

	/* It takes a monitor to notice that a target has ended. This event gets no column. */
	if (!pmuctl_events_count(columns->events) && request->target.nr_ids)
		events_add(columns->events, "task-clock", 0);
}

void stat_parse(struct stat_request *request, int argc, char **argv)
{
	struct pending pending = {};
	int key;

	*request = (struct stat_request){
		.columns.events = events_new(),
		.repeat = 1,
		.group_digits = true,
		.output_fd = STDERR_FILENO,
	};
	while ((key = cli_next_option(&syntax, argc, argv)))
		if (!take_event_option(request, &pending, key) && !take_run_option(request, key))
			take_output_option(request, &pending, key);

	request->command = argv + optind;
	if (optind < argc && strcmp(argv[optind - 1], "--") != 0 &&
	    (!strcmp(argv[optind], "record") || !strcmp(argv[optind], "report")))
		cli_usage_error("'perf stat %s' is not offered; put -- before a program of that name",
				argv[optind]);
	target_settle(&request->target, optind < argc);
	check_together(request, &pending);
	settle_columns(request, &pending);
	request->format = pending.json ? FORMAT_JSON : request->separator ? FORMAT_CSV :
									    FORMAT_HUMAN;
	request->breakdown = pending.per_cpu ? BY_CPU : pending.per_thread ? BY_THREAD : BY_NOTHING;
}
