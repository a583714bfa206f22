// SPDX-License-Identifier: GPL-2.0
/* Every call returns in bounded time while SCHED_FIFO threads spin and kernel workers starve. */
#include <pthread.h>
#include <stdatomic.h>

#include "common/harness.h"

#define RT_RUNTIME	"/proc/sys/kernel/sched_rt_runtime_us"
#define ITERATIONS	100000
#define MAX_SPINNERS	64

/* The module waits 10 s for its hooks and 2.5 s for a worker on each CPU, and no longer. */
#define AT_ONCE		(200 * MILLISECOND)
#define WORKER_LIMIT	(2500 * MILLISECOND + AT_ONCE)
#define CONFIGURE_LIMIT	(10500 * MILLISECOND + WORKER_LIMIT)
/* So that a call which waits for the spinners fails its test, before RCU reports a stall. */
#define LONGEST_SPIN	(16 * SECOND)

static pthread_t spinners[MAX_SPINNERS];
static int nr_spinners;
static atomic_int nr_spinning;
static atomic_bool enough;
static struct mon mon, other;

/* Evaluate @call, which may take so long. */
#define WITHIN(limit, call) ({						\
	uint64_t began = clock_ns(CLOCK_MONOTONIC);			\
	__typeof__(call) outcome = (call);				\
	uint64_t took = clock_ns(CLOCK_MONOTONIC) - began;		\
									\
	TH_LOG("%ju ms: %.40s", (uintmax_t)(took / MILLISECOND), #call);	\
	EXPECT_BETWEEN(took, 0, limit);					\
	outcome;							\
})

static void take_cpu(int cpu, int priority)
{
	struct sched_param parameters = { .sched_priority = priority };

	pin_to_cpu(cpu);
	must(sched_setscheduler(0, SCHED_FIFO, &parameters));
}

static void *hog(void *cpu)
{
	uint64_t end = clock_ns(CLOCK_MONOTONIC) + LONGEST_SPIN;

	take_cpu((long)cpu, 1);
	nr_spinning++;
	/* No instruction is cheaper to emulate. */
	while (!enough && clock_ns(CLOCK_MONOTONIC) < end) {
		for (int i = 0; i < 200; i++)
			__asm__ volatile(".fill 500, 1, 0x90");
	}
	return NULL;
}

FIXTURE(spinning) {};

FIXTURE_VARIANT(spinning) {
	bool throttled;
	bool everywhere;	/* on the caller's CPU too, which then has the higher priority */
};

FIXTURE_VARIANT_ADD(spinning, throttled) { .throttled = true };
FIXTURE_VARIANT_ADD(spinning, unthrottled) {};
FIXTURE_VARIANT_ADD(spinning, unthrottled_everywhere) { .everywhere = true };

FIXTURE_SETUP(spinning)
{
	NEED(NEED_ROOT | NEED_SMP | NEED_SAMPLING | NEED_RDPMC | NEED_CLOCK | NEED_SETTINGS);
	restore_at_exit(RT_RUNTIME);
	must(write_number(RT_RUNTIME, variant->throttled ? 950000 : -1));
	/* Reading this program from its file may need a worker. */
	must(mlockall(MCL_CURRENT));
	/* Until the hooks of earlier monitors have been taken out. */
	sleep_ns(3 * SECOND);

	mon_init(&mon, PMUCTL_TARGET_THREAD, 0, PMUCTL_CONFIG_PAGE);
	mon_add_sampled_loop(&mon, MILLISECOND);
}

FIXTURE_TEARDOWN(spinning) {}

static void start_spinners(bool everywhere)
{
	take_cpu(test_cpu(0), 2);
	for (int i = !everywhere; i < nr_test_cpus() && nr_spinners < MAX_SPINNERS; i++) {
		if (pthread_create(&spinners[nr_spinners++], NULL, hog, (void *)(long)test_cpu(i)))
			fatal("cannot create a thread");
	}
	while (nr_spinning < nr_spinners)
		sleep_ns(MILLISECOND);
}

static void stop_spinners(void)
{
	enough = true;
	while (nr_spinners)
		pthread_join(spinners[--nr_spinners], NULL);
}

static void *map_page(void)
{
	return mmap(NULL, mon.config.page_length, PROT_READ, MAP_SHARED, mon.fd,
		    mon.config.page_offset);
}

static void *map_ring(void)
{
	return mmap(NULL, mon.config.ring_length, PROT_READ | PROT_WRITE, MAP_SHARED, mon.fd,
		    mon.config.ring_offset);
}

TEST_F(spinning, first_configure)
{
	int error;

	if (machine_has(NEED_MAPPINGS))
		mon.config.flags |= PMUCTL_CONFIG_MAPPINGS;
	start_spinners(variant->everywhere);
	error = WITHIN(CONFIGURE_LIMIT, mon_try_configure(&mon));
	if (error) {
		TH_LOG("refused");
		EXPECT_EQ(ETIMEDOUT, error);
		EXPECT_EQ(PMUCTL_REASON_TIMED_OUT, mon.config.reason);
		EXPECT_FALSE(variant->throttled);
		EXPECT_FALSE(pmu_is_held());
		stop_spinners();
		mon_configure(&mon);
	}
	counted_spin(mon.fd, ITERATIONS);
	EXPECT_LOOP(mon_read(&mon), ITERATIONS);
	stop_spinners();
}

TEST_F(spinning, mmap_and_munmap)
{
	void *ring, *page;

	mon_configure(&mon);
	start_spinners(variant->everywhere);
	ring = WITHIN(AT_ONCE, map_ring());
	ASSERT_NE(MAP_FAILED, ring);
	EXPECT_EQ(0, WITHIN(AT_ONCE, munmap(ring, mon.config.ring_length)));

	page = WITHIN(WORKER_LIMIT, map_page());
	if (page == MAP_FAILED) {
		EXPECT_EQ(ETIMEDOUT, errno);
		EXPECT_FALSE(variant->throttled);
		TH_LOG("refused");
		stop_spinners();
		page = map_page();
		ASSERT_NE(MAP_FAILED, page);
		enough = false;
		nr_spinning = 0;
		start_spinners(variant->everywhere);
	}
	EXPECT_EQ(0, WITHIN(WORKER_LIMIT, munmap(page, mon.config.page_length)));
	stop_spinners();
}

TEST_F(spinning, second_monitor_and_close)
{
	mon_configure(&mon);
	start_spinners(variant->everywhere);
	mon_init(&other, PMUCTL_TARGET_PROCESS, 0, 0);
	mon_add_sampled(&other, PMUCTL_TYPE_GENERIC, PMUCTL_INSTRUCTIONS, USER_ONLY, MILLISECOND);
	ASSERT_EQ(0, WITHIN(AT_ONCE, mon_try_configure(&other)));
	mon_start(&other);
	sleep_ns(20 * MILLISECOND);
	EXPECT_GT(WITHIN(AT_ONCE, mon_read(&other))->value, MILLISECOND);

	EXPECT_EQ(0, WITHIN(AT_ONCE, close(other.fd)));
	EXPECT_EQ(0, WITHIN(AT_ONCE, close(mon.fd)));
	EXPECT_FALSE(pmu_is_held());
	stop_spinners();
}

TEST_HARNESS_MAIN
