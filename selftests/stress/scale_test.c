// SPDX-License-Identifier: GPL-2.0
/* Very many tasks under one monitor: totals stay exact, and memory follows the live ones. */
#include "common/harness.h"

/* Both families have two generations, since a script is short. */
#define ELDER_CHILDREN	100
#define NR_CHILDREN	10000
#define ELDER_THREADS	25
#define NR_THREADS	1000

#define ITERATIONS	1000
#define MOST_PER_TASK	1024
/* No record of a task is smaller. Seeing this much shows that the measure works. */
#define LEAST_PER_TASK	32L
/* Our record takes 96 bytes. Of a dead thread's, the kernel keeps up to 40 for a while. */
#define LEAK_PER_THREAD	48L

static struct script root, elder, younger;
static struct gate arrivals, departure;
static struct mon mon;

/* The bytes in use from kmalloc(), by the whole kernel, once deferred frees are through. */
static long kmalloc_bytes(void)
{
	char line[256], name[64], path[128];
	long total = 0;

	sleep_ns(15 * SECOND);
	/* Objects that a CPU keeps at hand count as used, until the first pass returns them. */
	for (int pass = 0; pass < 2; pass++) {
		FILE *caches = fopen("/proc/slabinfo", "re");

		if (!caches)
			fatal("/proc/slabinfo: %s", strerror(errno));
		for (total = 0; fgets(line, sizeof(line), caches);) {
			char *numbers = line + strcspn(line, " ");
			long used = strtol(numbers, &numbers, 10);

			if (sscanf(line, "kmalloc-%63s", name) != 1)
				continue;
			strtol(numbers, &numbers, 10);
			total += used * strtol(numbers, NULL, 10);
			snprintf(path, sizeof(path), "/sys/kernel/slab/kmalloc-%s/shrink", name);
			if (!pass)
				must(write_number(path, 1));
		}
		fclose(caches);
	}
	return total;
}

static void add_wait_for_departure(struct script *script)
{
	script_add(script, ITERATIONS, SYS_write, arrivals.open_fd, (long)&arrivals.byte, 1);
	script_add(script, ITERATIONS, SYS_read, departure.wait_fd, (long)&departure.byte, 1);
	script_exit(script, ITERATIONS);
}

static void await_arrivals(int tasks)
{
	while (tasks--)
		gate_wait(&arrivals);
}

static void measure_four_events(pid_t pid, uint32_t flags)
{
	mon_init(&mon, PMUCTL_TARGET_PROCESS, pid, flags);
	mon_add_four_events(&mon);
	mon_configure(&mon);
	mon_start(&mon);
}

static uint64_t family_iterations(uint64_t elders, uint64_t all)
{
	return script_iterations(&root, 0) + elders * script_iterations(&elder, 0) +
	       (all - elders) * script_iterations(&younger, 0);
}

static pid_t spawn_threads(void)
{
	for (int i = 0; i < ELDER_THREADS; i++)
		script_thread(&root, ITERATIONS, &elder);
	for (int i = 1; i < NR_THREADS / ELDER_THREADS; i++)
		script_thread(&elder, ITERATIONS, &younger);
	add_wait_for_departure(&root);
	add_wait_for_departure(&elder);
	add_wait_for_departure(&younger);
	return script_spawn(&root);
}

FIXTURE(crowd) {};

FIXTURE_SETUP(crowd)
{
	/* Elsewhere, other programs would use kernel memory too. */
	NEED(NEED_ROOT | NEED_PMU | NEED_CLOCK);
	gate_init(&arrivals);
	gate_init(&departure);
}

FIXTURE_TEARDOWN(crowd) {}

TEST_F(crowd, ten_thousand_short_children)
{
	long before, growth;
	pid_t pid;

	for (int i = 0; i < ELDER_CHILDREN; i++) {
		script_fork(&root, ITERATIONS, &elder);
		script_wait(&root, ITERATIONS);
	}
	for (int i = 1; i < NR_CHILDREN / ELDER_CHILDREN; i++) {
		script_fork(&elder, ITERATIONS, &younger);
		script_wait(&elder, ITERATIONS);
	}
	add_wait_for_departure(&root);
	script_exit(&elder, ITERATIONS);
	script_exit(&younger, ITERATIONS);

	pid = script_spawn(&root);
	measure_four_events(pid, PMUCTL_CONFIG_INHERIT);
	before = kmalloc_bytes();
	must(kill(pid, SIGCONT));
	await_arrivals(1);
	growth = kmalloc_bytes() - before;
	gate_open(&departure, 1);
	ASSERT_EQ(0, wait_for(pid));

	EXPECT_LOOP(mon_read(&mon), family_iterations(ELDER_CHILDREN, NR_CHILDREN));
	TH_LOG("%llu instructions, and %ld bytes more in use", mon.counts[0].value, growth);
	EXPECT_LT(growth, NR_CHILDREN * LEAST_PER_TASK / 2);
}

/* This growth includes what the kernel itself takes from kmalloc() for a thread. */
static long bytes_left_by_a_thread(struct __test_metadata *_metadata)
{
	pid_t pid = script_spawn(&root);
	long before, alive, gone;

	measure_four_events(pid, 0);
	before = kmalloc_bytes();
	must(kill(pid, SIGCONT));
	await_arrivals(NR_THREADS + 1);
	alive = kmalloc_bytes() - before;
	gate_open(&departure, NR_THREADS + 1);
	ASSERT_EQ(0, wait_for(pid));
	gone = kmalloc_bytes() - before;

	EXPECT_LOOP(mon_read(&mon), family_iterations(ELDER_THREADS, NR_THREADS));
	TH_LOG("%llu instructions; %ld bytes a live thread, %ld a dead one", mon.counts[0].value,
	       alive / NR_THREADS, gone / NR_THREADS);
	EXPECT_BETWEEN(alive / NR_THREADS, LEAST_PER_TASK, MOST_PER_TASK);
	mon_close(&mon);
	return gone / NR_THREADS;
}

TEST_F(crowd, a_thousand_live_threads)
{
	pid_t pid = spawn_threads();
	long left = LEAK_PER_THREAD;

	/* The kernel keeps some memory from the first such crowd. */
	must(kill(pid, SIGCONT));
	await_arrivals(NR_THREADS + 1);
	end_process(pid);

	/* Now and then it keeps some from a later one. A leak of ours would show in every one. */
	for (int crowd = 0; crowd < 4 && left >= LEAK_PER_THREAD; crowd++)
		left = bytes_left_by_a_thread(_metadata);
	EXPECT_LT(left, LEAK_PER_THREAD);
}

/* And this is the module's alone. */
TEST_F(crowd, attach_to_a_thousand_threads)
{
	static const uint32_t flags[] = { 0, PMUCTL_CONFIG_PER_THREAD };
	pid_t pid = spawn_threads();

	must(kill(pid, SIGCONT));
	await_arrivals(NR_THREADS + 1);
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		long before = kmalloc_bytes(), each;

		measure_four_events(pid, flags[i]);
		each = (kmalloc_bytes() - before) / NR_THREADS;
		mon_close(&mon);
		TH_LOG("%ld bytes a thread, %s rows", each, flags[i] ? "with" : "without");
		EXPECT_BETWEEN(each, LEAST_PER_TASK, MOST_PER_TASK);
	}
	end_process(pid);
}

TEST_HARNESS_MAIN
