// SPDX-License-Identifier: GPL-2.0
/* Kernel regions, against the example driver's loop of known length. */
#include <fcntl.h>

#include "common/harness.h"
#include "common/meter.h"
#include "common/modules.h"
#include "examples/kernel/pmuctl_example.h"

#define MODULE_NAME	"pmuctl_example"
#define MAX_REGIONS	8
#define LENGTH		1000UL
#define CALLS		50

/* Even a debugging kernel's sleep, move and timer ticks take far fewer instructions. */
#define DETOUR		10000000

enum { INSTRUCTIONS, BRANCHES, USER_INSTRUCTIONS, SWITCHES, MIGRATIONS, FAULTS, NR_EVENTS };

struct region {
	uint64_t calls;
	struct pmuctl_count counts[NR_EVENTS];
};

FIXTURE(driver) {
	int fd;
	bool loaded;
};

FIXTURE_SETUP(driver)
{
	NEED(NEED_ROOT | NEED_COUNTERS);
	if (access(EXAMPLE_DEVICE, F_OK)) {
		int module = open_module_file(MODULE_NAME ".ko");

		if (module < 0)
			SKIP(return, "needs example: " MODULE_NAME ".ko is not built");
		load_module(module);
		close(module);
		self->loaded = true;
	}
	self->fd = must(open(EXAMPLE_DEVICE, O_RDONLY));
}

FIXTURE_TEARDOWN_PARENT(driver)
{
	if (self->loaded)
		unload_module(MODULE_NAME);
}

static void call(int fd, unsigned long command, unsigned long iterations, int calls)
{
	while (calls--)
		must(ioctl(fd, command, iterations));
}

static void watch(struct mon *mon, enum pmuctl_target target, int id)
{
	mon_init(mon, target, id, PMUCTL_CONFIG_REGIONS);
	mon_add_generic(mon, PMUCTL_INSTRUCTIONS, KERNEL_ONLY);
	mon_add_generic(mon, PMUCTL_BRANCHES, 0);
	mon_add_generic(mon, PMUCTL_INSTRUCTIONS, USER_ONLY);
	mon_add_software(mon, PMUCTL_CONTEXT_SWITCHES);
	mon_add_software(mon, PMUCTL_CPU_MIGRATIONS);
	mon_add_software(mon, PMUCTL_PAGE_FAULTS);
	mon_configure(mon);
	mon_start(mon);
}

/* All zero if it has no row. */
static struct region region_of(struct mon *mon, const char *name)
{
	struct pmuctl_count counts[MAX_REGIONS * NR_EVENTS];
	struct pmuctl_row rows[MAX_REGIONS];
	uint32_t count = mon_read_rows(mon, PMUCTL_ROWS_REGION, rows, counts, MAX_REGIONS);
	size_t nr_events = mon->config.nr_events;
	struct region region = {};

	for (size_t i = 0; i < count && i < MAX_REGIONS; i++) {
		if (!strcmp(rows[i].name, name)) {
			region.calls = rows[i].calls;
			memcpy(region.counts, &counts[i * nr_events], nr_events * sizeof(*counts));
		}
	}
	return region;
}

static void expect_loops(struct __test_metadata *_metadata, struct mon *mon, const char *name,
			 uint64_t calls, uint64_t iterations)
{
	struct region region = region_of(mon, name);

	EXPECT_EQ(region.calls, calls);
	EXPECT_LOOP(region.counts, calls * iterations);
	EXPECT_EXACT(&region.counts[USER_INSTRUCTIONS], 0);
	EXPECT_EQ(region.counts[SWITCHES].value, 0);
}

TEST_F(driver, exact_in_a_system_call)
{
	static const unsigned long lengths[] = { 1, LENGTH, EXAMPLE_MAX_IRQS_OFF };
	struct mon mon;

	watch(&mon, PMUCTL_TARGET_THREAD, 0);
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		mon_reset(&mon);
		call(self->fd, EXAMPLE_LOOP, lengths[i], 5);
		expect_loops(_metadata, &mon, "loop", 5, lengths[i]);
	}
	mon_close(&mon);
}

TEST_F(driver, an_empty_region_counts_nothing)
{
	struct mon mon;

	watch(&mon, PMUCTL_TARGET_THREAD, 0);
	call(self->fd, EXAMPLE_EMPTY, CALLS, 1);
	expect_loops(_metadata, &mon, "empty", CALLS, 0);
	mon_close(&mon);
}

TEST_F(driver, exact_in_a_kernel_thread)
{
	struct mon thread, caller;

	watch(&thread, PMUCTL_TARGET_THREAD, must(ioctl(self->fd, EXAMPLE_THREAD_ID, 0)));
	watch(&caller, PMUCTL_TARGET_THREAD, 0);
	call(self->fd, EXAMPLE_THREAD, LENGTH, CALLS);
	expect_loops(_metadata, &thread, "loop", CALLS, LENGTH);
	EXPECT_EQ(region_of(&caller, "loop").calls, 0);
	EXPECT_GT(mon_read(&thread)[INSTRUCTIONS].value, 2 * LENGTH * CALLS);
	mon_close(&thread);
	mon_close(&caller);
}

TEST_F(driver, exact_system_wide)
{
	static const unsigned long paths[] = { EXAMPLE_LOOP, EXAMPLE_THREAD, EXAMPLE_INTERRUPT };
	struct mon mon;

	watch(&mon, PMUCTL_TARGET_CPUS, 0);
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		mon_reset(&mon);
		for (int cpu = 0; cpu < 2; cpu++) {
			pin_to_cpu(test_cpu(cpu));
			call(self->fd, paths[i], LENGTH, CALLS);
		}
		expect_loops(_metadata, &mon, "loop", 2UL * CALLS, LENGTH);
	}
	mon_close(&mon);
}

/* Each monitor lengthens the pair, and neither may count that. One event, so that both fit. */
TEST_F(driver, exact_for_two_monitors_at_once)
{
	struct region region;
	struct mon task, system;

	watch(&task, PMUCTL_TARGET_PROCESS, 0);
	mon_init(&system, PMUCTL_TARGET_CPUS, 0, PMUCTL_CONFIG_REGIONS);
	mon_add_generic(&system, PMUCTL_INSTRUCTIONS, 0);
	mon_configure(&system);
	mon_start(&system);
	call(self->fd, EXAMPLE_LOOP, LENGTH, CALLS);
	region = region_of(&system, "loop");
	EXPECT_EXACT(&region.counts[INSTRUCTIONS], 2 * LENGTH * CALLS);
	mon_close(&system);

	call(self->fd, EXAMPLE_LOOP, LENGTH, CALLS);
	expect_loops(_metadata, &task, "loop", 2UL * CALLS, LENGTH);
	mon_close(&task);
}

TEST_F(driver, an_outer_region_holds_the_inner)
{
	struct mon mon;

	watch(&mon, PMUCTL_TARGET_THREAD, 0);
	call(self->fd, EXAMPLE_NESTED, LENGTH, CALLS);
	expect_loops(_metadata, &mon, "inner", CALLS, LENGTH);
	expect_loops(_metadata, &mon, "outer", CALLS, 2 * LENGTH);
	mon_close(&mon);
}

TEST_F(driver, only_calls_while_started_count)
{
	struct mon mon;

	call(self->fd, EXAMPLE_LOOP, LENGTH, 1);
	watch(&mon, PMUCTL_TARGET_THREAD, 0);
	call(self->fd, EXAMPLE_LOOP, LENGTH, 2);
	mon_stop(&mon);
	call(self->fd, EXAMPLE_LOOP, LENGTH, 4);
	mon_start(&mon);
	call(self->fd, EXAMPLE_LOOP, LENGTH, 8);
	expect_loops(_metadata, &mon, "loop", 10, LENGTH);
	mon_close(&mon);
}

/* Others run 20 ms on each CPU while it sleeps. None of that may show, even system-wide. */
static void wander(struct __test_metadata *_metadata, int fd, enum pmuctl_target target)
{
	const uint64_t iterations = 2000000;
	pid_t busy[] = { start_busy_process(test_cpu(0)), start_busy_process(test_cpu(1)) };
	struct region region;
	struct mon mon;

	pin_to_cpu(test_cpu(0));
	watch(&mon, target, 0);
	call(fd, EXAMPLE_WANDER, iterations, 1);
	end_process(busy[0]);
	end_process(busy[1]);

	region = region_of(&mon, "wander");
	TH_LOG("sleeping and moving add %ju instructions",
	       (uintmax_t)(region.counts[INSTRUCTIONS].value - 4 * iterations));
	EXPECT_EQ(region.calls, 1);
	EXPECT_EQ(region.counts[INSTRUCTIONS].status, PMUCTL_COUNT_EXACT);
	EXPECT_BETWEEN(region.counts[INSTRUCTIONS].value, 4 * iterations, 4 * iterations + DETOUR);
	EXPECT_EXACT(&region.counts[USER_INSTRUCTIONS], 0);
	EXPECT_GE(region.counts[SWITCHES].value, 2);
	EXPECT_EQ(region.counts[MIGRATIONS].value, 1);
	EXPECT_EXACT(&region.counts[FAULTS], 0);
	mon_close(&mon);
}

TEST_F(driver, follows_sleep_and_migration)
{
	NEED(NEED_SMP);
	wander(_metadata, self->fd, PMUCTL_TARGET_THREAD);
	wander(_metadata, self->fd, PMUCTL_TARGET_CPUS);
}

/* A wake-up that asks for a reschedule just before the region must not lengthen our own path. */
TEST_F(driver, exact_with_a_reschedule_pending)
{
	const int calls = 40000;
	struct mon mon;
	pid_t rival;

	pin_to_cpu(test_cpu(0));
	rival = must(fork());
	if (!rival)
		for (;;)
			sleep_ns(200 * MICROSECOND);
	watch(&mon, PMUCTL_TARGET_THREAD, 0);
	call(self->fd, EXAMPLE_LOOP, 10, calls);
	end_process(rival);
	expect_loops(_metadata, &mon, "loop", calls, 10);
	mon_close(&mon);
}

TEST_F(driver, interrupts_are_added)
{
	const uint64_t iterations = 20000000;
	struct meter before, after;
	uint64_t added, interrupts;
	struct mon mon;

	NEED(NEED_METER | NEED_CLOCK);
	pin_to_cpu(test_cpu(0));
	watch(&mon, PMUCTL_TARGET_THREAD, 0);
	meter_read(&before);
	call(self->fd, EXAMPLE_LOOP_IRQS_ON, iterations, 1);
	meter_read(&after);

	added = region_of(&mon, "loop").counts[INSTRUCTIONS].value - 2 * iterations;
	interrupts = after.interrupts - before.interrupts;
	TH_LOG("%ju interrupts add %ju instructions to %ju", (uintmax_t)interrupts,
	       (uintmax_t)added, (uintmax_t)(2 * iterations));
	EXPECT_GT(interrupts, 0);
	EXPECT_BETWEEN(added, 100 * interrupts,
		       after.kernel_instructions - before.kernel_instructions - 2 * iterations);
	mon_close(&mon);
}

TEST_F(driver, rows_outlive_the_driver)
{
	struct mon mon;

	if (!self->loaded)
		SKIP(return, "needs example: it was loaded already, so it stays");
	watch(&mon, PMUCTL_TARGET_THREAD, 0);
	call(self->fd, EXAMPLE_LOOP, LENGTH, CALLS);
	close(self->fd);
	unload_module(MODULE_NAME);
	expect_loops(_metadata, &mon, "loop", CALLS, LENGTH);

	/* The same name is the same region. */
	load_module(open_module_file(MODULE_NAME ".ko"));
	self->fd = must(open(EXAMPLE_DEVICE, O_RDONLY));
	call(self->fd, EXAMPLE_LOOP, LENGTH, CALLS);
	expect_loops(_metadata, &mon, "loop", 2UL * CALLS, LENGTH);
	mon_close(&mon);
}

TEST(regions_need_privilege)
{
	struct mon mon;

	NEED(NEED_ROOT);
	mon_init(&mon, PMUCTL_TARGET_THREAD, 0, PMUCTL_CONFIG_REGIONS);
	mon_add_software(&mon, PMUCTL_TASK_CLOCK);
	become_user(FIRST_USER);
	EXPECT_REFUSED(&mon, EACCES, PMUCTL_REASON_KERNEL_DENIED);
}

TEST_HARNESS_MAIN
