// SPDX-License-Identifier: GPL-2.0
/* Loading and unloading at awkward moments, and the records of other modules. */
#include "common/harness.h"
#include "common/meter.h"
#include "common/modules.h"

#define PERIOD		200003
#define ITERATIONS	500000

static struct capture capture;
static struct script script;
static struct mon mon;

static int open_module(struct __test_metadata *_metadata, const char *name)
{
	int fd = open_module_file(name);

	if (fd < 0)
		SKIP(_exit(KSFT_SKIP), "needs module file: %s is not built", name);
	return fd;
}

static void request_sampled_loop(void)
{
	mon_init(&mon, PMUCTL_TARGET_THREAD, 0, 0);
	mon_add_sampled_loop(&mon, PERIOD);
}

TEST(loaded_with_a_cpu_offline)
{
	struct pmuctl_info info = { .size = sizeof(info), .cpu = test_cpu(1) };
	char *online = cpu_online_file(info.cpu);
	uint64_t iterations;
	int module;

	NEED(NEED_SAMPLING | NEED_HOTPLUG | NEED_UNLOAD);
	module = open_module(_metadata, "pmuctl.ko");
	restore_at_exit(online);
	pin_to_cpu(test_cpu(0));
	unload_module("pmuctl");
	must(write_number(online, 0));
	load_module(module);

	request_sampled_loop();
	capture_open(&capture, &mon);
	EXPECT_EQ(ENXIO, error_of(ioctl(mon.fd, PMUCTL_IOC_INFO, &info)));
	script_add(&script, ITERATIONS, SYS_write, must(open(online, O_WRONLY)), (long)"1", 1);
	script_migrate(&script, ITERATIONS, info.cpu);
	script_add(&script, ITERATIONS, SYS_getpid);
	iterations = script_count(&script, mon.fd);

	EXPECT_GT(capture.rings[info.cpu]->head, 0);
	EXPECT_ACCOUNTED(&capture, 2);
	EXPECT_LOOP(mon.counts, iterations);
	EXPECT_EQ(0, error_of(ioctl(mon.fd, PMUCTL_IOC_INFO, &info)));
}

/* An NMI that nobody claims is in the kernel's log, which fails the run. */
TEST(interrupt_on_its_way_at_the_unload)
{
	struct meter before = {}, after = {};
	int module;
	pid_t busy;

	NEED(NEED_SAMPLING | NEED_METER | NEED_UNLOAD);
	module = open_module(_metadata, "pmuctl.ko");
	pin_to_cpu(test_cpu(0));
	request_sampled_loop();
	/* A CPU that halts takes its interrupt at once. */
	busy = start_busy_process(test_cpu(0));
	mon_configure(&mon);
	meter_read(&before);
	ASSERT_TRUE(vm_set_faults("late=20000000"));
	counted_spin(mon.fd, PERIOD);
	mon_close(&mon);
	unload_module("pmuctl");

	meter_read(&after);
	vm_reset_faults();
	end_process(busy);
	load_module(module);
	EXPECT_EQ(1, after.pmis - before.pmis);
}

TEST(another_module_is_recorded)
{
	const struct pmuctl_mapping *mapping;
	int module;

	NEED(NEED_MAPPINGS | NEED_UNLOAD);
	module = open_module(_metadata, "pmuctl_example.ko");
	mon_init(&mon, PMUCTL_TARGET_THREAD, 0, PMUCTL_CONFIG_MAPPINGS);
	mon_add_sampled(&mon, PMUCTL_TYPE_SOFTWARE, PMUCTL_CPU_CLOCK, 0, SECOND);
	capture_open(&capture, &mon);
	load_module(module);
	unload_module("pmuctl_example");
	capture_flush(&capture);

	EXPECT_EQ(1, capture_count(&capture, PMUCTL_RECORD_MODULE));
	for_each_record(mapping, &capture, PMUCTL_RECORD_MODULE) {
		EXPECT_STREQ("pmuctl_example", payload_of(&mapping->header));
		EXPECT_TRUE(is_kernel_address(mapping->start));
		EXPECT_GT(mapping->length, 0);
	}
}

TEST_HARNESS_MAIN
