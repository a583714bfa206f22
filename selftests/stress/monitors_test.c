// SPDX-License-Identifier: GPL-2.0
/* Very many monitors on one task make each pass long. No call may multiply that. */
#include "common/harness.h"

#define NR_MONITORS	250
#define NR_RESETS	200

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

static uint64_t time_resets(void)
{
	uint64_t began = clock_ns(CLOCK_MONOTONIC);

	for (int i = 0; i < NR_RESETS; i++)
		mon_reset(&mons[0]);
	return clock_ns(CLOCK_MONOTONIC) - began;
}

/* Its busy task retires an instruction a nanosecond, in the time that our calls leave it. */
TEST(a_user_gets_a_quarter_of_another_cpu)
{
	struct mon *gauge = &mons[NR_MONITORS - 1];
	uint64_t before, elapsed;
	pid_t busy;

	NEED(NEED_PMU | NEED_ROOT | NEED_SMP | NEED_CLOCK);
	pin_to_cpu(test_cpu(0));
	for (int i = 0; i < NR_MONITORS; i++)
		mon_init(&mons[i], PMUCTL_TARGET_THREAD, 0, 0);
	become_user(FIRST_USER);
	busy = start_busy_process(test_cpu(1));
	for (struct mon *mon = mons; mon <= gauge; mon++) {
		mon->config.target_id = busy;
		if (mon == gauge)
			mon_add(mon, PMUCTL_TYPE_GENERIC, PMUCTL_INSTRUCTIONS,
				USER_ONLY | PMUCTL_EVENT_PINNED);
		else
			mon_add_four_events(mon);
		mon_configure(mon);
	}
	for (int i = 0; i < NR_MONITORS; i++)
		mon_start(&mons[i]);

	before = mon_read(gauge)->raw;
	elapsed = time_resets();
	EXPECT_GT(mon_read(gauge)->raw - before, elapsed * 2 / 3);

	/* A call that had to queue has still done its work. */
	mon_stop(&mons[0]);
	mon_reset(&mons[0]);
	EXPECT_EQ(0, mon_read(&mons[0])->time_enabled);
	EXPECT_GT(mon_read(&mons[1])->time_enabled, elapsed / 2);
	end_process(busy);
}

TEST_HARNESS_MAIN
