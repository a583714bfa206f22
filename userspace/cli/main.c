// SPDX-License-Identifier: GPL-2.0-or-later
/* Pick the subcommand. The name that we were run by, pmuctl or perf, changes nothing. */
#include <unistd.h>

#include "cli.h"
#include "signals.h"
#include "watchdog.h"

struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
};

static const struct command commands[] = {
	{ "stat", cmd_stat, "count events in a command, in running tasks or on CPUs" },
	{ "record", cmd_record, "sample a command, tasks or CPUs into a perf.data file" },
	{ "report", cmd_report, "show where the samples in a profile fell" },
	{ "list", cmd_list, "list the events that this CPU offers" },
	{ "compare", cmd_compare, "tell whether a change made things slower" },
	{ "status", cmd_status, "show the PMU, who holds it and the monitors" },
	{ "watch", cmd_watch, "follow monitors as they open, close and run into trouble" },
	{ "doctor", cmd_doctor, "check that this machine can count, and say what to do if not" },
	{}
};

/* What a script that takes us for perf may ask for. */
static const char *const perf_commands[] = {
	"annotate", "archive", "bench", "buildid-cache", "buildid-list", "c2c", "check", "config",
	"daemon", "data", "diff", "evlist", "ftrace", "inject", "iostat", "kallsyms", "kmem",
	"kvm", "kwork", "lock", "mem", "probe", "sched", "script", "test", "timechart", "top",
	"trace",
};

static void print_usage(void)
{
	puts("Usage: pmuctl COMMAND [ARGUMENT...]\n\n"
	     "Count and sample what the processor does, through /dev/pmuctl.\n");
	for (const struct command *command = commands; command->name; command++)
		printf("  %-9s %s\n", command->name, command->summary);
	puts("\n\"pmuctl COMMAND --help\" gives a command's options and an example.");
}

static const struct command *find_command(const char *name)
{
	for (const struct command *command = commands; command->name; command++)
		if (!strcmp(command->name, name))
			return command;
	for (size_t i = 0; i < ARRAY_SIZE(perf_commands); i++)
		if (!strcmp(perf_commands[i], name))
			cli_die(EXIT_USAGE,
				"perf's '%s' command is not offered; run the real perf for it",
				name);
	cli_die(EXIT_USAGE, "unknown %s '%s'; see 'pmuctl --help'",
		name[0] == '-' ? "option" : "command", name);
}

static int dispatch(int argc, char **argv)
{
	const char *word = argv[0];

	if (!strcmp(word, "--version") || !strcmp(word, "-v") || !strcmp(word, "version")) {
		puts("pmuctl version " PMUCTL_RELEASE);
		return 0;
	}
	if (!strcmp(word, "help") && argc > 1) {
		argv[0] = argv[1];
		argv[1] = "--help";
		return find_command(argv[0])->run(2, argv);
	}
	if (!strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help")) {
		print_usage();
		return 0;
	}
	return find_command(word)->run(argc, argv);
}

/* After its message xmalloc() would exit with 1. */
static void out_of_memory(void)
{
	_exit(EXIT_CANNOT_RUN);
}

int main(int argc, char **argv)
{
	int status;

	xmalloc_set_program_name("pmuctl");
	xatexit(out_of_memory);
	if (argc < 2) {
		print_usage();
		return 1;	/* as perf does */
	}
	status = dispatch(argc - 1, argv + 1);
	cli_progress_end();
	if (cli_flush())
		status = EXIT_CANNOT_RUN;
	watchdog_resume();
	signals_reraise();
	return status;
}
