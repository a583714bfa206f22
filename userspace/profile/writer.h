/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Writes perf.data so that it can be read at whatever moment the writing stops.
 * After a failed write the calls go on working and the records are dropped.
 */
#ifndef PROFILE_WRITER_H
#define PROFILE_WRITER_H

#include "binary.h"
#include "livekernel.h"

#define WRITER_CHECKPOINTS	256

struct writer_event {
	const char *name;
	struct perf_event_attr attr;	/* the writer sets what describes the file's layout */
};

/* Who and where a record is about. */
struct writer_origin {
	uint32_t pid, tid;
	uint32_t cpu;
	uint64_t time;
};

/* What the file holds up to an offset. */
struct writer_tally {
	uint64_t offset;
	uint64_t samples, cut, broken;
	uint64_t first_time, last_time;
};

struct writer {
	char *path;			/* where the file is now */
	int error;			/* the errno of the first failure */
	struct writer_tally tally;

	/* Private. */
	int fd;
	char *destination;		/* until it is published */
	struct perfdata_header header;
	struct writer_event *events;
	size_t event_count;
	uint8_t *buffer;
	size_t used;
	uint64_t round_offset;
	struct writer_tally checkpoints[WRITER_CHECKPOINTS];
	size_t checkpoint_count;
	uint64_t next_checkpoint;
	uint8_t *build_ids;
	size_t build_ids_size, build_ids_capacity;
	struct intmap listed;
};

/**
 * writer_create() - start a file under a temporary name beside its destination
 * @writer: filled in
 * @path: the destination; a device such as /dev/null is opened as it is
 * @events: copied, with their names
 * @count: how many there are
 * @chains: whether samples have call chains
 *
 * Return: 0 or a negative errno; -ESPIPE for a pipe or a terminal, and -ELOOP
 * for a symbolic link to anything but a device.
 */
int writer_create(struct writer *writer, const char *path, const struct writer_event *events,
		  size_t count, bool chains);

/* Give the file its name, keeping what had that name as PATH.old. Returns 0 or a negative errno. */
int writer_publish(struct writer *writer);

/* Remove a file that was not published, and free the writer. */
void writer_discard(struct writer *writer);

/**
 * writer_finish() - write the features and close the file
 * @writer: keeps its public fields until writer_discard()
 * @argv: the command line to store
 *
 * If the disk is full, the last records are given up to make room, and the
 * tally tells what is left.
 */
void writer_finish(struct writer *writer, char *const argv[]);

/* Write out what is buffered. No later record may be older than those before the last call. */
void writer_end_round(struct writer *writer);

/* The longest chain that a record holds, marks included. */
#define WRITER_CHAIN_MAX \
	((PERFDATA_RECORD_MAX - sizeof(struct perfdata_sample)) / sizeof(uint64_t) - 1)

/* Room for a sample and its chain, for the caller to fill in and pass to writer_add_sample(). */
struct perfdata_sample *writer_next_sample(struct writer *writer);

/**
 * writer_add_sample() - add the sample of writer_next_sample()
 * @writer: the writer
 * @event: the index of its event
 * @misc: PERF_RECORD_MISC_USER or _KERNEL
 * @words: how many 64-bit words follow it: none, or the chain and its count
 * @end: how the chain ended
 */
void writer_add_sample(struct writer *writer, size_t event, uint16_t misc, size_t words,
		       enum chain_end end);

void writer_add_comm(struct writer *writer, const struct writer_origin *origin, const char *comm,
		     bool exec);

/* @type is PERF_RECORD_FORK or PERF_RECORD_EXIT. */
void writer_add_task(struct writer *writer, const struct writer_origin *origin, uint32_t type,
		     uint32_t ppid, uint32_t ptid);

/* Of @head the caller sets the range, the offset, prot and flags. */
void writer_add_mapping(struct writer *writer, const struct writer_origin *origin,
			const struct perfdata_mmap2 *head, const struct binary *binary);

void writer_add_kernel_mapping(struct writer *writer, uint64_t time,
			       const struct kernel_mapping *mapping);
void writer_add_lost(struct writer *writer, const struct writer_origin *origin, uint64_t lost);
void writer_add_throttle(struct writer *writer, const struct writer_origin *origin, size_t event);

#endif
