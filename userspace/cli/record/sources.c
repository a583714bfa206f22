// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <time.h>

#include "events.h"
#include "sources.h"

#define DEFAULT_FREQUENCY	4000
#define RING_SIZE_PLAIN		(512U << 10)
#define RING_SIZE_CHAINS	(4U << 20)
#define RING_SIZE_LEAST		(128U << 10)	/* holds two of the largest samples */
#define RINGS_BUDGET		(256ULL << 20)
#define MODES			(PMUCTL_EVENT_EXCLUDE_USER | PMUCTL_EVENT_EXCLUDE_KERNEL)
#define RATE			(PMUCTL_EVENT_SAMPLE | PMUCTL_EVENT_FREQUENCY)

static void set_rates(const struct record_settings *settings, const struct pmuctl_info *info)
{
	uint64_t frequency = settings->frequency ? settings->frequency : DEFAULT_FREQUENCY;
	struct pmuctl_event *event;

	if (frequency == FREQUENCY_MAXIMUM ||
	    (!settings->frequency && frequency > info->max_frequency))
		frequency = info->max_frequency;
	for (unsigned int i = 0; (event = pmuctl_events_at(settings->events, i)); i++) {
		event->flags |= settings->exclude;
		if (event->flags & PMUCTL_EVENT_SAMPLE)
			continue;
		event->flags |= settings->period ? PMUCTL_EVENT_SAMPLE : RATE;
		event->period = settings->period ? settings->period : frequency;
	}
}

static uint32_t default_ring_size(const struct record_settings *settings,
				  const struct pmuctl_info *info)
{
	uint64_t rings = (uint64_t)info->nr_cpus * target_monitors(&settings->target);
	uint32_t size = settings->call_graph ? RING_SIZE_CHAINS : RING_SIZE_PLAIN;
	uint64_t budget = RINGS_BUDGET;

	/* Leave room for the user's other recordings. */
	if (!(info->flags & PMUCTL_INFO_PRIVILEGED) && budget > info->user_memory / 2)
		budget = info->user_memory / 2;
	while (size > RING_SIZE_LEAST && size * rings > budget)
		size /= 2;
	return size;
}

static struct pmuctl_config make_config(struct record_settings *settings, const struct run *run,
					const struct pmuctl_info *info)
{
	struct pmuctl_config config = {
		.size = sizeof(config),
		.flags = PMUCTL_CONFIG_TASKS,
		.ring_size = settings->ring_size,
		.clock = PMUCTL_CLOCK_MONOTONIC,
	};

	if (!config.ring_size)
		config.ring_size = default_ring_size(settings, info);
	if (run_starts_on_exec(run))
		config.flags |= PMUCTL_CONFIG_START_ON_EXEC;
	if (info->features & PMUCTL_FEATURE_MAPPINGS)
		config.flags |= PMUCTL_CONFIG_MAPPINGS;
	if (!settings->call_graph)
		return config;
	config.flags |= PMUCTL_CONFIG_USER_CHAIN | PMUCTL_CONFIG_KERNEL_CHAIN;
	config.max_frames = settings->max_frames;
	/* perf's largest size is a common thing to ask for, and means "all you can". */
	if (settings->stack_bytes > info->max_stack_bytes) {
		cli_warning("saving %u bytes of stack, which is the most that the module does",
			    info->max_stack_bytes);
		settings->stack_bytes = info->max_stack_bytes;
	}
	config.stack_bytes = settings->stack_bytes;
	return config;
}

/* Where cycles cannot be sampled, time is the next best thing. */
static bool fall_back_to_clock(struct record_settings *settings, const struct pmuctl_error *error)
{
	const struct pmuctl_event cycles = *pmuctl_events_at(settings->events, 0);
	const char *name = "cpu-clock";
	struct pmuctl_events *events;
	struct pmuctl_event *clock;

	if (error->reason < PMUCTL_REASON_NO_PMU || error->reason > PMUCTL_REASON_NOT_OFFERED ||
	    pmuctl_events_count(settings->events) != 1 || cycles.type != PMUCTL_TYPE_GENERIC ||
	    cycles.config != PMUCTL_CYCLES)
		return false;
	if (cycles.flags & MODES)
		name = cycles.flags & PMUCTL_EVENT_EXCLUDE_USER ? "cpu-clock:k" : "cpu-clock:u";
	events = events_new();
	events_add(events, name, 0);
	clock = pmuctl_events_at(events, 0);
	clock->flags |= cycles.flags & RATE;
	clock->period = cycles.period;
	pmuctl_events_free(settings->events);
	settings->events = events;
	cli_warning("sampling %s by timer instead of cycles%s: %s", name,
		    cycles.flags & PMUCTL_EVENT_FREQUENCY ? "" : ", with the period in nanoseconds",
		    error->message);
	return true;
}

/* Give up whatever the first monitor can do without. Returns false if there is nothing. */
static bool relax(struct record_settings *settings, struct pmuctl_config *config,
		  const struct pmuctl_error *error)
{
	if (error->reason == PMUCTL_REASON_NO_MAPPINGS && config->flags & PMUCTL_CONFIG_MAPPINGS) {
		config->flags &= ~PMUCTL_CONFIG_MAPPINGS;
		return true;
	}
	if ((error->reason == PMUCTL_REASON_MEMORY_LIMIT ||
	     error->reason == PMUCTL_REASON_NO_MEMORY) &&
	    !settings->ring_size && config->ring_size > RING_SIZE_LEAST) {
		config->ring_size /= 2;
		return true;
	}
	return fall_back_to_clock(settings, error);
}

static int refuse(const struct pmuctl_error *error)
{
	cli_error("%s", error->message);
	return error->code == EINVAL ? EXIT_USAGE : EXIT_CANNOT_RUN;
}

int sources_open(struct sources *sources, struct record_settings *settings, const struct run *run)
{
	struct pmuctl_info info = { .size = sizeof(info), .cpu = -1 };
	uint32_t wanted = target_monitors(&settings->target);
	const struct pmuctl_event *event;
	struct pmuctl_config config;
	struct pmuctl_error error;

	if (pmuctl_get_info(&info, &error))
		return refuse(&error);
	set_rates(settings, &info);
	config = make_config(settings, run, &info);
	sources->monitors = xcalloc(wanted, sizeof(struct pmuctl_monitor *));
	while (sources->count < wanted) {
		struct pmuctl_monitor *monitor;

		target_configure(&settings->target, sources->count, run->child.pid, &config);
		monitor = pmuctl_open(settings->events, &config, &error);
		if (monitor)
			sources->monitors[sources->count++] = monitor;
		else if (sources->count || !relax(settings, &config, &error))
			return refuse(&error);
	}
	sources->follows_mappings = config.flags & PMUCTL_CONFIG_MAPPINGS;
	for (unsigned int i = 0; (event = pmuctl_monitor_event(sources->monitors[0], i)); i++)
		sources->samples_kernel |= !(event->flags & PMUCTL_EVENT_EXCLUDE_KERNEL);
	return 0;
}

int sources_enable(const struct sources *sources, bool enable)
{
	for (uint32_t i = 0; i < sources->count; i++) {
		int error = (enable ? pmuctl_start : pmuctl_stop)(sources->monitors[i]);

		if (error) {
			cli_error("cannot %s sampling: %s", enable ? "start" : "stop",
				  strerror(-error));
			return -1;
		}
	}
	return 0;
}

/* Generic events and the clocks have the numbers that perf gives them. */
static struct perf_event_attr make_attr(const struct pmuctl_event *event,
					const struct pmuctl_config *config)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_RAW,
		.config = event->config,
		.sample_period = event->period,
		.freq = !!(event->flags & PMUCTL_EVENT_FREQUENCY),
		.exclude_user = !!(event->flags & PMUCTL_EVENT_EXCLUDE_USER),
		.exclude_kernel = !!(event->flags & PMUCTL_EVENT_EXCLUDE_KERNEL),
		.exclude_hv = !!(event->flags & MODES),
		.inherit = !!(config->flags & PMUCTL_CONFIG_INHERIT),
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.sample_max_stack = config->max_frames,
	};

	if (event->type == PMUCTL_TYPE_GENERIC)
		attr.type = PERF_TYPE_HARDWARE;
	else if (event->type == PMUCTL_TYPE_SOFTWARE)
		attr.type = PERF_TYPE_SOFTWARE;
	return attr;
}

struct writer_event *sources_describe(const struct sources *sources, size_t *count)
{
	const struct pmuctl_monitor *monitor = sources->monitors[0];
	struct writer_event *events;

	*count = pmuctl_monitor_nr_events(monitor);
	events = xcalloc(*count, sizeof(*events));
	for (size_t i = 0; i < *count; i++) {
		events[i].name = pmuctl_monitor_event_name(monitor, i);
		events[i].attr = make_attr(pmuctl_monitor_event(monitor, i),
					   pmuctl_monitor_config(monitor));
	}
	return events;
}

static void check_count(const char *name, const struct pmuctl_count *count)
{
	char reason[512];

	if (count->status >= PMUCTL_COUNT_PARTIAL)
		cli_warning("the samples of %s are %s: %s", name,
			    count->status == PMUCTL_COUNT_PARTIAL ? "incomplete" : "not to be trusted",
			    pmuctl_explain(count->reason, reason, sizeof(reason)));
	else if (count->status != PMUCTL_COUNT_EXACT && count->time_running < count->time_enabled)
		cli_warning("%s had to share a counter, and was sampled for %.1f%% of the time",
			    name, 100.0 * (double)count->time_running / (double)count->time_enabled);
}

void sources_check_counts(const struct sources *sources)
{
	unsigned int events = pmuctl_monitor_nr_events(sources->monitors[0]);
	struct pmuctl_count *counts = xcalloc(events, sizeof(*counts));

	for (uint32_t i = 0; i < sources->count; i++) {
		struct pmuctl_monitor *monitor = sources->monitors[i];
		int error = pmuctl_read_counts(monitor, counts, events, sizeof(*counts));

		if (error)
			cli_warning("cannot check that every event was counted: %s",
				    strerror(-error));
		for (unsigned int event = 0; event < events && !error; event++)
			check_count(pmuctl_monitor_event_name(monitor, event), &counts[event]);
	}
	free(counts);
}

void sources_close(struct sources *sources)
{
	for (uint32_t i = 0; i < sources->count; i++)
		pmuctl_close(sources->monitors[i]);
	free(sources->monitors);
	*sources = (struct sources){};
}
