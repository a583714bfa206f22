// SPDX-License-Identifier: GPL-2.0
/* What an ordinary user may configure. */
#include <sys/resource.h>

#include "common/harness.h"

static struct mon mon;

FIXTURE(user) {
	struct pmuctl_info info;
};

/* Root stays the saved user, only to open the device again. */
static void set_root(bool root)
{
	uid_t user = root ? 0 : FIRST_USER;

	must(setresuid(user, user, 0));
}

static void request(enum pmuctl_target target, int id, uint32_t flags)
{
	set_root(true);
	mon_init(&mon, target, id, flags);
	set_root(false);
}

FIXTURE_SETUP(user)
{
	NEED(NEED_PMU | NEED_ROOT);
	self->info = device_info(-1);
	must(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 65536, 65536 }));
}

FIXTURE_TEARDOWN(user)
{
}

TEST_F(user, counts_own_user_mode)
{
	struct pmuctl_info info = { .size = sizeof(info), .cpu = -1 };
	static struct script script, child;
	uint64_t iterations;

	mon_init(&mon, PMUCTL_TARGET_PROCESS, 0, PMUCTL_CONFIG_INHERIT);
	become_user(FIRST_USER);
	must(ioctl(mon.fd, PMUCTL_IOC_INFO, &info));
	EXPECT_TRUE(self->info.flags & PMUCTL_INFO_PRIVILEGED);
	EXPECT_FALSE(info.flags & PMUCTL_INFO_PRIVILEGED);

	mon_add_loop_events(&mon);
	mon_add_software(&mon, PMUCTL_CONTEXT_SWITCHES);
	mon_configure(&mon);
	script_exit(&child, 200000);
	script_fork(&script, 1000, &child);
	script_wait(&script, 1000);
	iterations = script_count(&script, mon.fd);
	EXPECT_LOOP(mon_read(&mon), iterations + 200000);
}

TEST_F(user, kernel_mode_is_denied)
{
	request(PMUCTL_TARGET_THREAD, 0, 0);
	mon_add_loop_events(&mon);
	mon.events[1].flags = 0;
	EXPECT_REFUSED(&mon, EACCES, PMUCTL_REASON_KERNEL_DENIED);
	EXPECT_EQ(1, mon.config.bad_event);
	mon.events[1].flags = KERNEL_ONLY | PMUCTL_EVENT_OPTIONAL;
	EXPECT_REFUSED(&mon, EACCES, PMUCTL_REASON_KERNEL_DENIED);

	mon.config.ring_size = 4096;
	mon.events[1] = (struct pmuctl_event){
		.type = PMUCTL_TYPE_SOFTWARE,
		.config = PMUCTL_CPU_CLOCK,
		.flags = PMUCTL_EVENT_SAMPLE,
		.period = MILLISECOND,
	};
	EXPECT_REFUSED(&mon, EACCES, PMUCTL_REASON_KERNEL_DENIED);
	mon.events[1].flags |= USER_ONLY;
	EXPECT_EQ(0, mon_try_configure(&mon));
}

TEST_F(user, cpus_and_other_users_tasks_are_denied)
{
	request(PMUCTL_TARGET_CPUS, 0, 0);
	mon_add_loop_events(&mon);
	EXPECT_REFUSED(&mon, EACCES, PMUCTL_REASON_CPUS_DENIED);

	mon.config.target_id = getppid();
	mon.config.target = PMUCTL_TARGET_THREAD;
	EXPECT_REFUSED(&mon, EACCES, PMUCTL_REASON_TASK_DENIED);
	mon.config.target = PMUCTL_TARGET_PROCESS;
	EXPECT_REFUSED(&mon, EACCES, PMUCTL_REASON_TASK_DENIED);
	set_root(true);
	EXPECT_FALSE(pmu_is_held());
}

/* Configure monitors of @nr_events until one is refused, and return how many were not. */
static uint32_t fill_quota(uint32_t nr_events, uint32_t most)
{
	uint32_t monitors;

	for (monitors = 0; monitors <= most; monitors++) {
		request(PMUCTL_TARGET_THREAD, 0, 0);
		while (mon.config.nr_events < nr_events)
			mon_add_software(&mon, PMUCTL_TASK_CLOCK);
		if (mon_try_configure(&mon))
			break;
	}
	return monitors;
}

TEST_F(user, monitor_limit)
{
	EXPECT_EQ(self->info.user_monitors, fill_quota(1, self->info.user_monitors));
	EXPECT_REFUSED(&mon, EDQUOT, PMUCTL_REASON_MONITOR_LIMIT);
	must(close(mon.fd - 1));
	EXPECT_EQ(0, mon_try_configure(&mon));
}

TEST_F(user, event_limit)
{
	uint32_t fit = self->info.user_events / MON_MAX_EVENTS;

	EXPECT_EQ(fit, fill_quota(MON_MAX_EVENTS, fit));
	EXPECT_REFUSED(&mon, EDQUOT, PMUCTL_REASON_EVENT_LIMIT);
}

TEST_F(user, memory_limit)
{
	request(PMUCTL_TARGET_THREAD, 0, 0);
	mon_add_loop_events(&mon);
	mon.config.ring_size = 1 << 30;
	ASSERT_LE(self->info.user_memory, mon.config.ring_size * (uint64_t)nr_present_cpus());
	EXPECT_REFUSED(&mon, EDQUOT, PMUCTL_REASON_MEMORY_LIMIT);
	mon.config.ring_size = 4096;
	EXPECT_EQ(0, mon_try_configure(&mon));
}

TEST_HARNESS_MAIN
