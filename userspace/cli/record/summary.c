// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>

#include "recorder.h"

/* Fewer than this, or than this share of the samples, are not worth a warning. */
#define MANY_SAMPLES	10
#define MANY_PERCENT	5

static bool is_many(const struct recorder *recorder, uint64_t count)
{
	return count >= MANY_SAMPLES && count * 100 >= recorder->writer.tally.samples * MANY_PERCENT;
}

static const char *title_of(const struct binary *binary)
{
	return binary->kind == BINARY_ANONYMOUS ? "generated code" : binary->path;
}

static void advise_on_binary(const struct recorder *recorder, const struct binary *binary)
{
	uint64_t broken = recorder->blames[binary->index].culprit;
	uint64_t unchecked = recorder->blames[binary->index].unchecked;
	const struct record_settings *settings = recorder->settings;

	if (binary->kind == BINARY_FILE && binary->state != BINARY_OPEN) {
		if (is_many(recorder, broken + unchecked))
			cli_warning("%s was gone or unreadable, so chains through it may lack callers",
				    binary->path);
		return;
	}
	if (is_many(recorder, broken))
		cli_warning("%" PRIu64 " chains broke in %s; build all of it with -fno-omit-frame-pointer (Rust: -C force-frame-pointers=yes), or %s",
			    broken, title_of(binary), settings->call_graph == CALL_GRAPH_FP ?
			    "use --call-graph dwarf" : "save more stack with --call-graph dwarf,BYTES");
	if (is_many(recorder, unchecked))
		cli_warning("%" PRIu64 " samples fell in %s where it has no .eh_frame; a function with no frame there lacks its caller",
			    unchecked, title_of(binary));
}

static void advise(const struct recorder *recorder, const struct merge_totals *totals)
{
	uint64_t overflowed = totals->lost_samples - totals->missed_samples;
	const struct writer *writer = &recorder->writer;

	for (size_t i = 0; i < recorder->binaries.count; i++)
		advise_on_binary(recorder, recorder->binaries.all[i]);
	if (is_many(recorder, writer->tally.cut))
		cli_warning("%" PRIu64 " chains were deeper than %u frames; --call-graph fp,DEPTH allows up to 8000",
			    writer->tally.cut, recorder->settings->max_frames);
	if (is_many(recorder, recorder->unmapped))
		cli_warning("%" PRIu64 " samples are in code whose mapping was not seen, and will have no names",
			    recorder->unmapped);
	/* For an odd one, the last line is enough. */
	if (overflowed * 100 > writer->tally.samples)
		cli_warning("%" PRIu64 " samples were lost to a full ring; raise -m", overflowed);
	if (totals->missed_samples * 100 > writer->tally.samples)
		cli_warning("%" PRIu64 " samples were lost to late interrupts; raise -c, or lower -F",
			    totals->missed_samples);
	if (totals->lost_records)
		cli_warning("%" PRIu64 " records of tasks and mappings were lost; /proc was read instead, so code that came and went may be misnamed; raise -m",
			    totals->lost_records);
	if (totals->throttled_samples)
		cli_warning("sampling was throttled, which skews the profile; raise -c, or lower -F");
	if (recorder->merge.damaged)
		cli_warning("a ring was overwritten, and what it held is missing");
}

void summary_print(const struct recorder *recorder, const char *ending)
{
	const struct merge_totals totals = merge_totals(&recorder->merge);
	const struct writer *writer = &recorder->writer;
	char chains[80] = "";

	advise(recorder, &totals);
	if (writer->error)
		cli_error("cannot write %s: %s; the recording was ended, and the file keeps what came before",
			  writer->path, strerror(writer->error));
	if (recorder->settings->quiet)
		return;
	if (recorder->settings->call_graph)
		snprintf(chains, sizeof(chains), ", %" PRIu64 " chains cut, %" PRIu64 " broken",
			 writer->tally.cut, writer->tally.broken);
	cli_note("%s%swrote %s (%.1f MB): %" PRIu64 " samples, %" PRIu64 " lost, %" PRIu64 " throttled%s",
		 ending ? ending : "", ending ? "; " : "", writer->path,
		 (double)writer->tally.offset / 1e6, writer->tally.samples, totals.lost_samples,
		 totals.throttled_samples, chains);
}
