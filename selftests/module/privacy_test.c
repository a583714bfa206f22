// SPDX-License-Identifier: GPL-2.0
/* A task that may run RDPMC finds no trace of another user's task in any counter. */
#include <pthread.h>

#include "common/harness.h"
#include "common/page.h"

/* The other task does more of any event than the reader does in its whole life. */
#define SECRET_ITERATIONS	2000000
#define READER_LIMIT		(SECRET_ITERATIONS / 4)

static struct gate go, finished;
static struct mon mon, watcher;
static struct pmuctl_info info;
static struct pmuctl_page *page;

/* Who counts the other task. */
FIXTURE(privacy) {
};

FIXTURE_VARIANT(privacy) {
	bool watched;
	enum pmuctl_target target;
};

FIXTURE_VARIANT_ADD(privacy, unwatched) { false };
FIXTURE_VARIANT_ADD(privacy, task_monitor) { true, PMUCTL_TARGET_THREAD };
FIXTURE_VARIANT_ADD(privacy, cpu_monitor) { true, PMUCTL_TARGET_CPUS };

static pid_t start_other_user(void)
{
	pid_t pid;

	pin_to_cpu(test_cpu(0));
	info = device_info(test_cpu(0));
	gate_init(&go);
	gate_init(&finished);
	pid = must(fork());
	if (pid)
		return pid;

	become_user(SECOND_USER);
	close(go.open_fd);
	while (read(go.wait_fd, &go.byte, 1) > 0) {
		spin(SECRET_ITERATIONS);
		gate_open(&finished, 1);
	}
	_exit(0);
}

static void sleep_while_the_other_runs(void)
{
	gate_open(&go, 1);
	gate_wait(&finished);
}

static void become_reader(void)
{
	mon_init(&mon, PMUCTL_TARGET_THREAD, 0, PMUCTL_CONFIG_PAGE);
	mon_add_generic(&mon, PMUCTL_BRANCHES, USER_ONLY);
	become_user(FIRST_USER);
	mon_configure(&mon);
	mon_start(&mon);
}

static uint64_t read_by_bit(int bit)
{
	return read_counter(bit < 32 ? bit : RDPMC_FIXED | (bit - 32));
}

static void expect_no_trace(struct __test_metadata *_metadata)
{
	for (uint64_t left = info.counters & ~info.firmware_counters; left; left &= left - 1) {
		if (!EXPECT_BETWEEN(read_by_bit(__builtin_ctzll(left)), 0, READER_LIMIT))
			TH_LOG("on counter %d", __builtin_ctzll(left));
	}
	EXPECT_LT(page_slot(page, 0)->base, READER_LIMIT);
}

FIXTURE_SETUP(privacy)
{
	pid_t other;

	NEED(NEED_RDPMC | NEED_ROOT | NEED_COUNTERS);
	other = start_other_user();
	if (variant->watched) {
		mon_init(&watcher, variant->target,
			 variant->target == PMUCTL_TARGET_CPUS ? 0 : other, 0);
		mon_add_loop_events(&watcher);
		mon_add_generic(&watcher, PMUCTL_CYCLES, USER_ONLY);
		mon_configure(&watcher);
		mon_start(&watcher);
	}
	become_reader();
}

FIXTURE_TEARDOWN(privacy)
{
	/* Hiding its counts must not lose them. */
	if (variant->watched && _metadata->exit_code == KSFT_PASS) {
		EXPECT_GE(mon_read(&watcher)[1].value, SECRET_ITERATIONS);
		EXPECT_EQ(PMUCTL_COUNT_EXACT, watcher.counts[1].status);
	}
}

TEST_F(privacy, after_a_sleep)
{
	page = page_map(&mon);
	for (int i = 0; i < 2; i++) {
		sleep_while_the_other_runs();
		expect_no_trace(_metadata);
		mon_stop(&mon);
	}
}

TEST_F(privacy, at_the_grant)
{
	sleep_while_the_other_runs();
	page = page_map(&mon);
	expect_no_trace(_metadata);
}

static void *look_from_another_thread(void *metadata)
{
	sleep_while_the_other_runs();
	expect_no_trace(metadata);
	return NULL;
}

TEST_F(privacy, in_a_thread_that_is_not_measured)
{
	pthread_t thread;

	page = page_map(&mon);
	ASSERT_EQ(0, pthread_create(&thread, NULL, look_from_another_thread, _metadata));
	pthread_join(thread, NULL);
}

/* Its counter cannot be zeroed, so it must be set to something unrelated. */
TEST(what_is_left_of_a_cpu_wide_period)
{
	int counter, matches = 0;

	NEED(NEED_RDPMC | NEED_SAMPLING | NEED_ROOT);
	start_other_user();
	counter = __builtin_ctz(general_counters(test_cpu(0)));
	mon_init(&watcher, PMUCTL_TARGET_CPUS, 0, 0);
	mon_add_sampled(&watcher, PMUCTL_TYPE_GENERIC, PMUCTL_BRANCHES, USER_ONLY,
			1 << 30)->counters = PMUCTL_COUNTER_GENERAL(counter);
	mon_configure(&watcher);
	mon_start(&watcher);
	become_reader();
	page_map(&mon);

	for (int i = 0; i < 4; i++) {
		uint64_t before = read_counter(counter);

		sleep_while_the_other_runs();
		matches += read_counter(counter) - before - SECRET_ITERATIONS < 20000;
	}
	/* One in 50,000 matches by chance. */
	EXPECT_LE(matches, 1);
}

TEST_HARNESS_MAIN
