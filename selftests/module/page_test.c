// SPDX-License-Identifier: GPL-2.0
/* What a thread reads from its counter page is right, whatever else goes on. */
#include "common/harness.h"
#include "common/page.h"
#include "common/phases.h"

#define ALL_FLAGS (PMUCTL_PAGE_RDPMC | PMUCTL_PAGE_EXACT | PMUCTL_PAGE_STARTED)

static struct pmuctl_page *page;
static uint64_t raw[MON_MAX_EVENTS];
static struct mon mon;

static void request_page(void)
{
	mon_init(&mon, PMUCTL_TARGET_THREAD, 0, PMUCTL_CONFIG_PAGE);
	mon_add_loop_events(&mon);
}

static void map_and_start(void)
{
	mon_configure(&mon);
	page = page_map(&mon);
	mon_start(&mon);
}

/* Measure regions until *@done, and at least a few. */
static void expect_exact_regions(struct __test_metadata *_metadata, uint64_t iterations,
				 const volatile bool *done)
{
	uint64_t overhead;

	page_count_spin(page, 1);
	overhead = page_count_spin(page, 1) - 2;
	for (int i = 0; i < 10 || (done && !*done); i++)
		ASSERT_TRUE(EXPECT_COUNT(page_count_spin(page, iterations), 2 * iterations + overhead));
}

TEST(agrees_with_the_ioctl)
{
	NEED(NEED_RDPMC);
	request_page();
	mon_configure(&mon);
	page = page_map(&mon);
	EXPECT_EQ(2, page->nr_slots);
	EXPECT_GE(page->slot_size, sizeof(struct pmuctl_slot));
	EXPECT_EQ(PMUCTL_PAGE_RDPMC | PMUCTL_PAGE_EXACT, page->flags);

	counted_spin(mon.fd, 123456);
	spin(1000);
	page_read(page, raw);
	EXPECT_LOOP(mon_read(&mon), 123456);
	EXPECT_EQ(mon.counts[0].raw, raw[0]);
	EXPECT_EQ(mon.counts[1].raw, raw[1]);
	EXPECT_EQ(mon.counts[0].time_enabled, page->time_enabled);
	EXPECT_EQ(mon.counts[1].time_running, page_slot(page, 1)->time_running);
	EXPECT_EQ(PMUCTL_COUNT_EXACT, page_slot(page, 1)->status);

	mon_reset(&mon);
	page_read(page, raw);
	EXPECT_EQ(0, raw[0] | raw[1] | page->time_enabled);
	mon_start(&mon);
	EXPECT_EQ(ALL_FLAGS, page->flags);
	expect_exact_regions(_metadata, 50000, NULL);
}

TEST(mapped_after_the_start)
{
	NEED(NEED_RDPMC);
	request_page();
	mon_configure(&mon);
	mon_start(&mon);
	spin(1000000);
	page = page_map(&mon);
	page_read(page, raw);
	EXPECT_BETWEEN(raw[1], 1000000, mon_read(&mon)[1].raw);
	expect_exact_regions(_metadata, 1000, NULL);
}

TEST(times_follow_the_tsc)
{
	uint64_t before, enabled;
	uint32_t sequence;

	NEED(NEED_RDPMC);
	request_page();
	map_and_start();
	before = mon_read(&mon)->time_enabled;
	spin(1000000);
	do {
		sequence = __atomic_load_n(&page->sequence, __ATOMIC_ACQUIRE);
		enabled = page->time_enabled +
			  ((__builtin_ia32_rdtsc() - page->tsc) * page->tsc_mult >> page->tsc_shift);
	} while (__atomic_load_n(&page->sequence, __ATOMIC_ACQUIRE) != sequence);
	spin(100000);

	ASSERT_NE(0, page->tsc_mult);
	mon_read(&mon);
	EXPECT_BETWEEN(enabled, before + 1, mon.counts[0].time_enabled);
	if (machine_has(NEED_CLOCK))
		EXPECT_BETWEEN(enabled, before + 2 * MILLISECOND - 190 * MICROSECOND,
			       mon.counts[0].time_enabled - 100 * MICROSECOND);
}

TEST(software_events_need_the_ioctl)
{
	NEED(NEED_RDPMC);
	request_page();
	mon_add_software(&mon, PMUCTL_PAGE_FAULTS);
	map_and_start();
	EXPECT_FALSE(page->flags & PMUCTL_PAGE_RDPMC);
}

/* Run @disturb in another process, which is not allowed RDPMC, while regions are measured. */
static void measure_while(struct __test_metadata *_metadata, void (*disturb)(pid_t victim))
{
	volatile bool *done = allocate_shared(sizeof(*done));
	pid_t victim = getpid(), pid = must(fork());

	if (!pid) {
		sleep_ns(100 * MICROSECOND);
		disturb(victim);
		*done = true;
		_exit(0);
	}
	expect_exact_regions(_metadata, 200, done);
	EXPECT_EQ(0, wait_for(pid));
}

static void move_around(pid_t victim)
{
	for (int i = 0; i < 30; i++) {
		cpu_set_t set = {};

		/* Be there first, so that waking up preempts it too. */
		pin_to_cpu(test_cpu(i));
		CPU_SET(test_cpu(i), &set);
		must(sched_setaffinity(victim, sizeof(set), &set));
		sleep_ns(20 * MICROSECOND + 13 * i);
	}
}

TEST(exact_through_migration_and_preemption)
{
	NEED(NEED_RDPMC | NEED_SMP);
	request_page();
	map_and_start();
	measure_while(_metadata, move_around);
}

static void count_system_wide(pid_t victim)
{
	for (int round = 0; round < 6; round++) {
		struct mon wide;

		/* Beside the reader's events, then more than fit. */
		mon_init(&wide, PMUCTL_TARGET_CPUS, 0, 0);
		for (int i = 0; i < (round % 2 ? 12 : 2); i++)
			mon_add_generic(&wide, i % 2 ? PMUCTL_CYCLES : PMUCTL_BRANCHES, 0);
		mon_configure(&wide);
		mon_start(&wide);
		sleep_ns(1500 * MICROSECOND);
		mon_stop(&wide);
		if (!mon_read(&wide)[0].time_enabled)
			fatal("the system-wide monitor did not run");
		mon_start(&wide);
		mon_close(&wide);
	}
}

TEST(exact_while_a_system_wide_monitor_comes_and_goes)
{
	NEED(NEED_RDPMC | NEED_ROOT);
	pin_to_cpu(test_cpu(0));
	request_page();
	mon.events[0].flags |= PMUCTL_EVENT_PINNED;
	mon.events[1].flags |= PMUCTL_EVENT_GROUPED;
	map_and_start();
	measure_while(_metadata, count_system_wide);
	EXPECT_EQ(ALL_FLAGS, page->flags);
}

TEST(exact_while_sampled)
{
	struct capture capture;
	struct mon sampler;

	NEED(NEED_RDPMC | NEED_SAMPLING | NEED_COUNTERS);
	pin_to_cpu(test_cpu(0));
	request_page();
	map_and_start();
	mon_init(&sampler, PMUCTL_TARGET_THREAD, 0, PMUCTL_CONFIG_USER_CHAIN);
	mon_add_sampled(&sampler, PMUCTL_TYPE_GENERIC, PMUCTL_CYCLES, USER_ONLY, 500009);
	capture_open(&capture, &sampler);
	mon_start(&sampler);
	expect_exact_regions(_metadata, 300000, NULL);
	mon_stop(&sampler);
	EXPECT_ACCOUNTED(&capture, 1);
	EXPECT_GT(capture.delivered, 0);
}

TEST(exact_when_its_own_event_samples)
{
	NEED(NEED_RDPMC | NEED_SAMPLING);
	mon_init(&mon, PMUCTL_TARGET_THREAD, 0, PMUCTL_CONFIG_PAGE);
	mon_add_sampled(&mon, PMUCTL_TYPE_GENERIC, PMUCTL_INSTRUCTIONS, USER_ONLY, 200003);
	map_and_start();
	expect_exact_regions(_metadata, 300000, NULL);
}

TEST(never_falls_while_taking_turns)
{
	uint64_t last[MON_MAX_EVENTS] = {};
	const int events = 24;
	int counted = 0;

	NEED(NEED_RDPMC);
	request_page();
	while (mon.config.nr_events < events)
		mon_add_generic(&mon, mon.config.nr_events % 2 ? PMUCTL_BRANCHES : PMUCTL_CYCLES,
				USER_ONLY);
	map_and_start();

	for (int round = 0; counted < events || round < 5000; round++) {
		if (round % 500 == 0)
			pin_to_cpu(test_cpu(round / 500));
		run_straight(4000);
		page_read(page, raw);
		counted = 0;
		for (int i = 0; i < events; i++) {
			ASSERT_TRUE(EXPECT_BETWEEN(raw[i], last[i], last[i] + SECOND));
			last[i] = raw[i];
			counted += !!raw[i];
		}
	}

	mon_stop(&mon);
	page_read(page, raw);
	mon_read(&mon);
	EXPECT_FALSE(page->flags & PMUCTL_PAGE_EXACT);
	for (int i = 0; i < events; i++) {
		EXPECT_EQ(mon.counts[i].raw, raw[i]);
		EXPECT_EQ(mon.counts[i].status, page_slot(page, i)->status);
		EXPECT_EQ(mon.counts[i].time_running, page_slot(page, i)->time_running);
	}
}

TEST_HARNESS_MAIN
