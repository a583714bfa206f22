// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <sys/mman.h>

#include "merge.h"

#define PREVIEW_SIZE	256	/* less than the smallest ring */

struct merge_ring {
	struct pmuctl_ring *shared;
	size_t length;
	const uint8_t *data;
	uint64_t size;
	uint64_t head, tail;
	struct pmuctl_record next;	/* the header at the tail */
	uint32_t cpu;
};

void merge_add_ring(struct merge *merge, struct pmuctl_ring *ring, size_t length, uint32_t cpu)
{
	merge->rings = xrealloc(merge->rings, (merge->count + 1) * sizeof(*merge->rings));
	merge->heap = xrealloc(merge->heap, (merge->count + 1) * sizeof(struct merge_ring *));
	merge->rings[merge->count++] = (struct merge_ring){
		.shared = ring,
		.length = length,
		.data = (const uint8_t *)ring + ring->data_offset,
		.size = ring->data_size,
		.tail = ring->tail,
		.cpu = cpu,
	};
}

int merge_add_monitor(struct merge *merge, const struct pmuctl_monitor *monitor)
{
	const struct pmuctl_config *config = pmuctl_monitor_config(monitor);

	for (uint32_t cpu = 0; cpu < pmuctl_monitor_info(monitor)->nr_cpus; cpu++) {
		void *ring = mmap(NULL, config->ring_length, PROT_READ | PROT_WRITE, MAP_SHARED,
				  pmuctl_fd(monitor),
				  (off_t)(config->ring_offset + cpu * config->ring_length));

		if (ring != MAP_FAILED)
			merge_add_ring(merge, ring, config->ring_length, cpu);
		else if (errno != ENXIO)
			return -errno;
	}
	return 0;
}

/* Copy @size bytes, no more than the ring's size, from a position that may wrap. */
static inline void copy_out(const struct merge_ring *ring, uint64_t position, void *to, size_t size)
{
	size_t offset = position & (ring->size - 1), first = ring->size - offset;

	if (size <= first) {
		memcpy(to, ring->data + offset, size);
		return;
	}
	memcpy(to, ring->data + offset, first);
	memcpy((uint8_t *)to + first, ring->data, size - first);
}

static uint64_t load_head(const struct merge_ring *ring)
{
	/* Pairs with the module's release of the head, after it has written the records. */
	return __atomic_load_n(&ring->shared->head, __ATOMIC_ACQUIRE);
}

static void move_tail(struct merge_ring *ring, uint64_t tail)
{
	ring->tail = tail;
	/* Pairs with the module's load of the tail, before it reuses the space. */
	__atomic_store_n(&ring->shared->tail, tail, __ATOMIC_RELEASE);
}

static bool is_whole(const struct merge_ring *ring, const struct pmuctl_record *header,
		     uint64_t room)
{
	return header->size >= sizeof(*header) && header->size % sizeof(uint64_t) == 0 &&
	       header->size <= room && room <= ring->size;
}

/* Look at the record at the tail, and return whether it belongs to this pass. */
static bool peek(struct merge *merge, struct merge_ring *ring)
{
	if (ring->tail == ring->head)
		return false;
	copy_out(ring, ring->tail, &ring->next, sizeof(ring->next));
	if (is_whole(ring, &ring->next, ring->head - ring->tail))
		return ring->next.time < merge->limit;
	merge->damaged = true;
	move_tail(ring, ring->head);
	return false;
}

static void sift_down(struct merge *merge, size_t at)
{
	struct merge_ring **heap = merge->heap, *ring = heap[at];

	for (size_t child; (child = 2 * at + 1) < merge->due; at = child) {
		if (child + 1 < merge->due && heap[child + 1]->next.time < heap[child]->next.time)
			child++;
		if (ring->next.time <= heap[child]->next.time)
			break;
		heap[at] = heap[child];
	}
	heap[at] = ring;
}

void merge_begin(struct merge *merge, uint64_t limit)
{
	merge->limit = limit;
	merge->due = 0;
	merge->holding = false;
	for (struct merge_ring *ring = merge->rings; ring < merge->rings + merge->count; ring++) {
		ring->head = load_head(ring);
		if (peek(merge, ring))
			merge->heap[merge->due++] = ring;
	}
	for (size_t at = merge->due / 2; at--;)
		sift_down(merge, at);
}

const struct pmuctl_record *merge_next(struct merge *merge, uint32_t *cpu)
{
	struct merge_ring *ring;
	size_t offset;

	if (merge->holding) {
		ring = merge->heap[0];
		move_tail(ring, ring->tail + ring->next.size);
		if (!peek(merge, ring))
			merge->heap[0] = merge->heap[--merge->due];
		sift_down(merge, 0);
	}
	merge->holding = merge->due;
	if (!merge->due)
		return NULL;
	ring = merge->heap[0];
	*cpu = ring->cpu;
	offset = ring->tail & (ring->size - 1);
	if (ring->next.size <= ring->size - offset)
		return (const void *)(ring->data + offset);
	merge->joined = array_reserve(merge->joined, &merge->joined_size, ring->next.size, 1);
	copy_out(ring, ring->tail, merge->joined, ring->next.size);
	return merge->joined;
}

/* As much of a record as a look ahead needs. */
union preview {
	struct pmuctl_record header;
	struct pmuctl_task_change change;
	char bytes[PREVIEW_SIZE];
};

static bool look_ahead(const struct merge *merge, uint16_t type,
		       bool (*matches)(const union preview *record, const void *wanted),
		       const void *wanted)
{
	for (const struct merge_ring *ring = merge->rings; ring < merge->rings + merge->count; ring++) {
		bool held = merge->holding && ring == merge->heap[0];
		uint64_t at = ring->tail + (held ? ring->next.size : 0), head = load_head(ring);
		union preview record;

		for (; at != head; at += record.header.size) {
			copy_out(ring, at, &record, sizeof(record.header));
			if (!is_whole(ring, &record.header, head - at))
				break;
			if (record.header.type != type)
				continue;
			copy_out(ring, at, &record, sizeof(record));
			if (matches(&record, wanted))
				return true;
		}
	}
	return false;
}

static bool is_exec_of(const union preview *record, const void *pid)
{
	return record->header.pid == *(const uint32_t *)pid &&
	       record->change.flags & PMUCTL_TASK_EXEC;
}

bool merge_has_exec(const struct merge *merge, uint32_t pid)
{
	return look_ahead(merge, PMUCTL_RECORD_NAME, is_exec_of, &pid);
}

/* A name that lies beyond the preview may be any. */
static bool has_name(const union preview *record, const void *name)
{
	size_t at = record->header.payload;

	return at >= sizeof(*record) || !strncmp(record->bytes + at, name, sizeof(*record) - at);
}

bool merge_has_module(const struct merge *merge, const char *name)
{
	return look_ahead(merge, PMUCTL_RECORD_MODULE, has_name, name);
}

struct merge_totals merge_totals(const struct merge *merge)
{
	struct merge_totals totals = {};

	for (size_t i = 0; i < merge->count; i++) {
		totals.missed_samples +=
			__atomic_load_n(&merge->rings[i].shared->missed_samples, __ATOMIC_ACQUIRE);
		totals.lost_samples += merge->rings[i].shared->lost_samples;
		totals.lost_records += merge->rings[i].shared->lost_records;
		totals.throttled_samples += merge->rings[i].shared->throttled_samples;
	}
	return totals;
}

void merge_clear(struct merge *merge)
{
	for (size_t i = 0; i < merge->count; i++)
		munmap(merge->rings[i].shared, merge->rings[i].length);
	free(merge->rings);
	free(merge->heap);
	free(merge->joined);
	*merge = (struct merge){};
}
