// SPDX-License-Identifier: GPL-2.0
/* The library's ring reader, against rings that the test writes in a file. */
#include <sys/mman.h>

#include "common/harness.h"
#include "lib/internal.h"

#define NR_RINGS	3
#define DATA_OFFSET	4096
#define DATA_SIZE	4096
#define RING_LENGTH	(DATA_OFFSET + DATA_SIZE)

FIXTURE(rings) {
	struct pmuctl_monitor monitor;
	struct pmuctl_ring *ring[NR_RINGS];
	struct pmuctl_rings *rings;
};

FIXTURE_SETUP(rings)
{
	int fd = must(memfd_create("rings", 0));

	must(ftruncate(fd, (off_t)NR_RINGS * RING_LENGTH));
	for (off_t cpu = 0; cpu < NR_RINGS; cpu++) {
		self->ring[cpu] = mmap(NULL, RING_LENGTH, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
				       cpu * RING_LENGTH);
		ASSERT_NE(MAP_FAILED, self->ring[cpu]);
		self->ring[cpu]->data_offset = DATA_OFFSET;
		self->ring[cpu]->data_size = DATA_SIZE;
	}
	self->monitor = (struct pmuctl_monitor){
		.fd = fd,
		.config.ring_length = RING_LENGTH,
		.info = { .size = sizeof(struct pmuctl_info), .nr_cpus = NR_RINGS },
	};
	self->rings = pmuctl_rings_open(&self->monitor, NULL);
	ASSERT_NE(NULL, self->rings);
}

FIXTURE_TEARDOWN(rings)
{
}

/* Every word of a record after the first holds its serial number. */
static bool put(struct pmuctl_ring *ring, uint32_t size, uint64_t serial)
{
	uint64_t *words = (void *)((char *)ring + DATA_OFFSET);

	if (ring->head + size - ring->tail > DATA_SIZE)
		return false;
	for (uint32_t at = 0; at < size; at += 8)
		words[(ring->head + at) % DATA_SIZE / 8] = at ? serial : size;
	ring->head += size;
	return true;
}

static bool is_whole(const struct pmuctl_record *record, uint64_t serial)
{
	const uint64_t *words = (const void *)record;

	for (uint32_t i = 1; i < record->size / 8; i++)
		if (words[i] != serial)
			return false;
	return true;
}

TEST_F(rings, records_arrive_whole_and_in_order_while_the_writer_runs)
{
	uint64_t written[NR_RINGS] = {}, taken[NR_RINGS] = {};
	const struct pmuctl_record *record;
	unsigned int seed = 1, cpu;

	for (int step = 0; step < 20000; step++) {
		int result = pmuctl_rings_next(self->rings, &record, &cpu);

		ASSERT_GE(result, 0);
		/* Fill all the space handed back: it must not include the record in hand. */
		for (int i = 0; step < 19000 && i < NR_RINGS; i++)
			while (put(self->ring[i], 24 + 8 * (rand_r(&seed) % 200), written[i]))
				written[i]++;
		if (result)
			ASSERT_TRUE(is_whole(record, taken[cpu]++));
	}
	for (cpu = 0; cpu < NR_RINGS; cpu++) {
		EXPECT_GT(written[cpu], 1000);
		EXPECT_EQ(written[cpu], taken[cpu]);
		EXPECT_EQ(self->ring[cpu]->head, self->ring[cpu]->tail);
	}
}

TEST_F(rings, a_damaged_ring_is_reported_and_the_others_go_on)
{
	const struct pmuctl_record *record;
	unsigned int cpu;

	self->ring[0]->head = 64;
	put(self->ring[1], 32, 1);
	self->ring[1]->head += 2ULL * DATA_SIZE;
	put(self->ring[2], 32, 7);
	EXPECT_EQ(-EBADMSG, pmuctl_rings_next(self->rings, &record, &cpu));
	EXPECT_EQ(-EBADMSG, pmuctl_rings_next(self->rings, &record, &cpu));
	ASSERT_EQ(1, pmuctl_rings_next(self->rings, &record, &cpu));
	EXPECT_TRUE(cpu == 2 && is_whole(record, 7));
	EXPECT_EQ(0, pmuctl_rings_next(self->rings, &record, &cpu));
}

TEST_F(rings, losses_are_summed)
{
	for (int cpu = 0; cpu < NR_RINGS; cpu++) {
		self->ring[cpu]->lost_samples = 2;
		self->ring[cpu]->missed_samples = 1;
		self->ring[cpu]->lost_records = 10;
		self->ring[cpu]->throttled_samples = 100;
	}
	EXPECT_EQ(6, pmuctl_rings_lost_samples(self->rings));
	EXPECT_EQ(3, pmuctl_rings_missed_samples(self->rings));
	EXPECT_EQ(30, pmuctl_rings_lost_records(self->rings));
	EXPECT_EQ(300, pmuctl_rings_throttled_samples(self->rings));
}

TEST_HARNESS_MAIN
