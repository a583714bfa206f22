// SPDX-License-Identifier: GPL-2.0
/* Very many monitors on one task make each pass long. No call may multiply that. */
#include "common/harness.h"

#define NR_MONITORS	250
#define NR_RESETS	20

static struct mon mons[NR_MONITORS];

static void measure(pid_t pid, uint32_t flags)
{
	for (int i = 0; i < NR_MONITORS; i++) {
		mon_init(&mons[i], PMUCTL_TARGET_THREAD, pid, flags);
		mon_add_four_events(&mons[i]);
		mon_configure(&mons[i]);
	}
}

/* A pass takes about 50 us, so one for each monitor would be over 10 ms. */
TEST(exec_starts_them_all_in_one_pass)
{
	static struct script script;
	uint64_t began;
	pid_t pid;

	NEED(NEED_PMU | NEED_CLOCK);
	pin_to_cpu(test_cpu(0));
	script_exec_loop(&script, 1000, 50000);
	pid = script_spawn(&script);
	measure(pid, PMUCTL_CONFIG_START_ON_EXEC);
	began = clock_ns(CLOCK_MONOTONIC);
	script_finish(pid);
	EXPECT_LT(clock_ns(CLOCK_MONOTONIC) - began, 5 * MILLISECOND);

	/* The loop alone takes 100 us. */
	for (int i = 0; i < NR_MONITORS; i++)
		ASSERT_GT(mon_read(&mons[i])->time_enabled, 100 * MICROSECOND);
}

/* Each finds that CPU resting after the last. */
TEST(calls_reach_a_cpu_that_rests)
{
	pid_t busy;

	NEED(NEED_PMU | NEED_SMP | NEED_CLOCK);
	pin_to_cpu(test_cpu(0));
	busy = start_busy_process(test_cpu(1));
	measure(busy, 0);
	for (int i = 0; i < NR_MONITORS; i++)
		mon_start(&mons[i]);
	for (int i = 0; i < NR_RESETS; i++) {
		mon_stop(&mons[i]);
		EXPECT_GT(mon_read(&mons[i])->time_enabled, 0);
		mon_reset(&mons[i]);
		EXPECT_EQ(0, mon_read(&mons[i])->time_enabled);
	}
	end_process(busy);
}

TEST_HARNESS_MAIN
