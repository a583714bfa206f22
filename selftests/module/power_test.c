// SPDX-License-Identifier: GPL-2.0
/* CPUs that go offline and come back, and a machine that sleeps. */
#include "common/harness.h"

#define PERIOD		200003
#define ITERATIONS	500000
#define MEM_SLEEP	"/sys/power/mem_sleep"

static struct capture capture;
static struct script script;
static struct mon mon;
static char *online;

static void request_sampled_loop(enum pmuctl_target target, pid_t id)
{
	mon_init(&mon, target, id, 0);
	mon_add_sampled_loop(&mon, PERIOD);
}

static void add_write(const char *path, const char *text)
{
	script_add(&script, ITERATIONS, SYS_write, must(open(path, O_WRONLY)), (long)text,
		   strlen(text));
}

static void need_second_cpu(struct __test_metadata *_metadata)
{
	NEED(NEED_SAMPLING | NEED_HOTPLUG);
	online = cpu_online_file(test_cpu(1));
	restore_at_exit(online);
	pin_to_cpu(test_cpu(0));
}

TEST(cpu_comes_after_the_configure_and_goes_under_the_task)
{
	uint64_t iterations;

	need_second_cpu(_metadata);
	must(write_number(online, 0));
	request_sampled_loop(PMUCTL_TARGET_THREAD, 0);
	capture_open(&capture, &mon);
	for (int i = 0; i < 2; i++) {
		add_write(online, "1");
		script_migrate(&script, ITERATIONS, test_cpu(1));
		add_write(online, "0");
	}
	iterations = script_count(&script, mon.fd);

	EXPECT_GT(capture.rings[test_cpu(1)]->head, 0);
	EXPECT_ACCOUNTED(&capture, 2);
	EXPECT_LOOP(mon.counts, iterations);
	EXPECT_EQ(0, capture.lost_samples);
}

TEST(cpu_target_counts_while_the_cpu_is_online)
{
	uint64_t before;

	need_second_cpu(_metadata);
	request_sampled_loop(PMUCTL_TARGET_CPUS, 0);
	mon_add_software(&mon, PMUCTL_CPU_CLOCK);
	mon_choose_cpu(&mon, test_cpu(1));
	capture_open(&capture, &mon);
	mon_start(&mon);

	for (uint64_t round = 1; round <= 2; round++) {
		pin_to_cpu(test_cpu(1));
		spin(ITERATIONS);
		pin_to_cpu(test_cpu(0));
		must(write_number(online, 0));

		EXPECT_ACCOUNTED(&capture, 1);
		EXPECT_STATUS(&mon.counts[1], PMUCTL_COUNT_EXACT, PMUCTL_REASON_NONE);
		EXPECT_BETWEEN(mon.counts[1].value, round * ITERATIONS,
			       machine_has(NEED_EXACT) ? round * ITERATIONS + 20000 : UINT64_MAX);
		before = mon.counts[2].value;
		sleep_ns(10 * MILLISECOND);
		EXPECT_EQ(before, mon_read(&mon)[2].value);
		must(write_number(online, 1));
	}
}

/* The module cannot reach the CPU to give its PMU back, so it must do so as it goes. */
TEST(closed_while_a_cpu_is_offline)
{
	need_second_cpu(_metadata);
	request_sampled_loop(PMUCTL_TARGET_CPUS, 0);
	mon_configure(&mon);
	mon_start(&mon);
	must(write_number(online, 0));
	mon_close(&mon);
	must(write_number(online, 1));

	pin_to_cpu(test_cpu(1));
	mon_open_loop(&mon, PMUCTL_TARGET_THREAD, 0, 0);
	EXPECT_EQ(device_info(test_cpu(0)).firmware_counters,
		  device_info(test_cpu(1)).firmware_counters);
	counted_spin(mon.fd, ITERATIONS);
	EXPECT_LOOP(mon_read(&mon), ITERATIONS);
}

static void need_suspend(struct __test_metadata *_metadata)
{
	NEED(NEED_SAMPLING | NEED_COUNTERS | NEED_SUSPEND);
	if (!access(MEM_SLEEP, F_OK))
		restore_at_exit(MEM_SLEEP);
	if (write_text(MEM_SLEEP, "deep"))
		SKIP(_exit(KSFT_SKIP), "needs suspend: the machine has no S3");
	/* Only the emulator wakes by itself; the test machine under KVM does not. */
	if (!machine_has(NEED_METER)) {
		must(write_text("/sys/class/rtc/rtc0/wakealarm", "0"));
		must(write_text("/sys/class/rtc/rtc0/wakealarm", "+10"));
	}
	pin_to_cpu(0);
}

TEST(suspend_while_counting_and_sampling)
{
	struct mon wide;
	uint64_t iterations;

	need_suspend(_metadata);
	mon_init(&wide, PMUCTL_TARGET_CPUS, 0, 0);
	mon_choose_cpu(&wide, 0);
	mon_add_generic(&wide, PMUCTL_BRANCHES, USER_ONLY);
	mon_configure(&wide);
	mon_start(&wide);
	request_sampled_loop(PMUCTL_TARGET_THREAD, 0);
	capture_open(&capture, &mon);

	add_write("/sys/power/state", "mem");
	script_migrate(&script, ITERATIONS, test_cpu(1));
	script_migrate(&script, ITERATIONS, 0);
	iterations = script_count(&script, mon.fd);

	EXPECT_ACCOUNTED(&capture, 2);
	EXPECT_LOOP(mon.counts, iterations);
	EXPECT_EQ(0, capture.lost_samples);
	EXPECT_LT(mon.counts[0].time_enabled, 5 * SECOND);
	EXPECT_STATUS(mon_read(&wide), PMUCTL_COUNT_EXACT, PMUCTL_REASON_NONE);
	EXPECT_BETWEEN(wide.counts[0].value, 2ULL * ITERATIONS,
		       machine_has(NEED_EXACT) ? iterations + 50000 : 100 * SECOND);
}

TEST_HARNESS_MAIN
