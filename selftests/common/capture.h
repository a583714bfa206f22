/* SPDX-License-Identifier: GPL-2.0 */
/* A monitor's rings, read as the uapi header says, with every record kept. */
#ifndef SELFTESTS_CAPTURE_H
#define SELFTESTS_CAPTURE_H

#include <stddef.h>

#include "mon.h"

#define CAPTURE_RING_SIZE (256 * 1024)

struct capture {
	struct mon *mon;
	uint32_t nr_cpus;
	struct pmuctl_ring **rings;		/* by CPU; NULL where there is none */
	struct pmuctl_record **records;		/* in time order */
	size_t nr_records;

	uint64_t delivered;			/* samples */
	uint64_t samples[MON_MAX_EVENTS];
	uint64_t lost_samples;			/* these four from the rings' headers */
	uint64_t missed_samples;
	uint64_t lost_records;
	uint64_t throttled;
};

/* Add a sampled event, and rings if the request has none yet. */
struct pmuctl_event *mon_add_sampled(struct mon *mon, enum pmuctl_event_type type, uint64_t config,
				     uint32_t flags, uint64_t period);
/* As mon_add_loop_events(), with the instructions sampled. */
void mon_add_sampled_loop(struct mon *mon, uint64_t period);

/* Configure @mon and map all of its rings. */
void capture_open(struct capture *capture, struct mon *mon);
/* Take what the rings hold now. A malformed record ends the test. */
void capture_drain(struct capture *capture);
/* The same, after waiting for the records that are still on their way. */
void capture_flush(struct capture *capture);
/* Unmap the rings and close the monitor. */
void capture_close(struct capture *capture);

/* The first record of @type from *@index on, which is moved past it; or NULL. */
const void *capture_next(const struct capture *capture, size_t *index, enum pmuctl_record_type type);
uint64_t capture_count(const struct capture *capture, enum pmuctl_record_type type);

#define for_each_record(record, capture, type) \
	for (size_t next = 0; ((record) = capture_next(capture, &next, type));)
#define for_each_sample(sample, capture) for_each_record(sample, capture, PMUCTL_RECORD_SAMPLE)

static inline const void *payload_of(const struct pmuctl_record *record)
{
	return (const char *)record + record->payload;
}

static inline const uint64_t *user_chain(const struct pmuctl_sample *sample)
{
	return (const uint64_t *)payload_of(&sample->header) + sample->nr_kernel;
}

static inline bool is_kernel_address(uint64_t address)
{
	return address >> 63;
}

/* Samples delivered, lost and throttled. */
static inline uint64_t capture_accounted(const struct capture *capture)
{
	return capture->delivered + capture->lost_samples + capture->throttled;
}

/* How many samples the counts of all sampled events have earned, as of now. */
uint64_t capture_earned(struct capture *capture);

#endif
