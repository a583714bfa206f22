// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/wait.h>
#include <wordexp.h>

#include "collect.h"
#include "measure.h"

#define DEFAULT_EVENTS	"instructions,cycles,branches,branch-misses,task-clock,page-faults"

struct command {
	const char *text;
	char **argv;
	struct result *result;
};

struct session {
	struct method *method;
	struct passes plan;
	struct command *commands;
	size_t nr_commands;
	uint64_t done;
	uint64_t total;
};

/* The words of @text, or NULL if it takes a shell to run it. */
static char **split_words(const char *text)
{
	wordexp_t words;
	char **argv;

	/* A variable may be the command's own, and only a shell knows. */
	if (strchr(text, '$') || wordexp(text, &words, WRDE_NOCMD))
		return NULL;
	if (!words.we_wordc)
		cli_usage_error("a command is empty");
	argv = strchr(words.we_wordv[0], '=') ? NULL : dupargv(words.we_wordv);
	wordfree(&words);
	return argv;
}

/* A shell's own work is counted too, so either all commands get one or none does. */
static void parse_commands(struct session *session)
{
	bool shell = false;

	for (size_t i = 0; i < session->nr_commands; i++) {
		session->commands[i].argv = split_words(session->commands[i].text);
		shell |= !session->commands[i].argv;
	}
	if (!shell)
		return;
	cli_note("a command needs a shell, so all run in 'sh -c', which is counted with them");
	for (size_t i = 0; i < session->nr_commands; i++) {
		char *argv[4] = { "/bin/sh", "-c", (char *)session->commands[i].text, NULL };

		freeargv(session->commands[i].argv);
		session->commands[i].argv = dupargv(argv);
	}
}

static void explain_unsupported(const struct passes *plan)
{
	uint32_t last = PMUCTL_REASON_NONE;
	char why[512];

	for (uint32_t i = 0; i < pmuctl_monitor_nr_events(plan->whole); i++) {
		if (plan->blank[i].status != PMUCTL_COUNT_UNSUPPORTED || plan->blank[i].reason == last)
			continue;
		last = plan->blank[i].reason;
		cli_warning("%s: %s", pmuctl_monitor_event_name(plan->whole, i),
			    pmuctl_explain(last, why, sizeof(why)));
	}
}

static int plan_events(struct session *session, struct names *named)
{
	const struct names *typed = &session->method->events;
	struct pmuctl_events *events = events_new();
	const struct passes *plan = &session->plan;
	int error;

	if (!typed->count)
		events_add(events, DEFAULT_EVENTS, PMUCTL_EVENT_OPTIONAL);
	for (size_t i = 0; i < typed->count; i++) {
		char *key = event_key(typed->names[i]);

		if (!strcmp(key, WALL_TIME) || !strcmp(key, PEAK_MEMORY) || is_region_row(key, ""))
			names_add(named, key);
		else
			events_add(events, typed->names[i], PMUCTL_EVENT_OPTIONAL);
		free(key);
	}
	error = passes_plan(&session->plan, events);
	pmuctl_events_free(events);
	if (error || !plan->whole)
		return error;

	for (size_t i = 0; i < session->nr_commands; i++)
		collect_start(session->commands[i].result, plan);
	for (size_t i = 0; typed->count && i < session->commands->result->nr_series; i++)
		names_add(named, session->commands->result->series[i].key);
	explain_unsupported(plan);
	if (plan->count > 1)
		cli_note("the events do not fit on the counters together, so each run is made %u times",
			 plan->count);
	return 0;
}

static struct pmuctl_monitor *attach(const struct session *session, const struct pass *pass)
{
	struct pmuctl_config config = {
		.size = sizeof(config),
		.flags = PMUCTL_CONFIG_INHERIT | PMUCTL_CONFIG_START_ON_EXEC |
			 (session->plan.regions ? PMUCTL_CONFIG_REGIONS : 0),
		.target = PMUCTL_TARGET_PROCESS,
		.target_id = session->method->run.child.pid,
	};
	struct pmuctl_error error;
	struct pmuctl_monitor *monitor = pmuctl_open(pass->events, &config, &error);

	if (!monitor)
		cli_error("%s", error.message);
	return monitor;
}

static int check_ending(const struct method *method, const struct command *command)
{
	int status = method->run.child.wait_status;

	if (method->run.stop_requested) {
		cli_error("interrupted, so nothing is compared");
		return -1;
	}
	if (WIFSIGNALED(status)) {
		cli_error("'%s' was killed: %s", command->text, strsignal(WTERMSIG(status)));
		return -1;
	}
	if (WEXITSTATUS(status) && !method->ignore_failure) {
		cli_error("'%s' exited with status %d; %s", command->text, WEXITSTATUS(status),
			  "see why with --show-output, or allow it with --ignore-failure");
		return -1;
	}
	return 0;
}

/* With no @pass it is a warm-up. */
static int run_once(struct session *session, const struct command *command, const struct pass *pass)
{
	struct pmuctl_monitor *monitor = NULL;
	struct run *run = &session->method->run;
	int error;

	cli_progress(pass ? "Running" : "Warming up", session->done++, session->total);
	if (run_prepare(run, command->argv, session->method->child_flags))
		return -1;
	if (pass && pass->events) {
		monitor = attach(session, pass);
		if (!monitor) {
			run_finish(run);
			return -1;
		}
	}
	error = run_start(run);
	while (!error && run_wait(run, RUN_NO_DEADLINE) != RUN_END)
		;
	if (!error && monitor)
		error = collect_counts(command->result, &session->plan, pass, monitor);
	pmuctl_close(monitor);
	run_finish(run);

	if (error || check_ending(session->method, command))
		return -1;
	if (pass == session->plan.passes)
		collect_usage(command->result, &run->child);
	return 0;
}

/* Each round starts one command further on, so that drift and order favour none. */
static int run_round(struct session *session, uint32_t round, const struct pass *pass)
{
	for (size_t i = 0; i < session->nr_commands; i++) {
		if (run_once(session, &session->commands[(i + round) % session->nr_commands], pass))
			return -1;
	}
	return 0;
}

static int run_all(struct session *session)
{
	const struct method *method = session->method;
	int error = 0;

	session->total = ((uint64_t)method->runs * session->plan.count + method->warmups) *
			 session->nr_commands;
	for (uint32_t round = 0; round < method->warmups && !error; round++)
		error = run_round(session, round, NULL);
	for (uint32_t round = 0; round < method->runs && !error; round++) {
		for (uint32_t i = 0; i < session->plan.count && !error; i++)
			error = run_round(session, round, &session->plan.passes[i]);
	}
	return error;
}

int measure_commands(struct method *method, char *const *commands, size_t count,
		     struct result *results, struct names *named)
{
	struct session session = {
		.method = method,
		.commands = xcalloc(count, sizeof(*session.commands)),
		.nr_commands = count,
	};
	int error;

	for (size_t i = 0; i < count; i++)
		session.commands[i] = (struct command){ .text = commands[i], .result = &results[i] };
	parse_commands(&session);

	error = run_setup(&method->run, NULL) ?: plan_events(&session, named) ?: run_all(&session);

	passes_free(&session.plan);
	for (size_t i = 0; i < count; i++)
		freeargv(session.commands[i].argv);
	free(session.commands);
	return error;
}
