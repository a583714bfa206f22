// SPDX-License-Identifier: GPL-2.0
/* Loading and unloading the module over and over leaves the PMU as it was. */
#include "common/harness.h"
#include "common/modules.h"
#include "common/peer.h"
#include "common/registers.h"

#define ROUNDS		200
#define PERIOD		40009
#define ITERATIONS	50000

static struct capture capture;
static struct mon mon;

/* The monitor is still running, on every CPU, when it is closed. */
static void sample_and_close(struct __test_metadata *_metadata)
{
	static struct mon wide;

	mon_init(&mon, PMUCTL_TARGET_THREAD, 0, 0);
	mon_add_sampled_loop(&mon, PERIOD);
	capture_open(&capture, &mon);
	counted_spin(mon.fd, ITERATIONS);
	ASSERT_TRUE(EXPECT_ACCOUNTED(&capture, 1));
	ASSERT_TRUE(EXPECT_LOOP(mon.counts, ITERATIONS));
	ASSERT_GT(capture.delivered, 0);

	mon_init(&wide, PMUCTL_TARGET_CPUS, 0, 0);
	mon_add_sampled(&wide, PMUCTL_TYPE_GENERIC, PMUCTL_BRANCHES, 0, PERIOD);
	wide.config.ring_size = 4096;
	mon_configure(&wide);
	mon_start(&wide);
	capture_close(&capture);
	mon_close(&wide);
}

TEST(load_sample_close_unload)
{
	struct pmu_registers *found;
	int module, perf;

	NEED(NEED_SAMPLING | NEED_PERF | NEED_MSR | NEED_UNLOAD);
	module = must(open_module_file("pmuctl.ko"));
	found = allocate(nr_test_cpus(), sizeof(*found));
	for (int i = 0; i < nr_test_cpus(); i++) {
		found[i] = read_pmu_registers(test_cpu(i));
		/* What was counted is nobody else's business, so counters are handed back empty. */
		memset(found[i].counts, 0, sizeof(found[i].counts));
	}

	unload_module("pmuctl");
	for (int round = 0; round < ROUNDS; round++) {
		pin_to_cpu(test_cpu(round));
		load_module(module);
		sample_and_close(_metadata);
		unload_module("pmuctl");
	}
	/* Only to ask it which registers there are. */
	load_module(module);
	for (int i = 0; i < nr_test_cpus(); i++) {
		struct pmu_registers left = read_pmu_registers(test_cpu(i));

		EXPECT_EQ(0, memcmp(&found[i], &left, sizeof(left)));
	}
	free(found);

	unload_module("pmuctl");
	perf = must(perf_open_self(PERF_COUNT_HW_INSTRUCTIONS));
	for (int i = 0; i < nr_test_cpus(); i++) {
		pin_to_cpu(test_cpu(i));
		EXPECT_COUNT(perf_count_spin(perf, ITERATIONS), 2UL * ITERATIONS);
	}
	close(perf);
	load_module(module);
}

TEST_HARNESS_MAIN
