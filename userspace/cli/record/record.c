// SPDX-License-Identifier: GPL-2.0-or-later
/* pmuctl record: the order in which a recording is set up, run and ended. */
#include <errno.h>
#include <signal.h>
#include <sys/ioctl.h>

#include "recorder.h"
#include "signals.h"
#include "sources.h"

/*
 * Rings are drained this often even if they are nearly empty, so that mapped
 * files are opened while their processes live and a SIGKILL loses little.
 */
#define ROUND_TIME		(100 * NS_PER_MS)
#define ROUND_TIME_PROCFS	(10 * NS_PER_MS)

struct recording {
	struct record_settings settings;
	struct run run;
	struct sources sources;
	struct recorder recorder;
	bool failed;
};

static int create_file(struct recording *recording)
{
	const struct record_settings *settings = &recording->settings;
	size_t count;
	struct writer_event *events = sources_describe(&recording->sources, &count);
	int error = writer_create(&recording->recorder.writer, settings->output, events, count,
				  settings->call_graph);

	free(events);
	if (error == -ESPIPE)
		cli_error("cannot write %s: a profile needs a file, not a pipe or a terminal",
			  settings->output);
	else if (error == -ELOOP)
		cli_error("cannot write %s: it is a symbolic link; name the file itself",
			  settings->output);
	else if (error)
		cli_error("cannot create %s: %s; name another place with -o", settings->output,
			  strerror(-error));
	return error;
}

static int map_rings(struct recording *recording)
{
	for (uint32_t i = 0; i < recording->sources.count; i++) {
		const struct pmuctl_monitor *monitor = recording->sources.monitors[i];
		int error = merge_add_monitor(&recording->recorder.merge, monitor);

		if (error) {
			cli_error("cannot map the rings: %s; try a smaller -m", strerror(-error));
			return error;
		}
		run_watch(&recording->run, pmuctl_fd(monitor));
	}
	return 0;
}

/* Returns 0, or the status to exit with. An earlier profile is untouched until all is well. */
static int start(struct recording *recording)
{
	struct recorder *recorder = &recording->recorder;
	struct sources *sources = &recording->sources;
	struct run *run = &recording->run;
	int status;

	if (run_prepare(run, recording->settings.command, 0))
		return EXIT_CANNOT_RUN;
	status = sources_open(sources, &recording->settings, run);
	if (status)
		return status;
	if (map_rings(recording) || create_file(recording))
		return EXIT_CANNOT_RUN;
	if (!sources->follows_mappings)
		cli_warning("the module cannot follow mappings on this kernel (it needs kprobes, and no PREEMPT_RT); reading /proc instead, so short-lived code may be unnamed or misnamed");
	recorder_init(recorder, &recording->settings, sources->follows_mappings);
	if (sources->samples_kernel)
		kernel_record_layout(recorder);
	procfs_record_target(recorder, run->child.pid);
	if ((run_starts_at_once(run) && sources_enable(sources, true)) || run_start(run))
		return EXIT_CANNOT_RUN;
	status = writer_publish(&recorder->writer);
	if (status) {
		cli_error("cannot replace %s: %s; writing %s instead", recording->settings.output,
			  strerror(-status), recorder->writer.path);
		recording->failed = true;
	}
	return 0;
}

/* A time such that every older record is in its ring. */
static uint64_t flush(struct recording *recording)
{
	uint64_t limit = UINT64_MAX;

	for (uint32_t i = 0; i < recording->sources.count; i++) {
		struct pmuctl_flush request = { .size = sizeof(request) };

		if (!ioctl(pmuctl_fd(recording->sources.monitors[i]), PMUCTL_IOC_FLUSH, &request) &&
		    request.time < limit)
			limit = request.time;
	}
	return limit;
}

static void record_until_end(struct recording *recording)
{
	uint64_t interval = recording->sources.follows_mappings ? ROUND_TIME : ROUND_TIME_PROCFS;
	struct recorder *recorder = &recording->recorder;
	/* The first round comes early, since it opens the command's own files. */
	uint64_t deadline = cli_now() + ROUND_TIME_PROCFS;
	enum run_event event;

	while (!recorder->writer.error && (event = run_wait(&recording->run, deadline)) != RUN_END) {
		if (event == RUN_READABLE || event == RUN_DEADLINE) {
			recorder_drain(recorder, flush(recording));
			deadline = cli_now() + interval;
		} else if (sources_enable(&recording->sources, event == RUN_ENABLE)) {
			recording->failed = true;
			break;
		}
	}
}

static const char *ending(void)
{
	switch (signals_received()) {
	case SIGINT:
		return "interrupted";
	case SIGTERM:
		return "terminated";
	case SIGHUP:
		return "hung up";
	default:
		return NULL;
	}
}

static void finish(struct recording *recording, int argc, char **argv)
{
	struct recorder *recorder = &recording->recorder;
	char **command_line = xcalloc(argc + 2, sizeof(char *));

	sources_enable(&recording->sources, false);
	flush(recording);
	recorder_drain_all(recorder);
	command_line[0] = program_invocation_name;
	memcpy(command_line + 1, argv, argc * sizeof(char *));
	writer_finish(&recorder->writer, command_line);
	free(command_line);
	sources_check_counts(&recording->sources);
	summary_print(recorder, ending());
	recording->failed |= recorder->writer.error != 0;
}

int cmd_record(int argc, char **argv)
{
	struct recording *recording = xcalloc(1, sizeof(*recording));
	int status = EXIT_CANNOT_RUN, command_status;

	record_settings_parse(&recording->settings, &recording->run, argc, argv);
	if (!run_setup(&recording->run, &recording->settings.target))
		status = start(recording);
	if (!status) {
		record_until_end(recording);
		finish(recording, argc, argv);
		status = recording->failed ? EXIT_CANNOT_RUN : 0;
	}
	recorder_clear(&recording->recorder);
	sources_close(&recording->sources);
	command_status = run_finish(&recording->run);
	pmuctl_events_free(recording->settings.events);
	free(recording);
	return status ? status : command_status;
}
