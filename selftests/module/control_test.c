// SPDX-License-Identifier: GPL-2.0
/* Start, stop, reset and read, of one monitor and of several. */
#include "common/harness.h"

static struct script script;
static struct mon mon, other;

static void add_ioctl(uint64_t iterations, struct mon *of, unsigned int request)
{
	script_add(&script, iterations, SYS_ioctl, of->fd, request);
}

static void open_self(struct mon *of)
{
	mon_open_loop(of, PMUCTL_TARGET_THREAD, 0, 0);
}

TEST(configure_leaves_it_stopped)
{
	NEED(NEED_PMU);
	open_self(&mon);
	spin(100000);
	EXPECT_STATUS(mon_read(&mon), PMUCTL_COUNT_NOT_COUNTED, PMUCTL_REASON_NONE);
	EXPECT_EQ(0, mon.counts[0].value | mon.counts[0].raw | mon.counts[0].time_enabled);
}

TEST(target_that_never_ran_is_not_counted)
{
	pid_t pid;

	NEED(NEED_PMU);
	script_exit(&script, 100);
	pid = script_spawn(&script);
	if (!wait_until_switched_out(pid, SYS_kill))
		SKIP(return, "needs the right to trace a child");
	mon_open_loop(&mon, PMUCTL_TARGET_THREAD, pid, 0);
	mon_start(&mon);
	sleep_ns(10 * MILLISECOND);
	EXPECT_STATUS(mon_read(&mon), PMUCTL_COUNT_NOT_COUNTED, PMUCTL_REASON_NONE);
	script_finish(pid);
	EXPECT_LOOP(mon_read(&mon), 100);
}

TEST(starts_and_stops_add_up_and_may_be_repeated)
{
	NEED(NEED_PMU);
	open_self(&mon);
	add_ioctl(7000, &mon, PMUCTL_IOC_STOP);
	add_ioctl(7000, &mon, PMUCTL_IOC_START);
	add_ioctl(10000, &mon, PMUCTL_IOC_START);
	add_ioctl(20000, &mon, PMUCTL_IOC_STOP);
	add_ioctl(7000, &mon, PMUCTL_IOC_STOP);
	add_ioctl(7000, &mon, PMUCTL_IOC_START);
	add_ioctl(400000, &mon, PMUCTL_IOC_STOP);
	script_run(&script);
	EXPECT_LOOP(mon_read(&mon), 430000);
}

TEST(reset_while_stopped)
{
	NEED(NEED_PMU);
	open_self(&mon);
	counted_spin(mon.fd, 100000);
	mon_reset(&mon);
	spin(100000);
	EXPECT_STATUS(mon_read(&mon), PMUCTL_COUNT_NOT_COUNTED, PMUCTL_REASON_NONE);
	EXPECT_EQ(0, mon.counts[0].raw | mon.counts[0].time_enabled | mon.counts[0].time_running);
	counted_spin(mon.fd, 3000);
	EXPECT_LOOP(mon_read(&mon), 3000);
}

TEST(reset_while_started)
{
	NEED(NEED_PMU);
	open_self(&mon);
	script_migrate(&script, 50000, test_cpu(0));
	script_migrate(&script, 50000, test_cpu(1));
	add_ioctl(50000, &mon, PMUCTL_IOC_RESET);
	script_migrate(&script, 3000, test_cpu(0));
	script_count(&script, mon.fd);
	EXPECT_LOOP(mon_read(&mon), 3000 + STEP_MIN_ITERATIONS);
}

TEST(read_while_started)
{
	struct pmuctl_count counts[2][2];
	struct pmuctl_read requests[2];

	NEED(NEED_PMU);
	open_self(&mon);
	for (int i = 0; i < 2; i++) {
		requests[i] = (struct pmuctl_read){ sizeof(*requests), 0, (uintptr_t)counts[i], 2,
						    sizeof(**counts) };
		script_add(&script, 25000, SYS_ioctl, mon.fd, PMUCTL_IOC_READ, (long)&requests[i]);
	}
	script_count(&script, mon.fd);
	EXPECT_LOOP(counts[0], 25000);
	EXPECT_LOOP(counts[1], 50000);
	EXPECT_LOOP(mon_read(&mon), 50000 + STEP_MIN_ITERATIONS);
}

static void expect_no_start_on_exec(struct __test_metadata *_metadata, bool start_first)
{
	pid_t pid;

	NEED(NEED_PMU);
	script_exec_loop(&script, 1000, 50000);
	pid = script_spawn(&script);
	mon_open_loop(&mon, PMUCTL_TARGET_THREAD, pid, PMUCTL_CONFIG_START_ON_EXEC);
	if (start_first)
		mon_start(&mon);
	mon_stop(&mon);
	script_finish(pid);
	EXPECT_EQ(0, mon_read(&mon)->raw);
}

TEST(stop_cancels_a_start_on_exec)
{
	expect_no_start_on_exec(_metadata, false);
}

TEST(start_cancels_a_start_on_exec)
{
	expect_no_start_on_exec(_metadata, true);
}

TEST(exec_of_a_child_starts_the_whole_monitor)
{
	static struct script child;
	pid_t pid;

	NEED(NEED_PMU);
	/* The parent runs no instruction between the fork and the exec. */
	script_add(&script, 40000, SYS_clone, CLONE_VFORK | SIGCHLD)->next_if_zero = child.steps;
	script_exec_loop(&child, 9000, 5000000);
	script_wait(&script, STEP_MIN_ITERATIONS);
	script_exit(&script, 300000);
	pid = script_spawn(&script);
	mon_open_loop(&mon, PMUCTL_TARGET_THREAD, pid,
		      PMUCTL_CONFIG_INHERIT | PMUCTL_CONFIG_START_ON_EXEC);
	script_finish(pid);
	/* It is let go a little before the exec is complete, so its next step may count or not. */
	EXPECT_NEAR(mon_read(&mon)[1].value, 5300000,
		    STEP_MIN_ITERATIONS + count_tolerance(5300000));
}

TEST(calls_act_on_a_task_that_runs_elsewhere)
{
	uint64_t before = 0;
	pid_t busy;

	NEED(NEED_PMU | NEED_SMP);
	pin_to_cpu(test_cpu(0));
	busy = start_busy_process(test_cpu(1));
	mon_open_loop(&mon, PMUCTL_TARGET_THREAD, busy, 0);
	mon_start(&mon);
	for (int rises = 0; rises < 5; rises += mon.counts[0].raw > before) {
		before = mon.counts[0].raw;
		sleep_ns(200 * MICROSECOND);
		ASSERT_GE(mon_read(&mon)->raw, before);
	}

	mon_stop(&mon);
	before = mon_read(&mon)->raw;
	sleep_ns(2 * MILLISECOND);
	EXPECT_EQ(before, mon_read(&mon)->raw);
	mon_reset(&mon);
	sleep_ns(2 * MILLISECOND);
	EXPECT_EQ(0, mon_read(&mon)->raw);
	end_process(busy);
}

TEST(overlapping_monitors_of_one_thread)
{
	NEED(NEED_COUNTERS);
	open_self(&mon);
	open_self(&other);
	add_ioctl(100, &mon, PMUCTL_IOC_START);
	add_ioctl(10000, &other, PMUCTL_IOC_START);
	script_sleep(&script, 200000, 10 * MICROSECOND);
	add_ioctl(3000, &mon, PMUCTL_IOC_STOP);
	add_ioctl(500, &other, PMUCTL_IOC_STOP);
	script_run(&script);
	EXPECT_LOOP(mon_read(&mon), 213000);
	EXPECT_LOOP(mon_read(&other), 203500);
}

TEST(closing_one_monitor_leaves_the_other)
{
	uint64_t iterations;

	NEED(NEED_COUNTERS);
	open_self(&other);
	open_self(&mon);
	mon_start(&other);
	script_add(&script, 50000, SYS_close, other.fd);
	script_add(&script, 70000, SYS_sched_yield);
	iterations = script_count(&script, mon.fd);
	EXPECT_LOOP(mon_read(&mon), iterations);
}

/* They use the same counters for different events, and switch to each other directly. */
TEST(monitors_of_two_tasks_on_one_cpu)
{
	static struct script second;
	pid_t pids[2];

	NEED(NEED_COUNTERS);
	pin_to_cpu(test_cpu(0));
	for (int i = 0; i < 100; i++) {
		script_add(&script, 1000, SYS_sched_yield);
		script_add(&second, 3001, SYS_sched_yield);
	}
	script_exit(&script, 100);
	script_exit(&second, 100);
	pids[0] = script_spawn(&script);
	pids[1] = script_spawn(&second);

	mon_open_loop(&mon, PMUCTL_TARGET_THREAD, pids[0], 0);
	mon_init(&other, PMUCTL_TARGET_THREAD, pids[1], 0);
	mon_add_generic(&other, PMUCTL_BRANCHES, USER_ONLY);
	mon_add_generic(&other, PMUCTL_CYCLES, USER_ONLY);
	mon_add_generic(&other, PMUCTL_INSTRUCTIONS, USER_ONLY);
	mon_configure(&other);
	mon_start(&mon);
	mon_start(&other);
	must(kill(pids[0], SIGCONT));
	script_finish(pids[1]);
	ASSERT_EQ(0, wait_for(pids[0]));

	EXPECT_LOOP(mon_read(&mon), 100100);
	EXPECT_EXACT(&mon_read(&other)[0], 300200);
	EXPECT_EXACT(&other.counts[2], 2 * 300200);
}

TEST(inheriting_monitor_inside_another)
{
	static struct script child;
	uint64_t iterations;

	NEED(NEED_COUNTERS);
	script_exit(&child, 500000);
	script_fork(&script, 1000, &child);
	script_wait(&script, 2000);
	mon_open_loop(&mon, PMUCTL_TARGET_THREAD, 0, PMUCTL_CONFIG_INHERIT);
	open_self(&other);
	add_ioctl(100, &other, PMUCTL_IOC_START);
	script_fork(&script, 30000, &child);
	script_wait(&script, 4000);
	add_ioctl(600, &other, PMUCTL_IOC_STOP);

	iterations = script_count(&script, mon.fd);
	EXPECT_LOOP(mon_read(&mon), iterations + 2 * 500000);
	EXPECT_LOOP(mon_read(&other), 34600);
}

TEST_HARNESS_MAIN
