// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Only the module knows which counters can count what. It refuses a group that
 * can never be on the hardware whole, so each pass is one group, found by asking.
 */
#include "passes.h"

#define UNPLACED	UINT32_MAX

static void append(struct pass *pass, struct pmuctl_event event, uint32_t index)
{
	uint32_t at;

	if (!pass->events)
		pass->events = events_new();
	/* A list is made from text. This names its modes, so nothing narrows it. */
	events_add(pass->events, "instructions:uk", 0);
	at = pmuctl_events_count(pass->events) - 1;
	*pmuctl_events_at(pass->events, at) = event;
	pass->indexes[at] = index;
}

static bool is_supported(const struct passes *plan, uint32_t index)
{
	return plan->blank[index].status != PMUCTL_COUNT_UNSUPPORTED;
}

static bool takes_counter(const struct passes *plan, uint32_t index)
{
	return pmuctl_monitor_event(plan->whole, index)->type != PMUCTL_TYPE_SOFTWARE;
}

/* The events whose place is @number: those on counters as one group, then the rest. */
static struct pass make_pass(const struct passes *plan, const uint32_t *places, uint32_t number)
{
	uint32_t count = pmuctl_monitor_nr_events(plan->whole);
	struct pass pass = { .indexes = xcalloc(count, sizeof(*pass.indexes)) };

	for (int grouped = 1; grouped >= 0; grouped--) {
		for (uint32_t i = 0; i < count; i++) {
			struct pmuctl_event event = *pmuctl_monitor_event(plan->whole, i);

			if (places[i] != number || takes_counter(plan, i) != grouped ||
			    !is_supported(plan, i))
				continue;
			event.flags &= ~(PMUCTL_EVENT_GROUPED | PMUCTL_EVENT_PINNED);
			if (grouped && pass.events)
				event.flags |= PMUCTL_EVENT_GROUPED;
			append(&pass, event, i);
		}
	}
	return pass;
}

static void pass_free(struct pass *pass)
{
	pmuctl_events_free(pass->events);
	free(pass->indexes);
}

/* Returns 1 if pass @number fits on the counters, 0 if not, or -1 after a message. */
static int fits(const struct passes *plan, const uint32_t *places, uint32_t number)
{
	struct pass pass = make_pass(plan, places, number);
	struct pmuctl_monitor *trial = NULL;
	struct pmuctl_error error = {};

	if (pass.events)
		trial = pmuctl_open(pass.events, NULL, &error);
	pmuctl_close(trial);
	pass_free(&pass);
	if (!error.code)
		return 1;
	if (number < plan->count && (error.reason == PMUCTL_REASON_GROUP_TOO_BIG ||
				     error.reason == PMUCTL_REASON_BAD_GROUP))
		return 0;
	cli_error("%s", error.message);
	return -1;
}

/* Put events @first to @end - 1, a group of the user's, in the first pass with room. */
static int place(struct passes *plan, uint32_t *places, uint32_t first, uint32_t end)
{
	for (uint32_t number = 0; ; number++) {
		int room;

		for (uint32_t i = first; i < end; i++)
			places[i] = takes_counter(plan, i) ? number : 0;
		room = fits(plan, places, number);
		if (room > 0 && number == plan->count)
			plan->count++;
		if (room)
			return room > 0 ? 0 : -1;
	}
}

static int deal(struct passes *plan)
{
	uint32_t count = pmuctl_monitor_nr_events(plan->whole);
	uint32_t *places = xcalloc(count, sizeof(*places));
	int error;

	plan->blank = xcalloc(count, sizeof(*plan->blank));
	error = pmuctl_read_counts(plan->whole, plan->blank, count, sizeof(*plan->blank));
	if (error)
		cli_error("cannot read the counts: %s", strerror(-error));
	for (uint32_t i = 0; i < count; i++)
		places[i] = UNPLACED;
	for (uint32_t first = 0, end = 1; first < count && !error; first = end++) {
		while (end < count &&
		       pmuctl_monitor_event(plan->whole, end)->flags & PMUCTL_EVENT_GROUPED)
			end++;
		error = place(plan, places, first, end);
	}
	if (!error) {
		plan->passes = xcalloc(plan->count, sizeof(*plan->passes));
		for (uint32_t i = 0; i < plan->count; i++)
			plan->passes[i] = make_pass(plan, places, i);
	}
	free(places);
	return error ? -1 : 0;
}

int passes_plan(struct passes *plan, const struct pmuctl_events *events)
{
	struct pmuctl_error error;

	if (!pmuctl_events_count(events)) {
		plan->count = 1;
		plan->passes = xcalloc(1, sizeof(*plan->passes));
		return 0;
	}
	plan->whole = pmuctl_open(events, NULL, &error);
	if (!plan->whole) {
		cli_error("%s", error.message);
		return -1;
	}
	plan->regions = can_count_regions(pmuctl_monitor_info(plan->whole));
	return deal(plan);
}

void passes_free(struct passes *plan)
{
	for (uint32_t i = 0; plan->passes && i < plan->count; i++)
		pass_free(&plan->passes[i]);
	free(plan->passes);
	free(plan->blank);
	pmuctl_close(plan->whole);
}
