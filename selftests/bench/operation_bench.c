// SPDX-License-Identifier: GPL-2.0
/*
 * usage: operation_bench [TEXT]
 *
 * What each operation costs through perf_event and through pmuctl, in one boot.
 * TEXT selects the rows whose names contain it. Exits with 1 if a target is missed.
 */
#include <kselftest.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cost.h"
#include "driver.h"
#include "loops.h"
#include "modules.h"
#include "needs.h"
#include "system.h"

#define TIMES		2000
#define FORKS		200
#define OPENS		200
#define SAMPLES		1000
#define BYSTANDERS	1000
/* Of two instructions each: 2 s on the instruction clock, as for the accuracy figures. */
#define STEADY_ITERATIONS 1000000000ULL
#define ROTATION_UNIT	(4 * MILLISECOND)

/* @driver is NULL for the baseline. */
typedef struct cost operation(const struct driver *driver, enum setup setup, unsigned int depth);

static const char *wanted = "";

static void *begin(const struct driver *driver, enum setup setup)
{
	void *handle = driver ? driver->open(setup, 0) : NULL;

	if (driver)
		driver->start(handle);
	return handle;
}

static struct cost end(const struct driver *driver, void *handle, struct cost cost)
{
	if (driver)
		driver->close(handle);
	return cost;
}

static struct cost read_by_call(const struct driver *driver, enum setup setup, unsigned int unused)
{
	void *handle = begin(driver, setup);
	struct cost start = cost_now();

	for (unsigned int i = 0; i < TIMES; i++)
		driver->read(handle);
	return end(driver, handle, cost_since(start, TIMES));
}

static struct cost read_by_rdpmc(const struct driver *driver, enum setup setup, unsigned int unused)
{
	void *handle = begin(driver, setup);
	struct cost start;

	driver->read_mapped(handle, 1);
	start = cost_now();
	driver->read_mapped(handle, 50 * TIMES);
	return end(driver, handle, cost_since(start, 50 * TIMES));
}

static struct cost stop_and_start(const struct driver *driver, enum setup setup, unsigned int unused)
{
	void *handle = begin(driver, setup);
	struct cost start = cost_now();

	for (unsigned int i = 0; i < TIMES; i++) {
		driver->stop(handle);
		driver->start(handle);
	}
	return end(driver, handle, cost_since(start, TIMES));
}

static pid_t start_sleeper(void)
{
	pid_t pid = must(fork());

	if (!pid)
		_exit(pause());
	wait_until_blocked(pid);
	return pid;
}

static void open_once(const struct driver *driver, enum setup setup)
{
	void *handle = begin(driver, setup);

	driver->read(handle);
	driver->close(handle);
}

/* Both sides free memory after a grace period. That is part of the cost, so wait for it. */
static struct cost open_to_close(const struct driver *driver, enum setup setup, unsigned int unused)
{
	pid_t sleeper = start_sleeper();
	void *holder = driver->open(setup, sleeper);
	struct cost start, idle, cost;

	open_once(driver, setup);
	sleep_ns(200 * MILLISECOND);
	start = cost_now();
	sleep_ns(100 * MILLISECOND);
	idle = cost_since(start, OPENS);

	start = cost_now();
	for (unsigned int i = 0; i < OPENS; i++)
		open_once(driver, setup);
	sleep_ns(100 * MILLISECOND);
	cost = cost_less(cost_since(start, OPENS), idle);
	driver->close(holder);
	end_process(sleeper);
	return cost;
}

static struct cost first_open(const struct driver *driver, enum setup setup, unsigned int unused)
{
	struct cost start = cost_now();

	open_once(driver, setup);
	return cost_since(start, 1);
}

static void answer(struct gate *there, struct gate *back)
{
	for (;;) {
		gate_wait(there);
		gate_open(back, 1);
	}
}

/* Two processes on one CPU wake each other. Only with COUNT_INHERITED are both measured. */
static struct cost switches(const struct driver *driver, enum setup setup, unsigned int unused)
{
	void *handle = begin(driver, setup);
	struct cost start = {}, cost;
	struct gate there, back;
	pid_t partner;

	gate_init(&there);
	gate_init(&back);
	partner = must(fork());
	if (!partner)
		answer(&there, &back);
	for (unsigned int i = 0; i < 6 * TIMES; i++) {
		if (i == TIMES)
			start = cost_now();
		gate_open(&there, 1);
		gate_wait(&back);
	}
	cost = cost_since(start, 2 * 5 * TIMES);
	end_process(partner);
	return end(driver, handle, cost);
}

static struct cost forks(const struct driver *driver, enum setup setup, unsigned int unused)
{
	void *handle = begin(driver, setup);
	struct cost start = cost_now();

	for (unsigned int i = 0; i < FORKS; i++) {
		pid_t child = must(fork());

		if (!child)
			_exit(0);
		wait_for(child);
	}
	sleep_ns(100 * MILLISECOND);
	return end(driver, handle, cost_since(start, FORKS));
}

static struct cost system_calls(const struct driver *driver, enum setup setup, unsigned int unused)
{
	struct cost start = cost_now();

	for (unsigned int i = 0; i < 50 * TIMES; i++)
		getppid();
	return cost_since(start, 50 * TIMES);
}

/* NOLINTNEXTLINE(misc-no-recursion): the stack is the point. */
static __attribute__((noinline)) void spin_at_depth(unsigned int depth, uint64_t iterations)
{
	if (depth)
		spin_at_depth(depth - 1, iterations);
	else
		spin(iterations);
	__asm__ volatile("" : : : "memory");
}

static struct cost sampling(const struct driver *driver, enum setup setup, unsigned int frames)
{
	/* This function, its callers and the C library's start are on the stack already. */
	const unsigned int outer_frames = 5;
	void *handle = begin(driver, setup);
	struct cost start = cost_now(), cost;

	spin_at_depth(frames ? frames - outer_frames : 0, SAMPLES * SAMPLE_PERIOD / 2);
	cost = cost_since(start, SAMPLES);
	if (driver) {
		driver->stop(handle);
		if (cost_is_metered() && driver->samples(handle) != SAMPLES)
			fatal("the wrong number of samples");
	}
	return end(driver, handle, cost);
}

static struct cost rotation(const struct driver *driver, enum setup setup, unsigned int unused)
{
	void *handle = begin(driver, setup);
	uint64_t began = clock_ns(CLOCK_MONOTONIC);
	struct cost start = cost_now();
	static double units;

	spin(STEADY_ITERATIONS);
	if (!driver)
		units = (double)(clock_ns(CLOCK_MONOTONIC) - began) / ROTATION_UNIT;
	return end(driver, handle, cost_since(start, units));
}

static const struct row {
	const char *name;
	operation *run;
	enum setup setup;
	bool added;		/* to what the same work costs unmeasured */
	double target;
	unsigned int frames;
} rows[] = {
	{ "read, system call", read_by_call, COUNT, false, 0.45, 0 },
	{ "read, RDPMC", read_by_rdpmc, COUNT_MAPPED, false, 0.50, 0 },
	{ "stop + start", stop_and_start, COUNT, false, 0.25, 0 },
	{ "open, start, read, close, PMU held", open_to_close, COUNT, false, 0.40, 0 },
	{ "per switch, one of two tasks measured", switches, COUNT, true, 0.15, 0 },
	{ "per switch, both under one monitor", switches, COUNT_INHERITED, true, 0.35, 0 },
	{ "per fork + exit, inherited", forks, COUNT_INHERITED, true, 0.25, 0 },
	{ "sample, no chain", sampling, SAMPLE, true, 0.50, 0 },
	{ "sample, 32 frames", sampling, SAMPLE_CHAINS, true, 0.50, 32 },
	{ "sample, 120 frames", sampling, SAMPLE_CHAINS, true, 0.50, 120 },
	{ "multiplexing 12 events, per 4 ms", rotation, ROTATE, true, 0.30, 0 },
	{ "per switch, one task with its page mapped", switches, COUNT_MAPPED, true, 1, 0 },
	{ "per switch, one task sampled", switches, SAMPLE, true, 1, 0 },
	{ "first open to close, on an idle machine", first_open, COUNT, false, 0, 0 },
};

static struct cost run_settled(const struct row *row, const struct driver *driver)
{
	cost_settle();
	return row->run(driver, row->setup, row->frames);
}

static void compare(const struct row *row)
{
	struct cost baseline = row->added ? run_settled(row, NULL) : (struct cost){};
	struct cost perf = cost_less(run_settled(row, &with_perf), baseline);
	struct cost pmuctl = cost_less(run_settled(row, &with_pmuctl), baseline);

	cost_print_row(row->name, perf, pmuctl, row->target);
}

/* What monitors of sleeping tasks add to the switches of others. */
static void bystanders(const char *name, unsigned int count)
{
	static pid_t sleepers[BYSTANDERS];
	static void *handles[BYSTANDERS];
	struct cost baseline;

	if (!strstr(name, wanted))
		return;
	must(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 2 * BYSTANDERS, 2 * BYSTANDERS }));
	for (unsigned int i = 0; i < count; i++)
		sleepers[i] = start_sleeper();
	cost_settle();
	baseline = switches(NULL, COUNT, 0);
	for (unsigned int i = 0; i < count; i++) {
		handles[i] = with_pmuctl.open(COUNT, sleepers[i]);
		with_pmuctl.start(handles[i]);
	}
	cost_settle();
	cost_print_own(name, cost_less(switches(NULL, COUNT, 0), baseline), 0);
	for (unsigned int i = 0; i < count; i++) {
		with_pmuctl.close(handles[i]);
		end_process(sleepers[i]);
	}
}

/* What a fork costs depends on the state of the page allocator, which each run changes. */
static struct cost cheapest(const struct row *row)
{
	struct cost best = run_settled(row, NULL);

	for (int i = 0; i < 2; i++)
		best = cost_lower(best, run_settled(row, NULL));
	return best;
}

/* The module, loaded and used before, against no module. */
static void loaded_but_unused(void)
{
	static const struct row idle_rows[] = {
		{ "idle: added per switch", switches, COUNT, true, 0, 0 },
		{ "idle: added per fork + exit", forks, COUNT, true, 0, 0 },
		{ "idle: added per system call", system_calls, COUNT, true, 0, 0 },
	};
	int module = must(open_module_file("pmuctl.ko"));

	for (const struct row *row = idle_rows; row < idle_rows + ARRAY_SIZE(idle_rows); row++) {
		struct cost loaded;

		if (!strstr(row->name, wanted))
			continue;
		open_once(&with_pmuctl, COUNT);
		loaded = cheapest(row);
		unload_module("pmuctl");
		cost_print_own(row->name, cost_less(loaded, cheapest(row)), 0);
		load_module(module);
	}
	close(module);
}

int main(int argc, char **argv)
{
	if (argc > 1)
		wanted = argv[1];
	pin_to_cpu(test_cpu(0));
	cost_print_heading();
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		if (strstr(rows[i].name, wanted))
			compare(&rows[i]);
	if (machine_has(NEED_UNLOAD))
		loaded_but_unused();
	bystanders("bystander: per switch, 1 other task measured", 1);
	bystanders("bystander: per switch, 1,000 others measured", BYSTANDERS);
	return cost_exit_status();
}
