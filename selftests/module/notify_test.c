// SPDX-License-Identifier: GPL-2.0
/* The netlink family's notifications, and the health counters that go with them. */
#include "common/genl.h"
#include "common/harness.h"
#include "common/meter.h"
#include "common/phases.h"
#include "common/registers.h"
#include "vm/guest.h"

#define PERIOD			200003
#define COUNT_KERNEL_CYCLES	0x42003c

static struct genl genl, listener;
static struct nlmsghdr *health;
static struct capture capture;
static struct mon mon;

FIXTURE(news) {
};

FIXTURE_SETUP(news)
{
	NEED(NEED_SAMPLING | NEED_ROOT);
	pin_to_cpu(test_cpu(0));
	genl_open(&genl);
	genl_open(&listener);
	ASSERT_EQ(0, genl_join(&listener));
	health = genl_get(&genl, PMUCTL_CMD_GET_HEALTH);
	mon_init(&mon, PMUCTL_TARGET_THREAD, 0, 0);
}

FIXTURE_TEARDOWN_PARENT(news)
{
	vm_reset_faults();
}

static uint64_t rise_of(int counter)
{
	return u64_in(genl_get(&genl, PMUCTL_CMD_GET_HEALTH), counter) - u64_in(health, counter);
}

/* How many notifications of @command about the monitor have come since the last call. */
static unsigned int heard(enum pmuctl_command command)
{
	unsigned int count = 0;

	genl_listen(&listener);
	for (size_t i = 0; i < listener.nr_messages; i++)
		count += genlmsg_hdr(listener.messages[i])->cmd == command &&
			 u64_in(listener.messages[i], PMUCTL_A_MONITOR_ID) == mon.config.id;
	return count;
}

/* A worker sends it, while the monitor is still open. */
static bool comes(enum pmuctl_command command)
{
	struct pollfd watched = { .fd = nl_socket_get_fd(listener.socket), .events = POLLIN };

	while (must(poll(&watched, 1, 10000))) {
		if (heard(command))
			return true;
	}
	return false;
}

static void sample_loop(uint32_t ring_size)
{
	mon.config.ring_size = ring_size;
	mon_add_sampled(&mon, PMUCTL_TYPE_GENERIC, PMUCTL_INSTRUCTIONS, USER_ONLY, PERIOD);
	capture_open(&capture, &mon);
}

TEST_F(news, opened_and_closed)
{
	static const enum pmuctl_command commands[] = { PMUCTL_CMD_OPENED, PMUCTL_CMD_CLOSED };

	become_user(FIRST_USER);
	mon.config.flags = PMUCTL_CONFIG_INHERIT;
	mon_add_generic(&mon, PMUCTL_CYCLES, 0);
	EXPECT_REFUSED(&mon, EACCES, PMUCTL_REASON_KERNEL_DENIED);
	mon.events[0].flags = USER_ONLY;
	mon_add_loop_events(&mon);
	mon_configure(&mon);
	counted_spin(mon.fd, 1000);
	mon_close(&mon);

	genl_listen(&listener);
	ASSERT_EQ(2, listener.nr_messages);
	for (int i = 0; i < 2; i++) {
		struct nlmsghdr *message = listener.messages[i];

		EXPECT_EQ(commands[i], genlmsg_hdr(message)->cmd);
		EXPECT_EQ(mon.config.id, u64_in(message, PMUCTL_A_MONITOR_ID));
		EXPECT_EQ(FIRST_USER, u32_in(message, PMUCTL_A_MONITOR_OWNER_UID));
		EXPECT_NE(NULL, genl_attribute(message, PMUCTL_A_MONITOR_OWNER_NAME, 0));
		EXPECT_EQ(PMUCTL_TARGET_THREAD, u32_in(message, PMUCTL_A_MONITOR_TARGET));
		EXPECT_EQ(PMUCTL_CONFIG_INHERIT, u32_in(message, PMUCTL_A_MONITOR_FLAGS));
		EXPECT_EQ(3, u32_in(message, PMUCTL_A_MONITOR_NR_EVENTS));
		for (int type = PMUCTL_A_MONITOR_OWNER_PID; type <= PMUCTL_A_MONITOR_MAX; type++)
			EXPECT_EQ(NULL, genl_attribute(message, type, 0));
	}
}

TEST_F(news, a_healthy_run_counts_only_interrupts)
{
	NEED(NEED_EXACT | NEED_CLOCK);
	sample_loop(4096);
	counted_spin(mon.fd, 1050000);
	capture_close(&capture);
	EXPECT_EQ(10, rise_of(PMUCTL_A_HEALTH_NMIS));
	for (int counter = PMUCTL_A_HEALTH_LATE_NMIS; counter <= PMUCTL_A_HEALTH_MAX; counter++)
		EXPECT_EQ(0, rise_of(counter));
	genl_listen(&listener);
	EXPECT_EQ(2, listener.nr_messages);
}

/* The stop finds the overflow before its interrupt has come. */
TEST_F(news, late_interrupt)
{
	NEED(NEED_EXACT | NEED_METER | NEED_CLOCK);
	ASSERT_TRUE(vm_set_faults("late=500000"));
	sample_loop(4096);
	counted_spin(mon.fd, PERIOD / 2 + 10);
	spin(500000);
	EXPECT_EQ(1, rise_of(PMUCTL_A_HEALTH_LATE_NMIS) + rise_of(PMUCTL_A_HEALTH_NMIS));
	for (int i = 0; i < 4; i++) {
		counted_spin(mon.fd, PERIOD / 2 + 10);
		spin(500000 + 10000 * i);
	}
	/* One that lands in a timer's pass is not known to be late. */
	EXPECT_BETWEEN(rise_of(PMUCTL_A_HEALTH_LATE_NMIS), 1, 5);
}

TEST_F(news, loss)
{
	mon.config.stack_bytes = 1024;
	sample_loop(4096);
	counted_spin(mon.fd, 2050000);
	EXPECT_TRUE(comes(PMUCTL_CMD_LOSS));
	capture_drain(&capture);
	EXPECT_GT(capture.lost_samples, 0);
	EXPECT_EQ(capture.lost_samples, rise_of(PMUCTL_A_HEALTH_LOST_SAMPLES));

	/* News that is still on its way comes before the close. */
	counted_spin(mon.fd, 2050000);
	capture_close(&capture);
	ASSERT_EQ(1, heard(PMUCTL_CMD_LOSS));
	EXPECT_EQ(PMUCTL_CMD_CLOSED, genlmsg_hdr(listener.messages[listener.nr_messages - 1])->cmd);
}

TEST_F(news, throttle)
{
	mon.config.ring_size = 1 << 20;
	mon_add_sampled(&mon, PMUCTL_TYPE_GENERIC, PMUCTL_CYCLES, 0, device_info(-1).min_period);
	capture_open(&capture, &mon);
	while (!capture.throttled) {
		counted_spin(mon.fd, 1000000);
		capture_drain(&capture);
	}
	EXPECT_TRUE(comes(PMUCTL_CMD_THROTTLE));
	EXPECT_GT(rise_of(PMUCTL_A_HEALTH_THROTTLES), 0);
	/* Let the pause end, so that it does not fall on the next test. */
	sleep_ns(100 * MILLISECOND);
}

static void start_on_counter_0(void)
{
	mon_add_generic(&mon, PMUCTL_INSTRUCTIONS, USER_ONLY)->counters = PMUCTL_COUNTER_GENERAL(0);
	mon_configure(&mon);
	mon_start(&mon);
}

static void expect_conflict(struct __test_metadata *_metadata, enum pmuctl_reason reason)
{
	run_straight(120 * MILLISECOND);
	EXPECT_TRUE(comes(PMUCTL_CMD_CONFLICT));
	EXPECT_STATUS(mon_read(&mon), PMUCTL_COUNT_INVALID, reason);
	EXPECT_EQ(1, rise_of(PMUCTL_A_HEALTH_CONFLICTS));
	mon_close(&mon);
}

TEST_F(news, conflict)
{
	NEED(NEED_MSR | NEED_CLOCK);
	start_on_counter_0();
	ASSERT_TRUE(guest_wrmsr(test_cpu(0), selector_msr(0), COUNT_KERNEL_CYCLES));
	expect_conflict(_metadata, PMUCTL_REASON_CONFLICT);
	ASSERT_TRUE(guest_wrmsr(test_cpu(0), selector_msr(0), 0));
}

TEST_F(news, starvation)
{
	NEED(NEED_METER | NEED_CLOCK);
	start_on_counter_0();
	ASSERT_TRUE(vm_set_faults("freeze=0x1"));
	expect_conflict(_metadata, PMUCTL_REASON_STARVED);
}

TEST_HARNESS_MAIN
