// SPDX-License-Identifier: GPL-2.0
/* Software events agree with getrusage(2) and the kernel's clocks. They need no PMU. */
#include <sys/resource.h>

#include "common/harness.h"

#define PAGES		200
#define CHILDREN	3
#define NR_SOFTWARE	(PMUCTL_MAJOR_FAULTS + 1)

static struct script script;
static struct mon mon;

/* Each event's index is its number. */
static void open_all(enum pmuctl_target target, int id, uint32_t flags)
{
	mon_init(&mon, target, id, flags);
	for (int event = 0; event < NR_SOFTWARE; event++)
		mon_add_software(&mon, event);
	mon_configure(&mon);
}

static uint64_t value(enum pmuctl_software event)
{
	return mon.counts[event].value;
}

static uint64_t usage_of(enum pmuctl_software event, const struct rusage *from,
			 const struct rusage *to)
{
	uint64_t minor = to->ru_minflt - from->ru_minflt, major = to->ru_majflt - from->ru_majflt;

	switch (event) {
	case PMUCTL_MINOR_FAULTS:
		return minor;
	case PMUCTL_MAJOR_FAULTS:
		return major;
	case PMUCTL_PAGE_FAULTS:
		return minor + major;
	default:
		return to->ru_nvcsw + to->ru_nivcsw - from->ru_nvcsw - from->ru_nivcsw;
	}
}

static char *fresh_pages(void)
{
	char *pages = (char *)must(mmap(NULL, PAGES * 4096L, PROT_READ | PROT_WRITE,
					MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));

	madvise(pages, PAGES * 4096L, MADV_NOHUGEPAGE);
	return pages;
}

/* A major fault, unless the file system keeps its files in memory. */
static void touch_uncached_file(void)
{
	int fd = must(open(workload_path("loop"), O_RDONLY));
	volatile char *file;

	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	file = (char *)must(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, fd, 0));
	(void)*file;
}

TEST(faults_and_switches_of_a_thread)
{
	static const enum pmuctl_software events[] = {
		PMUCTL_MINOR_FAULTS, PMUCTL_MAJOR_FAULTS, PMUCTL_PAGE_FAULTS, PMUCTL_CONTEXT_SWITCHES
	};
	volatile char *pages = fresh_pages();
	struct rusage outer[2] = {}, inner[2] = {};

	NEED(NEED_MODULE);
	open_all(PMUCTL_TARGET_THREAD, 0, 0);
	/* Fault in the code that runs between an inner and an outer reading. */
	mon_start(&mon);
	mon_stop(&mon);
	mon_reset(&mon);

	getrusage(RUSAGE_THREAD, &outer[0]);
	mon_start(&mon);
	getrusage(RUSAGE_THREAD, &inner[0]);
	for (long i = 0; i < PAGES; i++)
		pages[i * 4096] = 1;
	for (int i = 0; i < 25; i++)
		sleep_ns(MILLISECOND);
	touch_uncached_file();
	getrusage(RUSAGE_THREAD, &inner[1]);
	mon_stop(&mon);
	getrusage(RUSAGE_THREAD, &outer[1]);

	mon_read(&mon);
	for (unsigned int i = 0; i < ARRAY_SIZE(events); i++) {
		if (!EXPECT_BETWEEN(value(events[i]), usage_of(events[i], &inner[0], &inner[1]),
				    usage_of(events[i], &outer[0], &outer[1])))
			TH_LOG("of software event %u", events[i]);
		EXPECT_STATUS(&mon.counts[events[i]], PMUCTL_COUNT_EXACT, PMUCTL_REASON_NONE);
	}
	EXPECT_GE(value(PMUCTL_MINOR_FAULTS), PAGES);
	EXPECT_GE(value(PMUCTL_CONTEXT_SWITCHES), 20);
}

/* The switches of a task so far, once it sleeps in the system call @number. */
static uint64_t switches_when_in(pid_t pid, long number)
{
	char path[32], line[256];
	uint64_t switches = 0;
	FILE *status;

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	status = wait_until_switched_out(pid, number) ? fopen(path, "re") : NULL;
	if (!status)
		fatal("cannot look at process %d: %s", pid, strerror(errno));
	while (fgets(line, sizeof(line), status)) {
		if (strstr(line, "voluntary_ctxt_switches:"))
			switches += strtoull(strchr(line, ':') + 1, NULL, 10);
	}
	fclose(status);
	return switches;
}

TEST(faults_and_switches_of_a_family)
{
	pid_t pid, *children = allocate_shared(CHILDREN * sizeof(*children));
	static struct script child;
	struct rusage before, after;
	uint64_t switches;
	struct gate gate;

	NEED(NEED_MODULE);
	gate_init(&gate);
	script_call(&child, SYS_getrandom, (long)fresh_pages(), PAGES * 4096L / 8);
	for (int i = 0; i < 10; i++)
		script_sleep(&child, 100, MILLISECOND);
	script_call(&child, SYS_read, gate.wait_fd, (long)&gate.byte, 1);
	script_exec_loop(&child, 100, 1000);
	for (int i = 0; i < CHILDREN; i++)
		script_call(&script, SYS_clone, CLONE_PARENT_SETTID | SIGCHLD, 0,
			    (long)&children[i])->next_if_zero = child.steps;
	for (int i = 0; i < CHILDREN; i++)
		script_wait(&script, 100);
	script_exit(&script, 100);

	pid = script_spawn(&script);
	if (!wait_until_switched_out(pid, SYS_kill))
		SKIP(return, "needs the right to trace a child");
	must(wait4(pid, NULL, WUNTRACED, &before));
	open_all(PMUCTL_TARGET_PROCESS, pid, PMUCTL_CONFIG_INHERIT);
	mon_start(&mon);
	must(kill(pid, SIGCONT));

	/* With all of them asleep, the kernel's numbers stand still and ours must equal them. */
	switches = switches_when_in(pid, SYS_wait4) - before.ru_nvcsw - before.ru_nivcsw;
	for (int i = 0; i < CHILDREN; i++)
		switches += switches_when_in(children[i], SYS_read);
	mon_read(&mon);
	EXPECT_GT(switches, CHILDREN);
	EXPECT_EQ(switches, value(PMUCTL_CONTEXT_SWITCHES));

	gate_open(&gate, CHILDREN);
	must(wait4(pid, NULL, 0, &after));
	mon_read(&mon);
	EXPECT_GE(value(PMUCTL_PAGE_FAULTS), CHILDREN * PAGES / 8);
	EXPECT_EQ(usage_of(PMUCTL_MINOR_FAULTS, &before, &after), value(PMUCTL_MINOR_FAULTS));
	EXPECT_EQ(usage_of(PMUCTL_MAJOR_FAULTS, &before, &after), value(PMUCTL_MAJOR_FAULTS));
	EXPECT_EQ(usage_of(PMUCTL_PAGE_FAULTS, &before, &after), value(PMUCTL_PAGE_FAULTS));
	/* A dying task can switch any number of times after its counts are complete. */
	EXPECT_BETWEEN(value(PMUCTL_CONTEXT_SWITCHES), switches,
		       usage_of(PMUCTL_CONTEXT_SWITCHES, &before, &after));
}

TEST(migrations)
{
	NEED(NEED_SMP);
	pin_to_cpu(test_cpu(0));
	for (int i = 1; i <= 15; i++) {
		script_migrate(&script, 100, test_cpu(i));
		script_sleep(&script, 100, 50 * MICROSECOND);
	}
	open_all(PMUCTL_TARGET_THREAD, 0, 0);
	script_count(&script, mon.fd);
	/* One while it is stopped. */
	pin_to_cpu(test_cpu(16));
	counted_spin(mon.fd, 100);
	EXPECT_EQ(15, mon_read(&mon)[PMUCTL_CPU_MIGRATIONS].value);
}

TEST(clocks_count_time_on_a_cpu)
{
	uint64_t used;

	NEED(NEED_CLOCK);
	script_sleep(&script, 2500000, 500 * MILLISECOND);
	script_migrate(&script, 2500000, test_cpu(1));
	open_all(PMUCTL_TARGET_THREAD, 0, 0);
	/* The two CPUs take turns at one clock, so the other must be idle. */
	sleep_ns(100 * MILLISECOND);
	used = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	script_count(&script, mon.fd);
	used = clock_ns(CLOCK_THREAD_CPUTIME_ID) - used;

	mon_read(&mon);
	EXPECT_GE(value(PMUCTL_TASK_CLOCK), 10 * MILLISECOND);
	EXPECT_NEAR(value(PMUCTL_TASK_CLOCK), used, used / 20);
	EXPECT_EXACT(&mon.counts[PMUCTL_CPU_CLOCK], value(PMUCTL_TASK_CLOCK));
	EXPECT_EQ(value(PMUCTL_TASK_CLOCK), mon.counts[PMUCTL_PAGE_FAULTS].time_enabled);
}

TEST(cpu_target_has_idle_time_and_all_tasks)
{
	uint64_t elapsed, cpus = sysconf(_SC_NPROCESSORS_ONLN);
	volatile char *pages = fresh_pages();

	NEED(NEED_ROOT | NEED_SMP);
	pin_to_cpu(test_cpu(0));
	open_all(PMUCTL_TARGET_CPUS, 0, 0);
	elapsed = clock_ns(CLOCK_MONOTONIC_RAW);
	mon_start(&mon);
	for (long i = 0; i < PAGES; i++)
		pages[i * 4096] = 1;
	for (int i = 1; i <= 10; i++) {
		pin_to_cpu(test_cpu(i));
		sleep_ns(10 * MILLISECOND);
	}
	mon_stop(&mon);
	elapsed = clock_ns(CLOCK_MONOTONIC_RAW) - elapsed;

	mon_read(&mon);
	/* The kernel's clocks differ by some parts in a million. */
	EXPECT_BETWEEN(value(PMUCTL_CPU_CLOCK), cpus * 99 * MILLISECOND, cpus * elapsed * 101 / 100);
	EXPECT_GE(value(PMUCTL_PAGE_FAULTS), PAGES);
	EXPECT_GE(value(PMUCTL_CONTEXT_SWITCHES), 20);
	EXPECT_GE(value(PMUCTL_CPU_MIGRATIONS), 10);
}

TEST_HARNESS_MAIN
