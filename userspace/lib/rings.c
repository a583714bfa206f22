// SPDX-License-Identifier: MIT
/* The reader's side of the per-CPU rings. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "internal.h"

/* A pass hands space back at least this many times per ring's worth of records. */
#define RELEASES_PER_RING	16

struct ring {
	struct pmuctl_ring *shared;
	const char *data;
	uint64_t size;
	uint64_t position;		/* just past the last record given out */
	uint64_t released;		/* the tail that the kernel has been told */
	unsigned int cpu;
};

struct pmuctl_rings {
	int fd;
	pid_t mapper;
	size_t map_length;
	void *joined;			/* a record that wrapped, in one piece */
	size_t joined_size;
	bool draining;			/* the pass has reached all[current], and @end is set */
	unsigned int current;
	uint64_t end;
	unsigned int count;
	struct ring all[];
};

static int map_ring(struct pmuctl_rings *rings, const struct pmuctl_config *config,
		    unsigned int cpu)
{
	struct pmuctl_ring *shared;

	shared = mmap64(NULL, rings->map_length, PROT_READ | PROT_WRITE, MAP_SHARED, rings->fd,
			config->ring_offset + cpu * config->ring_length);
	if (shared == MAP_FAILED)
		return errno == ENXIO ? 0 : -errno;
	rings->all[rings->count++] = (struct ring){
		.shared = shared,
		.data = (const char *)shared + shared->data_offset,
		.size = shared->data_size,
		.position = shared->tail,
		.released = shared->tail,
		.cpu = cpu,
	};
	return 0;
}

struct pmuctl_rings *pmuctl_rings_open(struct pmuctl_monitor *monitor, struct pmuctl_error *error)
{
	unsigned int nr_cpus = pmuctl_monitor_info(monitor)->nr_cpus;
	struct pmuctl_rings *rings;

	if (!monitor->config.ring_length) {
		pmuctl__fail(error, EINVAL, PMUCTL_REASON_BAD_RING,
			     "this monitor has no rings; set ring_size when opening it");
		return NULL;
	}
	rings = calloc(1, sizeof(*rings) + nr_cpus * sizeof(rings->all[0]));
	if (!rings) {
		pmuctl__fail_memory(error);
		return NULL;
	}
	rings->fd = monitor->fd;
	rings->mapper = getpid();
	rings->map_length = monitor->config.ring_length;
	for (unsigned int cpu = 0; cpu < nr_cpus; cpu++) {
		int result = map_ring(rings, &monitor->config, cpu);

		if (result) {
			pmuctl_rings_close(rings);
			pmuctl__fail(error, -result, 0,
				     "cannot map the ring of CPU %u: %s; use smaller rings, or raise 'ulimit -v'",
				     cpu, strerror(-result));
			return NULL;
		}
	}
	return rings;
}

void pmuctl_rings_close(struct pmuctl_rings *rings)
{
	if (!rings)
		return;
	/* A forked child has no rings, and may have put something else at their addresses. */
	if (rings->mapper != getpid())
		rings->count = 0;
	for (unsigned int i = 0; i < rings->count; i++)
		munmap(rings->all[i].shared, rings->map_length);
	free(rings->joined);
	free(rings);
}

int pmuctl_rings_wait(struct pmuctl_rings *rings, int timeout_ms)
{
	struct pollfd request = { .fd = rings->fd, .events = POLLIN };

	if (poll(&request, 1, timeout_ms) < 0)
		return -errno;
	if (request.revents & (POLLERR | POLLNVAL))
		return -EBADF;
	return (request.revents & POLLIN ? PMUCTL_RINGS_READY : 0) |
	       (request.revents & POLLHUP ? PMUCTL_RINGS_ENDED : 0);
}

static void release(struct ring *ring)
{
	/* Pairs with the module's load of the tail: our reads end before its writes begin. */
	__atomic_store_n(&ring->shared->tail, ring->position, __ATOMIC_RELEASE);
	ring->released = ring->position;
}

static int take_record(struct pmuctl_rings *rings, struct ring *ring,
		       const struct pmuctl_record **record)
{
	size_t offset = ring->position & (ring->size - 1);
	size_t before_wrap = ring->size - offset;
	uint64_t available = rings->end - ring->position;
	const struct pmuctl_record *start = (const void *)(ring->data + offset);
	/* Records are aligned to 8 bytes, so the size field itself never wraps. */
	uint32_t size = offset % 8 ? 0 : start->size;

	if (available > ring->size || size < sizeof(*start) || size % 8 || size > available) {
		ring->position = rings->end;
		return -EBADMSG;
	}
	if (size > before_wrap) {
		if (size > rings->joined_size) {
			void *bigger = realloc(rings->joined, size);

			if (!bigger)
				return -ENOMEM;
			rings->joined = bigger;
			rings->joined_size = size;
		}
		memcpy(rings->joined, start, before_wrap);
		memcpy((char *)rings->joined + before_wrap, ring->data, size - before_wrap);
		start = rings->joined;
	}
	ring->position += size;
	*record = start;
	return 1;
}

int pmuctl_rings_next(struct pmuctl_rings *rings, const struct pmuctl_record **record,
		      unsigned int *cpu)
{
	for (; rings->current < rings->count; rings->current++) {
		struct ring *ring = &rings->all[rings->current];

		if (!rings->draining) {
			/* Pairs with the module's store of the head, after the records. */
			rings->end = __atomic_load_n(&ring->shared->head, __ATOMIC_ACQUIRE);
			rings->draining = true;
		}
		if (ring->position != rings->end) {
			if (ring->position - ring->released >= ring->size / RELEASES_PER_RING)
				release(ring);
			if (cpu)
				*cpu = ring->cpu;
			return take_record(rings, ring, record);
		}
		if (ring->released != ring->position)
			release(ring);
		rings->draining = false;
	}
	rings->current = 0;
	return 0;
}

int pmuctl_rings_flush(struct pmuctl_rings *rings, uint64_t *time)
{
	struct pmuctl_flush request = { .size = sizeof(request) };

	if (ioctl(rings->fd, PMUCTL_IOC_FLUSH, &request))
		return -errno;
	*time = request.time;
	return 0;
}

static uint64_t sum_field(const struct pmuctl_rings *rings, size_t offset)
{
	uint64_t sum = 0;

	for (unsigned int i = 0; i < rings->count; i++) {
		const uint64_t *field = (const void *)((const char *)rings->all[i].shared + offset);

		sum += __atomic_load_n(field, __ATOMIC_ACQUIRE);
	}
	return sum;
}

uint64_t pmuctl_rings_lost_samples(const struct pmuctl_rings *rings)
{
	return sum_field(rings, offsetof(struct pmuctl_ring, lost_samples));
}

uint64_t pmuctl_rings_missed_samples(const struct pmuctl_rings *rings)
{
	return sum_field(rings, offsetof(struct pmuctl_ring, missed_samples));
}

uint64_t pmuctl_rings_lost_records(const struct pmuctl_rings *rings)
{
	return sum_field(rings, offsetof(struct pmuctl_ring, lost_records));
}

uint64_t pmuctl_rings_throttled_samples(const struct pmuctl_rings *rings)
{
	return sum_field(rings, offsetof(struct pmuctl_ring, throttled_samples));
}
