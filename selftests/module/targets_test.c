// SPDX-License-Identifier: GPL-2.0
/* Running processes and CPUs as targets, and their totals by thread and by CPU. */
#include <sys/prctl.h>

#include "common/harness.h"

#define THREADS		24
#define MAX_ROWS	1024

static struct pmuctl_count counts[MAX_ROWS][2];
static struct pmuctl_row rows[MAX_ROWS];
static struct script script, child;
static struct capture capture;
static struct mon mon;

static uint32_t read_rows(enum pmuctl_rows kind)
{
	return mon_read_rows(&mon, kind, rows, counts[0], MAX_ROWS);
}

/* Each thread makes the next, so the newest is always the one that an attach must not miss. */
TEST(attach_while_threads_are_born)
{
	struct script *relay = allocate(THREADS, sizeof(*relay));
	const uint64_t work = 100000;
	struct gate gate;

	NEED(NEED_PMU | NEED_SMP);
	gate_init(&gate);
	for (int i = 0; i < THREADS; i++) {
		if (i + 1 < THREADS)
			script_thread(&relay[i], 500, &relay[i + 1]);
		script_call(&relay[i], SYS_read, gate.wait_fd, (long)&gate.byte, 1);
		script_exit(&relay[i], work);
	}
	/* With the PMU held already, a configure is quick enough to fall among them. */
	mon_open_loop(&(struct mon){}, PMUCTL_TARGET_THREAD, 0, 0);

	for (int round = 0; round < 5; round++) {
		pid_t pid;

		pin_to_cpu(test_cpu(1));
		pid = script_spawn(relay);
		pin_to_cpu(test_cpu(0));
		mon_init(&mon, PMUCTL_TARGET_PROCESS, pid, PMUCTL_CONFIG_PER_THREAD);
		mon_add_loop_events(&mon);
		must(kill(pid, SIGCONT));
		sleep_ns(round * 60 * MICROSECOND);
		mon_configure(&mon);
		mon_start(&mon);
		gate_open(&gate, THREADS);
		EXPECT_EQ(0, wait_for(pid));

		EXPECT_BETWEEN(mon_read(&mon)[1].value, THREADS * work, THREADS * work + work / 2);
		EXPECT_EQ(THREADS, read_rows(PMUCTL_ROWS_THREAD));
		mon_close(&mon);
	}
}

TEST(rows_by_thread)
{
	static struct script threads[3];
	pid_t pid;

	NEED(NEED_PMU);
	for (int i = 0; i < 3; i++) {
		static const char * const names[] = { "first", "sec ond", "fifteen letters" };

		script_call(&threads[i], SYS_prctl, PR_SET_NAME, (long)names[i]);
		for (int turn = 0; turn < 6; turn++) {
			script_add(&threads[i], 1000ULL * (i + 1), SYS_sched_yield);
			script_migrate(&threads[i], 100, test_cpu(turn));
		}
		script_exit(&threads[i], 100);
		script_thread(&script, 5000, &threads[i]);
	}
	script_exit(&script, 100);
	pid = script_spawn(&script);
	mon_open_loop(&mon, PMUCTL_TARGET_PROCESS, pid, PMUCTL_CONFIG_PER_THREAD);
	mon_start(&mon);
	ASSERT_EQ(1, read_rows(PMUCTL_ROWS_THREAD));
	EXPECT_EQ(0, rows[0].flags);
	script_finish(pid);

	ASSERT_EQ(4, read_rows(PMUCTL_ROWS_THREAD));
	EXPECT_EQ(pid, rows[0].id);
	EXPECT_LOOP(counts[0], 15100);
	for (int i = 1; i < 4; i++) {
		EXPECT_LOOP(counts[i], script_iterations(&threads[i - 1], 0));
		EXPECT_STREQ((char *)threads[i - 1].steps[0].args[1], rows[i].name);
		EXPECT_EQ(pid, rows[i].pid);
		EXPECT_EQ(PMUCTL_ROW_EXITED, rows[i].flags);
	}
	EXPECT_EQ(counts[0][0].value + counts[1][0].value + counts[2][0].value + counts[3][0].value,
		  mon_read(&mon)->value);

	/* Too little room: the rest is left alone, and the number still told. */
	rows[2].id = 0;
	EXPECT_EQ(4, mon_read_rows(&mon, PMUCTL_ROWS_THREAD, rows, counts[0], 2));
	EXPECT_EQ(0, rows[2].id);
	EXPECT_EQ(4, mon_read_rows(&mon, PMUCTL_ROWS_THREAD, NULL, NULL, 0));
}

TEST(row_of_a_live_thread_and_its_reset)
{
	NEED(NEED_PMU);
	mon_open_loop(&mon, PMUCTL_TARGET_THREAD, 0, PMUCTL_CONFIG_PER_THREAD);
	counted_spin(mon.fd, 40000);
	mon_reset(&mon);
	counted_spin(mon.fd, 7000);
	ASSERT_EQ(1, read_rows(PMUCTL_ROWS_THREAD));
	EXPECT_LOOP(counts[0], 7000);

	mon_start(&mon);
	spin(100000);
	read_rows(PMUCTL_ROWS_THREAD);
	EXPECT_BETWEEN(counts[0][1].value, 107000, mon_read(&mon)[1].value);
}

/* A CPU also counts other tasks, of which only the test machine is known to have few. */
static void expect_cpu_count(struct __test_metadata *_metadata, const struct pmuctl_count *count,
			     uint64_t least)
{
	EXPECT_STATUS(count, PMUCTL_COUNT_EXACT, PMUCTL_REASON_NONE);
	EXPECT_BETWEEN(count->value, least, machine_has(NEED_EXACT) ? least + 20000 : UINT64_MAX);
}

static void write_uneven_work(void)
{
	script_migrate(&script, 100, test_cpu(0));
	script_migrate(&script, 1000000, test_cpu(1));
	script_add(&script, 300000, SYS_getpid);
}

TEST(rows_by_cpu)
{
	uint64_t sum = 0;
	uint32_t nr_rows;

	NEED(NEED_PMU | NEED_ROOT | NEED_SMP);
	write_uneven_work();
	mon_open_loop(&mon, PMUCTL_TARGET_CPUS, 0, 0);
	script_count(&script, mon.fd);

	nr_rows = read_rows(PMUCTL_ROWS_CPU);
	ASSERT_TRUE(EXPECT_BETWEEN(nr_rows, nr_test_cpus(), MAX_ROWS));
	for (uint32_t i = 0; i < nr_rows; i++) {
		EXPECT_TRUE(!i || rows[i].id > rows[i - 1].id);
		if (rows[i].id == test_cpu(0))
			expect_cpu_count(_metadata, &counts[i][1], 1000000);
		if (rows[i].id == test_cpu(1))
			expect_cpu_count(_metadata, &counts[i][1], 300000);
		sum += counts[i][1].value;
	}
	EXPECT_EQ(sum, mon_read(&mon)[1].value);
}

TEST(two_cpu_monitors_and_a_task_at_once)
{
	struct mon all, second;
	uint64_t iterations;

	NEED(NEED_COUNTERS | NEED_ROOT | NEED_SMP);
	write_uneven_work();
	mon_init(&all, PMUCTL_TARGET_CPUS, 0, 0);
	mon_add_generic(&all, PMUCTL_BRANCHES, USER_ONLY);
	mon_configure(&all);
	mon_init(&second, PMUCTL_TARGET_CPUS, 0, 0);
	mon_choose_cpu(&second, test_cpu(1));
	mon_add_generic(&second, PMUCTL_INSTRUCTIONS, USER_ONLY);
	mon_configure(&second);
	mon_open_loop(&mon, PMUCTL_TARGET_THREAD, 0, 0);

	mon_start(&all);
	mon_start(&second);
	iterations = script_count(&script, mon.fd);
	mon_stop(&second);
	mon_stop(&all);

	EXPECT_LOOP(mon_read(&mon), iterations);
	expect_cpu_count(_metadata, mon_read(&all), iterations);
	expect_cpu_count(_metadata, mon_read(&second), 2 * 300000ULL);
	EXPECT_EQ(1, mon_read_rows(&second, PMUCTL_ROWS_CPU, rows, counts[0], 1));
	EXPECT_EQ(test_cpu(1), rows[0].id);
}

TEST(samples_of_a_cpu_name_the_task_that_ran)
{
	const struct pmuctl_sample *sample;
	uint64_t of_child = 0, of_self = 0;
	pid_t pid;

	NEED(NEED_SAMPLING | NEED_ROOT | NEED_SMP);
	pin_to_cpu(test_cpu(1));
	script_exit(&child, 2000000);
	pid = script_spawn(&child);
	mon_init(&mon, PMUCTL_TARGET_CPUS, 0, 0);
	mon_choose_cpu(&mon, test_cpu(1));
	mon_add_sampled(&mon, PMUCTL_TYPE_GENERIC, PMUCTL_INSTRUCTIONS, USER_ONLY, 400009);
	capture_open(&capture, &mon);

	mon_start(&mon);
	script_finish(pid);
	spin(1000000);
	pin_to_cpu(test_cpu(0));
	spin(3000000);
	mon_stop(&mon);

	EXPECT_ACCOUNTED(&capture, 1);
	EXPECT_EQ(0, capture.rings[test_cpu(0)]->head);
	for_each_sample(sample, &capture) {
		of_child += sample->header.pid == pid && sample->header.tid == pid;
		of_self += sample->header.pid == getpid();
	}
	EXPECT_NEAR(of_child, 10, 1 + capture.throttled);
	EXPECT_NEAR(of_self, 5, 1 + capture.throttled);
}

TEST(clock_samples_an_idle_cpu)
{
	const struct pmuctl_sample *sample;
	uint64_t idle = 0;

	NEED(NEED_ROOT | NEED_SMP | NEED_CLOCK);
	pin_to_cpu(test_cpu(0));
	mon_init(&mon, PMUCTL_TARGET_CPUS, 0, PMUCTL_CONFIG_USER_CHAIN);
	mon_choose_cpu(&mon, test_cpu(1));
	mon_add_sampled(&mon, PMUCTL_TYPE_SOFTWARE, PMUCTL_CPU_CLOCK, 0, MILLISECOND);
	capture_open(&capture, &mon);
	mon_start(&mon);
	sleep_ns(50 * MILLISECOND);
	mon_stop(&mon);

	EXPECT_ACCOUNTED(&capture, 1);
	for_each_sample(sample, &capture)
		idle += !sample->header.tid && !sample->nr_user && sample->user_end == PMUCTL_CHAIN_NONE;
	EXPECT_GE(idle, 40);
}

TEST_HARNESS_MAIN
