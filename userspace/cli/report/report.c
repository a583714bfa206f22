// SPDX-License-Identifier: GPL-2.0-or-later
/* pmuctl report: choose the samples, hand them to one kind of report, and say what is missing. */
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "profile/flamegraph.h"
#include "profile/tables.h"
#include "profile/text.h"
#include "request.h"

#define PROGRESS_STEP	1024	/* samples */
#define MILLION		1000000

/* What has been selected of one event. Events are never added together. */
struct selection {
	bool wanted;
	struct event_totals totals;
	struct cost_table costs;
	struct calltree tree;
};

struct report {
	struct report_request request;
	struct perfdata file;
	struct names names;
	struct stacks stacks;
	struct selection *events;
	uint64_t seen;
};

static void warn(const char *message, void *context)
{
	(void)context;
	cli_warning("%s", message);
}

static bool wants_sample(const struct stack *stack, void *context)
{
	struct report *report = context;
	const struct report_request *request = &report->request;

	if (!(++report->seen % PROGRESS_STEP))
		cli_progress("Reading samples", report->seen, report->stacks.samples);
	return report->events[stack->event].wanted &&
	       (!request->by_cpu || cpu_list_has(&request->cpus, stack->cpu)) &&
	       (!request->comms.count ||
		name_list_has(&request->comms, report->names.frames[stack->thread].name));
}

static void add_sample(const struct stack *stack, void *context)
{
	struct report *report = context;
	const struct report_request *request = &report->request;
	const struct frame *leaf = &report->names.frames[stack->frames[0]];
	struct selection *selection = &report->events[stack->event];
	uint64_t weight = request->by_samples ? 1 : stack->period;

	if (request->dsos.count && !name_list_has(&request->dsos, leaf->file) &&
	    !name_list_has(&request->dsos, leaf->path))
		return;
	event_totals_add(&selection->totals, stack->period, stack->end);
	if (request->kind == REPORT_TABLE)
		cost_table_add(&selection->costs, &report->names, stack, weight);
	else if (request->kind == REPORT_CALLERS)
		callers_add(&selection->tree, &report->names, stack, weight, request->function,
			    request->levels);
	else
		calltree_add(&selection->tree, &report->names, stack, weight);
}

static bool check_event(const struct report *report, size_t index)
{
	const struct perfdata_event *event = &report->file.events[index];

	if (report->request.by_cpu && !(event->attr.sample_type & PERF_SAMPLE_CPU)) {
		cli_error("%s does not say which CPU took each sample; give perf record --sample-cpu",
			  report->request.input);
		return false;
	}
	if (event->attr.sample_type & PERF_SAMPLE_STACK_USER)
		cli_warning("%s has stack dumps in place of user call chains; %s", event->name,
			    "read them with perf report, or record with pmuctl");
	else if (report->request.kind != REPORT_TABLE &&
		 !(event->attr.sample_type & PERF_SAMPLE_CALLCHAIN))
		cli_warning("%s has no call chains; record with -g to see callers", event->name);
	return true;
}

static bool choose_events(struct report *report)
{
	const struct report_request *request = &report->request;
	const char *chosen = NULL;

	for (size_t i = 0; i < report->file.event_count; i++) {
		const char *name = report->file.events[i].name;

		if (!report->stacks.totals[i].samples ||
		    (request->event && strcmp(request->event, name) != 0))
			continue;
		if (chosen && request->kind >= REPORT_FOLDED) {
			cli_note("showing %s and not %s; choose an event with -e", chosen, name);
			continue;
		}
		if (!check_event(report, i))
			return false;
		chosen = name;
		report->events[i].wanted = true;
		calltree_init(&report->events[i].tree);
	}
	if (chosen)
		return true;
	if (report->stacks.samples)
		cli_error("%s has no samples of '%s'", request->input, request->event);
	else
		cli_error("%s has no samples; record for longer, or at a higher rate",
			  request->input);
	for (size_t i = 0; i < report->file.event_count; i++)
		if (report->stacks.totals[i].samples)
			cli_note("it has samples of %s", report->file.events[i].name);
	return false;
}

/* Add to @text, which is from malloc(). */
static void __printf(2, 3) append(char **text, const char *format, ...)
{
	va_list arguments;
	char *more;

	va_start(arguments, format);
	more = xvasprintf(format, arguments);
	va_end(arguments);
	*text = reconcat(*text, *text, more, NULL);
	free(more);
}

/* One printable line, to be freed: how much of an event was selected. */
static char *describe_selection(const struct report *report, size_t event)
{
	const struct event_totals *selected = &report->events[event].totals;
	const struct event_totals *all = &report->stacks.totals[event];
	char *text = text_printable(report->file.events[event].name);
	char share[PERCENT_TEXT_SIZE];

	append(&text, ": %" PRIu64, selected->samples);
	if (selected->samples != all->samples)
		append(&text, " of %" PRIu64, all->samples);
	append(&text, " samples, standing for %" PRIu64 " events", selected->period);
	if (selected->samples != all->samples)
		append(&text, " (%s of all)", text_percent(share, selected->period, all->period));
	return text;
}

/* Sentences, to be freed, on what the figures of an event lack. Each starts with a space. */
static char *describe_gaps(const struct report *report, size_t event)
{
	const struct event_totals *selected = &report->events[event].totals;
	char *text = xstrdup("");

	if (selected->cut || selected->broken) {
		append(&text, " Chains that lack outer callers: %" PRIu64 " cut", selected->cut);
		if (report->file.events[event].marked)
			append(&text, ", %" PRIu64 " broken.", selected->broken);
		else
			append(&text, "; perf does not mark broken ones.");
	}
	if (report->stacks.lost)
		append(&text, " %" PRIu64 " samples were lost.", report->stacks.lost);
	if (report->stacks.throttled)
		append(&text, " Sampling was throttled %" PRIu64 " times.", report->stacks.throttled);
	return text;
}

static void print_table(const struct report *report, size_t event, const char *summary,
			const char *gaps)
{
	const struct report_request *request = &report->request;
	const struct selection *selection = &report->events[event];
	struct table_style style = {
		.whole = request->by_samples ? selection->totals.samples : selection->totals.period,
		.by_total = request->by_total,
	};

	style.least = ((__uint128_t)style.whole * request->least_ppm + MILLION - 1) / MILLION;
	printf("# %s\n", summary);
	if (*gaps)
		printf("#%s\n", gaps);
	printf("#\n");
	if (request->kind == REPORT_TABLE)
		cost_table_write(&selection->costs, &report->names, &style, stdout);
	else
		callers_write(&selection->tree, &report->names, &style, stdout);
}

/* Open a file that takes the place of @path once it is whole; or @path, if it is special. */
static FILE *open_output(const char *path, char **temporary)
{
	struct stat status;

	*temporary = NULL;
	if (!lstat(path, &status) && !S_ISREG(status.st_mode))
		return fopen(path, "we");
	*temporary = xasprintf("%s.%d.tmp", path, getpid());
	return fopen(*temporary, "wxe");
}

static bool save_flamegraph(const struct report *report, size_t event, const char *summary,
			    const char *gaps)
{
	const struct report_request *request = &report->request;
	char *title = text_printable(request->title ? request->title : request->input);
	char *line = concat(summary, ".", gaps, NULL);
	struct flamegraph_labels labels = { title, line, request->by_samples ? "samples" : "events" };
	char *temporary;
	FILE *out = open_output(request->flamegraph, &temporary);
	int error = out ? 0 : errno;

	if (out) {
		flamegraph_write(&report->events[event].tree, &report->names, &labels, out);
		error = ferror(out) ? errno : 0;
		if (fclose(out) || (!error && temporary && rename(temporary, request->flamegraph)))
			error = errno;
		if (error && temporary)
			unlink(temporary);
	}
	if (error)
		cli_error("cannot write %s: %s", request->flamegraph, strerror(error));
	free(temporary);
	free(line);
	free(title);
	return !error;
}

static bool write_event(struct report *report, size_t event)
{
	enum report_kind kind = report->request.kind;
	struct calltree *tree = &report->events[event].tree;
	char *summary = describe_selection(report, event);
	char *gaps = describe_gaps(report, event);
	bool written = true;

	calltree_finish(tree, &report->names,
			kind == REPORT_CALLERS ? CALLTREE_BY_TOTAL : CALLTREE_BY_NAME);
	if (kind >= REPORT_FOLDED && *gaps)
		cli_note("%s", gaps + 1);
	if (kind == REPORT_FOLDED)
		calltree_write_folded(tree, &report->names, stdout);
	else if (kind == REPORT_FLAMEGRAPH)
		written = save_flamegraph(report, event, summary, gaps);
	else
		print_table(report, event, summary, gaps);
	free(gaps);
	free(summary);
	return written;
}

static void suggest_functions(const struct report *report)
{
	size_t shown = 0;

	cli_error("no selected sample has a function called '%s'; spell it as the table does",
		  report->request.function);
	for (size_t i = 0; i < report->names.frame_count && shown < 5; i++) {
		const struct frame *frame = &report->names.frames[i];

		if (frame->kind == FRAME_THREAD || frame->namesake != i ||
		    !strstr(frame->name, report->request.function) ||
		    !strcmp(frame->name, report->request.function))
			continue;
		cli_note("there is '%s'", frame->name);
		shown++;
	}
}

static bool write_reports(struct report *report)
{
	bool selected = false, written = false;

	for (size_t i = 0; i < report->file.event_count; i++) {
		const struct selection *selection = &report->events[i];

		selected |= selection->totals.samples;
		if (!selection->totals.samples ||
		    (report->request.kind == REPORT_CALLERS && selection->tree.count == 1))
			continue;
		if (written)
			putchar('\n');
		if (!write_event(report, i))
			return false;
		written = true;
	}
	if (!selected)
		cli_error("none of the %" PRIu64 " samples is selected; %s", report->stacks.samples,
			  "check --comms, --dsos and --cpu");
	else if (!written)
		suggest_functions(report);
	return written;
}

static bool same_file(const char *first, const char *second)
{
	struct stat a, b;

	return !stat(first, &a) && !stat(second, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static bool run_report(struct report *report)
{
	struct report_request *request = &report->request;
	struct perfdata *file = &report->file;
	bool intact;

	if (request->flamegraph && same_file(request->flamegraph, request->input)) {
		cli_error("%s is the profile; choose another name for the flame graph",
			  request->flamegraph);
		return false;
	}
	intact = perfdata_open(file, request->input) && stacks_survey(&report->stacks);
	if (intact) {
		if (file->unfinished)
			cli_warning("the recorder of %s did not finish; recovered %" PRIu64 " samples",
				    request->input, report->stacks.samples);
		request->sources.binaries.release = file->release;
		request->sources.binaries.recorded_at = file->modified;
		report->events = xcalloc(file->event_count, sizeof(*report->events));
		if (!choose_events(report))
			return false;
		intact = stacks_walk(&report->stacks, add_sample, report);
		cli_progress_end();
	}
	if (!intact)
		cli_error("%s %s", request->input, file->error);
	return intact && write_reports(report);
}

int cmd_report(int argc, char **argv)
{
	struct report report = {
		.names = { .sources = &report.request.sources, .warn = warn },
		.stacks = { .file = &report.file, .names = &report.names, .wants = wants_sample },
	};
	bool done;

	report_request_parse(&report.request, argc, argv);
	names_init(&report.names);
	done = run_report(&report);
	for (size_t i = 0; report.events && i < report.file.event_count; i++) {
		cost_table_clear(&report.events[i].costs);
		calltree_clear(&report.events[i].tree);
	}
	free(report.events);
	stacks_clear(&report.stacks);
	names_clear(&report.names);
	perfdata_close(&report.file);
	report_request_clear(&report.request);
	return done ? 0 : EXIT_CANNOT_RUN;
}
