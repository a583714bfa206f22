// SPDX-License-Identifier: GPL-2.0
/* The ring reader on the module's rings: waiting, flushing and forks. */
#include <sys/mman.h>

#include "support.h"

#define NR_SAMPLES	10

static struct pmuctl_monitor *monitor;
static struct pmuctl_rings *rings;

/* The watermark is so low that one sample reaches it. */
static void take_samples(void)
{
	struct pmuctl_config config = { .ring_size = 4096, .wakeup_bytes = 8 };
	struct pmuctl_error error;

	pin_to_cpu(test_cpu(0));
	monitor = try_open("branches/period=100000/u", 0, config, &error);
	rings = monitor ? pmuctl_rings_open(monitor, &error) : NULL;
	if (!rings)
		fatal("%s", error.message);
	counted_spin(pmuctl_fd(monitor), NR_SAMPLES * 100000 + 50000);
}

TEST(a_pass_after_a_flush_has_every_older_record)
{
	const struct pmuctl_record *record;
	uint64_t flushed, samples = 0;

	NEED(NEED_SAMPLING);
	take_samples();
	EXPECT_EQ(PMUCTL_RINGS_READY, pmuctl_rings_wait(rings, 0));
	ASSERT_EQ(0, pmuctl_rings_flush(rings, &flushed));
	EXPECT_LE(flushed, clock_ns(CLOCK_MONOTONIC));
	while (pmuctl_rings_next(rings, &record, NULL) > 0)
		samples += record->type == PMUCTL_RECORD_SAMPLE && record->time <= flushed;
	EXPECT_EQ(NR_SAMPLES, samples);
	EXPECT_EQ(0, pmuctl_rings_wait(rings, 0));
}

TEST(a_forked_child_that_closes_them_keeps_its_own_memory)
{
	const struct pmuctl_record *record;
	pid_t child;

	NEED(NEED_SAMPLING);
	take_samples();
	ASSERT_EQ(1, pmuctl_rings_next(rings, &record, NULL));
	child = must(fork());
	if (!child) {
		void *page = (void *)((uintptr_t)record & ~4095UL);

		if (mmap(page, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1,
			 0) != page)
			_exit(2);
		pmuctl_rings_close(rings);
		_exit(msync(page, 1, MS_ASYNC) != 0);
	}
	EXPECT_EQ(0, wait_for(child));
}

TEST_HARNESS_MAIN
