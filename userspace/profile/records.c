// SPDX-License-Identifier: GPL-2.0-or-later
/* Decoding the records of perf.data, and putting them in the order of time. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>

#include "alloc.h"
#include "cursor.h"
#include "reader.h"

#define WORD			sizeof(uint64_t)
#define FORMAT_LOST		(1U << 4)	/* PERF_FORMAT_LOST, which older headers lack */
#define PERF_DEFAULT_DEPTH	127
#define RELEASE_STEP		(8UL << 20)
#define SAMPLE_ID_FIELDS	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | \
				 PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

static size_t count_fields(uint64_t fields)
{
	return __builtin_popcountll(fields);
}

/* Events may differ in their fields, but all have the id in the same place. */
static bool find_event(const struct perfdata *file, struct cursor body,
		       struct perfdata_record *record)
{
	uint64_t fields = file->events[0].attr.sample_type;
	bool sample = record->type == PERF_RECORD_SAMPLE;
	uint64_t id, found;
	size_t others = 0;

	if (file->event_count == 1)
		return true;
	if (!(fields & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
		return !sample;
	if (!(fields & PERF_SAMPLE_IDENTIFIER))
		others = count_fields(fields & (sample ? PERF_SAMPLE_IP | PERF_SAMPLE_TID |
							 PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR :
						PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
	cursor_take(&body, 1, sample ? others * WORD : body.left - (others + 1) * WORD);
	id = cursor_u64(&body);
	found = intmap_get(&file->event_by_id, id).number;
	if (found)
		record->event = found - 1;
	/* The records that perf makes up have no id. */
	return found || !sample;
}

/* The fields that samples and the other records share, from TID to CPU. */
static void take_identity(struct cursor *cursor, uint64_t fields, struct perfdata_record *record)
{
	if (fields & PERF_SAMPLE_TID) {
		record->pid = cursor_u32(cursor);
		record->tid = cursor_u32(cursor);
	}
	if (fields & PERF_SAMPLE_TIME)
		record->time = cursor_u64(cursor);
	cursor_take(cursor, count_fields(fields & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
						   PERF_SAMPLE_STREAM_ID)), WORD);
	if (fields & PERF_SAMPLE_CPU)
		record->cpu = (uint32_t)cursor_u64(cursor);
}

static void skip_counts(struct cursor *body, uint64_t format)
{
	uint64_t values = format & PERF_FORMAT_GROUP ? cursor_u64(body) : 1;

	cursor_take(body, count_fields(format & (PERF_FORMAT_TOTAL_TIME_ENABLED |
						 PERF_FORMAT_TOTAL_TIME_RUNNING)), WORD);
	cursor_take(body, values,
		    (1 + count_fields(format & (PERF_FORMAT_ID | FORMAT_LOST))) * WORD);
}

static enum chain_end chain_ending(const struct perfdata_event *event,
				   const struct perfdata_record *record)
{
	size_t limit = event->attr.sample_max_stack, frames = 0;

	if (event->marked)
		return (record->misc & PERFDATA_CHAIN_MASK) >> PERFDATA_CHAIN_SHIFT;
	/* perf does not say, but a chain as long as its limit was hardly complete. */
	if (!limit)
		limit = PERF_DEFAULT_DEPTH;
	if (record->sample.chain_length < limit)
		return CHAIN_UNKNOWN;
	for (size_t i = 0; i < record->sample.chain_length; i++)
		frames += perfdata_chain_entry(record, i) < PERF_CONTEXT_MAX;
	return frames == limit ? CHAIN_CUT : CHAIN_UNKNOWN;
}

static void decode_sample(const struct perfdata_event *event, struct cursor *body,
			  struct perfdata_record *record)
{
	uint64_t fields = event->attr.sample_type;

	if (fields & PERF_SAMPLE_IDENTIFIER)
		cursor_u64(body);
	if (fields & PERF_SAMPLE_IP)
		record->sample.ip = cursor_u64(body);
	take_identity(body, fields, record);
	if (fields & PERF_SAMPLE_PERIOD)
		record->sample.period = cursor_u64(body);
	else
		record->sample.period = event->attr.freq ? 1 : event->attr.sample_period;
	if (fields & PERF_SAMPLE_READ)
		skip_counts(body, event->attr.read_format);
	if (fields & PERF_SAMPLE_CALLCHAIN) {
		record->sample.chain_length = cursor_u64(body);
		record->sample.chain = cursor_take(body, record->sample.chain_length, WORD);
	}
	if (!body->overrun)
		record->sample.end = chain_ending(event, record);
}

/* @rest starts at the path. A later release may put more after the note, or another kind there. */
static void decode_note(struct cursor rest, struct perfdata_record *record)
{
	struct perfdata_kernel_note kernel;
	struct perfdata_file_note file;
	struct cursor again;

	cursor_take(&rest, strlen(record->mmap.path) / WORD + 1, WORD);
	again = rest;
	cursor_copy(&rest, &file, sizeof(file));
	if (file.magic == PERFDATA_FILE_NOTE_MAGIC)
		record->mmap.id.modified = file.modified;
	cursor_copy(&again, &kernel, sizeof(kernel));
	if (kernel.magic == PERFDATA_KERNEL_NOTE_MAGIC && record->pid == PERFDATA_KERNEL_PID)
		record->mmap.note = kernel;
}

static void decode_mmap(struct cursor *body, struct perfdata_record *record)
{
	struct perfdata_mmap2 raw = { 0 };
	size_t size = record->type == PERF_RECORD_MMAP ? sizeof(struct perfdata_mmap) : sizeof(raw);

	cursor_copy(body, (char *)&raw + sizeof(raw.header), size - sizeof(raw.header));
	record->type = PERF_RECORD_MMAP2;
	record->pid = raw.pid;
	record->tid = raw.tid;
	record->mmap.start = raw.start;
	record->mmap.length = raw.length;
	record->mmap.offset = raw.offset;
	if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
		build_id_set(&record->mmap.id.build_id, raw.build_id, raw.build_id_size);
	else
		record->mmap.id = (struct file_id){
			.major = raw.major, .minor = raw.minor,
			.inode = raw.inode, .generation = raw.generation,
		};
	record->mmap.path = cursor_string(body);
	decode_note(*body, record);
}

static void decode_sideband(struct cursor *body, struct perfdata_record *record)
{
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		decode_mmap(body, record);
		break;
	case PERF_RECORD_COMM:
		record->pid = cursor_u32(body);
		record->tid = cursor_u32(body);
		record->name = cursor_string(body);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		record->pid = cursor_u32(body);
		record->task.ppid = cursor_u32(body);
		record->tid = cursor_u32(body);
		record->task.ptid = cursor_u32(body);
		break;
	case PERF_RECORD_LOST:
		cursor_u64(body);
		record->lost = cursor_u64(body);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		record->lost = cursor_u64(body);
		break;
	default:
		break;
	}
}

static void decode_event_name(const struct perfdata *file, struct cursor *body,
			      struct perfdata_record *record)
{
	uint64_t kind = cursor_u64(body);
	uint64_t found = intmap_get(&file->event_by_id, cursor_u64(body)).number;

	if (kind == PERFDATA_UPDATE_NAME && found) {
		record->event = found - 1;
		record->name = cursor_string(body);
	}
}

/* Decode the record at @position. Return its size, or 0 if it is damaged. */
static size_t decode(const struct perfdata *file, uint64_t position, struct perfdata_record *record)
{
	struct cursor data = { file->bytes + position, file->data_end - position, false };
	struct perf_event_header header;
	struct cursor body, head;
	uint64_t fields;

	cursor_copy(&data, &header, sizeof(header));
	body = cursor_split(&data, header.size - sizeof(header));
	memset(record, 0, sizeof(*record));
	record->type = header.type;
	record->misc = header.misc;
	record->position = position;
	record->cpu = UINT32_MAX;
	if (body.overrun || !header.type)
		return 0;

	if (header.type == PERFDATA_RECORD_AUXTRACE) {
		cursor_take(&data, 1, cursor_u64(&body));
	} else if (header.type == PERFDATA_RECORD_EVENT_UPDATE) {
		decode_event_name(file, &body, record);
	} else if (header.type == PERF_RECORD_SAMPLE) {
		if (!find_event(file, body, record))
			return 0;
		decode_sample(&file->events[record->event], &body, record);
	} else if (header.type < PERFDATA_RECORD_FIRST_SYNTHETIC) {
		if (file->events[0].attr.sample_id_all) {
			find_event(file, body, record);
			fields = file->events[record->event].attr.sample_type & SAMPLE_ID_FIELDS;
			head = cursor_split(&body, body.left - count_fields(fields) * WORD);
			take_identity(&body, fields, record);
			body = head;
		}
		decode_sideband(&body, record);
	}
	return body.overrun || data.overrun ? 0 : file->data_end - position - data.left;
}

/* Keep the resident size small: pages that are needed again come back from the page cache. */
static void release_behind(const struct perfdata *file, uint64_t position, uint64_t *released)
{
	if (!file->mapping || position < *released + 2 * RELEASE_STEP)
		return;
	madvise((char *)file->mapping + *released, RELEASE_STEP, MADV_DONTNEED);
	*released += RELEASE_STEP;
}

bool perfdata_scan(struct perfdata *file, perfdata_visitor visit, void *context)
{
	uint64_t position = file->data_start, released = 0;
	struct perfdata_record record;

	while (position < file->data_end) {
		size_t size = decode(file, position, &record);

		if (!size && file->unfinished) {
			file->data_end = position;
			break;
		}
		if (record.type == PERFDATA_RECORD_COMPRESSED ||
		    record.type == PERFDATA_RECORD_COMPRESSED2) {
			snprintf(file->error, sizeof(file->error),
				 "is compressed; record without -z, or use perf report");
			return false;
		}
		if (!size) {
			snprintf(file->error, sizeof(file->error),
				 "has a damaged record at byte %" PRIu64 "; copy or record it again",
				 position);
			return false;
		}
		if (record.type == PERFDATA_RECORD_EVENT_UPDATE && record.name) {
			free(file->events[record.event].name);
			file->events[record.event].name = xstrdup(record.name);
		}
		visit(&record, context);
		position += size;
		release_behind(file, position, &released);
	}
	return true;
}

struct queued {
	uint64_t time, position;
};

struct ordering {
	const struct perfdata *file;
	perfdata_visitor visit;
	void *context;
	struct queued *queue;
	size_t count, capacity;
	bool unsorted;
	uint64_t newest, newest_of_last_round;
};

static int compare_queued(const void *left, const void *right)
{
	const struct queued *a = left, *b = right;

	if (a->time != b->time)
		return a->time < b->time ? -1 : 1;
	return a->position < b->position ? -1 : 1;
}

static void deliver_until(struct ordering *ordering, uint64_t time)
{
	struct perfdata_record record;
	size_t done;

	if (!ordering->count)
		return;
	if (ordering->unsorted)
		qsort(ordering->queue, ordering->count, sizeof(struct queued), compare_queued);
	ordering->unsorted = false;
	for (done = 0; done < ordering->count && ordering->queue[done].time <= time; done++)
		if (decode(ordering->file, ordering->queue[done].position, &record))
			ordering->visit(&record, ordering->context);
	ordering->count -= done;
	memmove(ordering->queue, ordering->queue + done, ordering->count * sizeof(struct queued));
}

static void enqueue(const struct perfdata_record *record, void *context)
{
	struct ordering *ordering = context;
	uint64_t time = record->time;

	if (record->type == PERFDATA_RECORD_FINISHED_ROUND) {
		deliver_until(ordering, ordering->newest_of_last_round);
		ordering->newest_of_last_round = ordering->newest;
	}
	if (record->type >= PERFDATA_RECORD_FIRST_SYNTHETIC)
		return;
	/* A record with no time keeps its place in the file. */
	if (!ordering->file->events[0].attr.sample_id_all || time == UINT64_MAX)
		time = ordering->newest;
	if (time < ordering->newest)
		ordering->unsorted = true;
	else
		ordering->newest = time;
	ordering->queue = array_reserve(ordering->queue, &ordering->capacity, ordering->count + 1,
					sizeof(struct queued));
	ordering->queue[ordering->count++] = (struct queued){ time, record->position };
}

bool perfdata_for_each(struct perfdata *file, perfdata_visitor visit, void *context)
{
	struct ordering ordering = { .file = file, .visit = visit, .context = context };
	bool intact = perfdata_scan(file, enqueue, &ordering);

	if (intact)
		deliver_until(&ordering, UINT64_MAX);
	free(ordering.queue);
	return intact;
}
