// SPDX-License-Identifier: GPL-2.0
/*
 * The per-CPU rings. A ring is written by its own CPU, inside a pass or in an
 * NMI that found none under way, so writers never nest and take no lock.
 */
#include <linux/nospec.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "quota.h"
#include "ring.h"
#include "sample.h"

static size_t state_size(const struct pmuctl_monitor *monitor)
{
	return sizeof(struct pmuctl_ring_state) +
	       max_t(size_t, pmuctl_sample_room(monitor), sizeof(struct pmuctl_mapping) + PATH_MAX);
}

static struct pmuctl_ring_state *alloc_ring(struct pmuctl_monitor *monitor, u32 id)
{
	struct pmuctl_ring_state *ring;

	ring = kvzalloc_node(state_size(monitor), GFP_KERNEL_ACCOUNT, cpu_to_node(id));
	if (!ring)
		return NULL;
	/* Not vmalloc_user(), which is charged to no cgroup and fills the log when it fails. */
	ring->shared = __vmalloc(pmuctl_ring_length(monitor),
				 GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN);
	if (!ring->shared) {
		kvfree(ring);
		return NULL;
	}
	ring->data = (u8 *)ring->shared + PAGE_SIZE;
	ring->shared->data_offset = PAGE_SIZE;
	ring->shared->data_size = monitor->ring_size;
	return ring;
}

/**
 * pmuctl_rings_alloc() - give a monitor its rings
 * @monitor: being configured
 *
 * Context: may sleep.
 * Return: 0, or the reason for a refusal.
 */
u32 pmuctl_rings_alloc(struct pmuctl_monitor *monitor)
{
	u64 bytes = (pmuctl_ring_length(monitor) + state_size(monitor)) * num_present_cpus();
	u32 id;

	if (!pmuctl_quota_charge(monitor, bytes))
		return PMUCTL_REASON_MEMORY_LIMIT;
	monitor->ring_bytes = bytes;
	/* Better a refusal than the out-of-memory killer. */
	if (bytes >> PAGE_SHIFT > si_mem_available() / 2)
		return PMUCTL_REASON_NO_MEMORY;

	monitor->rings = kcalloc(nr_cpu_ids, sizeof(*monitor->rings), GFP_KERNEL_ACCOUNT);
	if (!monitor->rings)
		return PMUCTL_REASON_NO_MEMORY;
	for_each_present_cpu(id) {
		monitor->rings[id] = alloc_ring(monitor, id);
		if (!monitor->rings[id])
			return PMUCTL_REASON_NO_MEMORY;
	}
	return 0;
}

/**
 * pmuctl_rings_free() - free the rings of a monitor that is closing
 * @monitor: with no context on any CPU
 *
 * Context: may sleep.
 */
void pmuctl_rings_free(struct pmuctl_monitor *monitor)
{
	u32 id;

	pmuctl_quota_refund(monitor, monitor->ring_bytes);
	if (!monitor->rings)
		return;
	/* Writers look at monitor->closing with interrupts off. Wait out those that missed it. */
	kick_all_cpus_sync();
	for (id = 0; id < nr_cpu_ids; id++) {
		if (monitor->rings[id])
			vfree(monitor->rings[id]->shared);
		kvfree(monitor->rings[id]);
	}
	kfree(monitor->rings);
}

/**
 * pmuctl_ring_mmap() - map one CPU's ring
 * @monitor: configured
 * @vma: shared
 * @offset: from the start of CPU 0's
 *
 * Context: mmap_lock is held.
 * Return: 0 or an error.
 */
int pmuctl_ring_mmap(struct pmuctl_monitor *monitor, struct vm_area_struct *vma, u64 offset)
{
	u64 length = pmuctl_ring_length(monitor);
	u64 at, id = offset / length;
	int error = 0;

	if (!monitor->rings || offset % length || vma->vm_end - vma->vm_start != length)
		return -EINVAL;
	if (id >= nr_cpu_ids)
		return -ENXIO;
	id = array_index_nospec(id, nr_cpu_ids);
	if (!monitor->rings[id])
		return -ENXIO;
	for (at = 0; at < length && !error; at += PAGE_SIZE) {
		error = vm_insert_page(vma, vma->vm_start + at,
				       vmalloc_to_page((u8 *)monitor->rings[id]->shared + at));
		cond_resched();
	}
	return error;
}

/* A tail that makes no sense reads as a full ring. */
static u64 unread_bytes(const struct pmuctl_monitor *monitor, const struct pmuctl_ring_state *ring)
{
	/* Pairs with the reader's release: it has finished with what we overwrite. */
	u64 tail = smp_load_acquire(&ring->shared->tail);

	return min_t(u64, READ_ONCE(ring->head) - tail, monitor->ring_size);
}

/**
 * pmuctl_ring_poll() - ask for a wake-up, and say whether one is due already
 * @monitor: with rings
 *
 * Context: any.
 * Return: whether some ring wants reading.
 */
bool pmuctl_ring_poll(struct pmuctl_monitor *monitor)
{
	u32 id;

	/* Pairs with the barrier in wake(): we see its record, or it sees our wish. */
	smp_store_mb(monitor->wake_wanted, true);
	for (id = 0; id < nr_cpu_ids; id++) {
		const struct pmuctl_ring_state *ring = monitor->rings[id];

		if (ring && unread_bytes(monitor, ring) >=
			    (READ_ONCE(ring->overrun) ? 1 : monitor->wakeup_bytes))
			return true;
	}
	return false;
}

static void wake(struct pmuctl_monitor *monitor)
{
	smp_mb(); /* Pairs with pmuctl_ring_poll(). */
	if (READ_ONCE(monitor->wake_wanted)) {
		WRITE_ONCE(monitor->wake_wanted, false);
		irq_work_queue(&monitor->alarm);
	}
}

/**
 * pmuctl_ring_note_lost() - count what could not be written
 * @cpu: this CPU
 * @monitor: with rings
 * @samples: how many
 * @records: how many of other types
 *
 * Context: a pass, or NMI.
 */
void pmuctl_ring_note_lost(struct pmuctl_cpu *cpu, struct pmuctl_monitor *monitor, u64 samples,
			   u64 records)
{
	struct pmuctl_ring_state *ring = monitor->rings[cpu->id];

	cpu->health[PMUCTL_HEALTH_LOST_SAMPLES] += samples;
	if (!ring) {
		/* This CPU was plugged in after the configure. Any other reason is worse. */
		cmpxchg(&monitor->partial, 0, PMUCTL_REASON_NO_RING);
		return;
	}
	ring->lost_samples += samples;
	ring->lost_records += records;
	WRITE_ONCE(ring->shared->lost_samples, ring->lost_samples);
	WRITE_ONCE(ring->shared->lost_records, ring->lost_records);
	if (!ring->untold) {
		ring->untold = true;
		pmuctl_monitor_announce(monitor, PMUCTL_NEWS_LOSS);
	}
}

/**
 * pmuctl_ring_note_missed() - count, among the lost, samples that could not be taken
 * @cpu: this CPU
 * @monitor: with rings
 * @samples: how many
 *
 * Context: a pass, or NMI.
 */
void pmuctl_ring_note_missed(struct pmuctl_cpu *cpu, struct pmuctl_monitor *monitor, u64 samples)
{
	struct pmuctl_ring_state *ring = monitor->rings[cpu->id];

	pmuctl_ring_note_lost(cpu, monitor, samples, 0);
	if (!ring)
		return;
	ring->missed_samples += samples;
	/* After the total, so that a reader who loads this first never sees it exceed that. */
	smp_store_release(&ring->shared->missed_samples, ring->missed_samples);
}

/**
 * pmuctl_ring_note_throttled() - count samples that were not taken
 * @cpu: this CPU
 * @monitor: with rings
 * @samples: how many
 *
 * Context: a pass, or NMI.
 */
void pmuctl_ring_note_throttled(struct pmuctl_cpu *cpu, struct pmuctl_monitor *monitor, u64 samples)
{
	struct pmuctl_ring_state *ring = monitor->rings[cpu->id];

	if (!ring)
		return;
	ring->throttled_samples += samples;
	WRITE_ONCE(ring->shared->throttled_samples, ring->throttled_samples);
}

static __always_inline void append(struct pmuctl_ring_state *ring, u32 ring_size,
				   const void *record, u32 size)
{
	u32 at = ring->head & (ring_size - 1);
	u32 first = min(size, ring_size - at);

	/* A bare sample is the commonest record, and a constant length needs no call. */
	if (first == sizeof(struct pmuctl_sample))
		memcpy(ring->data + at, record, sizeof(struct pmuctl_sample));
	else
		memcpy(ring->data + at, record, first);
	if (unlikely(first < size))
		memcpy(ring->data, record + first, size - first);
	WRITE_ONCE(ring->head, ring->head + size);
}

static void tell_losses(struct pmuctl_ring_state *ring, u32 ring_size, u64 time)
{
	struct pmuctl_lost lost = {
		.header = {
			.size = sizeof(lost),
			.type = PMUCTL_RECORD_LOST,
			.payload = sizeof(lost),
			.time = time,
		},
		.samples = ring->lost_samples - ring->told_samples,
		.records = ring->lost_records - ring->told_records,
	};

	append(ring, ring_size, &lost, sizeof(lost));
	ring->told_samples = ring->lost_samples;
	ring->told_records = ring->lost_records;
	ring->untold = false;
	WRITE_ONCE(ring->overrun, false);
}

/**
 * pmuctl_ring_write() - add a record to this CPU's ring, or count it as lost
 * @cpu: this CPU
 * @monitor: with rings
 * @record: whole
 *
 * Context: a pass, or NMI.
 */
void pmuctl_ring_write(struct pmuctl_cpu *cpu, struct pmuctl_monitor *monitor,
		       const struct pmuctl_record *record)
{
	struct pmuctl_ring_state *ring = monitor->rings[cpu->id];
	bool sample = record->type == PMUCTL_RECORD_SAMPLE;
	u64 filled = U64_MAX;

	if (likely(ring))
		filled = unread_bytes(monitor, ring) + record->size +
			 (ring->untold ? sizeof(struct pmuctl_lost) : 0);
	if (unlikely(filled > monitor->ring_size)) {
		pmuctl_ring_note_lost(cpu, monitor, sample, !sample);
		if (ring) {
			WRITE_ONCE(ring->overrun, true);
			wake(monitor);
		}
		return;
	}

	if (unlikely(ring->untold))
		tell_losses(ring, monitor->ring_size, record->time);
	append(ring, monitor->ring_size, record, record->size);
	/* Pairs with the reader's acquire. */
	smp_store_release(&ring->shared->head, ring->head);
	if (filled >= monitor->wakeup_bytes)
		wake(monitor);
}
