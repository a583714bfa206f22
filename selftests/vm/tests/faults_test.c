// SPDX-License-Identifier: GPL-2.0
/* The meter, strictness and each fault switch, on an Intel 2 or an AMD PerfMonV2 machine. */
#include <kselftest_harness.h>
#include <sched.h>

#include "events.h"

#define ROUNDS	50000
#define PERIOD	10000

#define SELECT(n)	(shape_is("amd") ? 0xc0010200 + 2 * (n) : 0x186U + (n))
#define COUNTER(n)	(shape_is("amd") ? 0xc0010201 + 2 * (n) : 0x4c1U + (n))
#define GLOBAL_STATUS	(shape_is("amd") ? 0xc0000300 : 0x38eU)
#define GLOBAL_CONTROL	(shape_is("amd") ? 0xc0000301 : 0x38fU)
#define STATUS_CLEAR	(shape_is("amd") ? 0xc0000302 : 0x390U)
#define FIXED_CONTROL	0x38d
#define SHORT_COUNTER_0	0xc1
#define ALL_GENERAL	(shape_is("amd") ? 0x3fULL : 0xfULL)
#define ALL_COUNTERS	(ALL_GENERAL | (shape_is("amd") ? 0 : 7ULL << 32))
#define WIDTH_MASK	((1ULL << 48) - 1)

#define USER_INSTRUCTIONS	0x4100c0
#define SELECT_INT		(1ULL << 20)
#define SELECT_ANY		(1ULL << 21)
#define SELECT_ENABLE		(1ULL << 22)

static uint64_t msr_on(unsigned int cpu, uint32_t number)
{
	uint64_t value;

	return guest_rdmsr(cpu, number, &value) ? value : UINT64_MAX;
}

static uint64_t msr(uint32_t number)
{
	return msr_on(0, number);
}

static struct meter meter_now(void)
{
	struct meter meter = {};

	if (!meter_read_cpu(0, &meter))
		abort();
	return meter;
}

/* Count the loop while taking an interrupt every PERIOD instructions. */
static uint64_t sample_loop(void)
{
	struct perf_event_attr attr = perf_user_event(PERF_COUNT_HW_INSTRUCTIONS);

	attr.sample_period = PERIOD;
	return count_loop(attr, ROUNDS);
}

/* How many instructions after its overflow an interrupt arrives, to within a few. */
static uint64_t interrupt_delay(void)
{
	struct perf_event_attr attr = perf_user_event(PERF_COUNT_HW_INSTRUCTIONS);
	int fd;

	/* With a limit of one overflow, the handler stops the event. */
	attr.sample_period = PERIOD;
	fd = open_event(attr);
	ioctl(fd, PERF_EVENT_IOC_REFRESH, 1);
	run_loop(fd, ROUNDS);
	return read_and_close(fd) - PERIOD;
}

FIXTURE(machine) {};

FIXTURE_SETUP(machine)
{
	pin_to_cpu(0);
}

FIXTURE_TEARDOWN(machine)
{
	vm_reset_faults();
	for (unsigned int n = 0; ALL_GENERAL >> n; n++)
		guest_wrmsr(0, SELECT(n), 0);
	guest_wrmsr(0, STATUS_CLEAR, ALL_COUNTERS);
}

TEST_F(machine, meter_tallies_instructions_and_accesses)
{
	struct meter before = meter_now(), after;
	uint64_t rounds = ROUNDS;

	/* The meter would count any other task that got this CPU. */
	must(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 }));
	/* Two readings with nothing between them but the loop and three moves. */
	after = before;
	__asm__ volatile("mov %[leaf], %%eax; xor %%ecx, %%ecx; mov %[before], %%rdi; cpuid;"
			 "1: dec %[n]; jnz 1b;"
			 "mov %[leaf], %%eax; xor %%ecx, %%ecx; mov %[after], %%rdi; cpuid"
			 : [n] "+r"(rounds)
			 : [leaf] "i"(VM_LEAF), "S"(0), [before] "r"(&before), [after] "r"(&after)
			 : "rax", "rbx", "rcx", "rdx", "rdi", "cc", "memory");
	EXPECT_EQ(2 * ROUNDS + 4, after.user_instructions - before.user_instructions);
	EXPECT_EQ(ROUNDS, after.user_branches - before.user_branches);

	msr(SELECT(0));
	msr(SELECT(7));
	msr(0x10);	/* the TSC is not the PMU's */
	guest_wrmsr(0, SELECT(0), 0);
	after = meter_now();
	EXPECT_EQ(2, after.rdmsr - before.rdmsr);
	EXPECT_EQ(1, after.wrmsr - before.wrmsr);
	EXPECT_EQ(1, after.faults - before.faults);
	EXPECT_LT(before.kernel_instructions, after.kernel_instructions);

	sample_loop();
	EXPECT_EQ(2 * ROUNDS / PERIOD, meter_now().pmis - after.pmis);
	EXPECT_EQ(2 * ROUNDS / PERIOD, meter_now().nmis - after.nmis);
}

TEST_F(machine, absent_registers_and_reserved_bits)
{
	bool amd = shape_is("amd");

	EXPECT_EQ(UINT64_MAX, msr(COUNTER(6)));
	EXPECT_EQ(UINT64_MAX, msr(amd ? 0x186 : 0xc0010000));
	EXPECT_EQ(UINT64_MAX, msr(0x391));
	EXPECT_EQ(UINT64_MAX, msr(0x1900));

	/* Intel faults, and AMD drops the bits. */
	EXPECT_EQ(amd, guest_wrmsr(0, SELECT(0), SELECT_ANY));
	EXPECT_EQ(amd, guest_wrmsr(0, SELECT(0), 1ULL << 50));
	EXPECT_EQ(0, msr(SELECT(0)));
	EXPECT_EQ(amd, guest_wrmsr(0, GLOBAL_CONTROL, 1 << 7));
	EXPECT_EQ(amd, guest_wrmsr(0, GLOBAL_STATUS, 0));
	EXPECT_EQ(amd, guest_wrmsr(0, COUNTER(0), -1ULL));
	EXPECT_FALSE(guest_wrmsr(0, FIXED_CONTROL, 0x2000));

	EXPECT_TRUE(guest_wrmsr(0, COUNTER(0), WIDTH_MASK));
	EXPECT_EQ(WIDTH_MASK, msr(COUNTER(0)));
	EXPECT_EQ(!amd, guest_wrmsr(0, SHORT_COUNTER_0, 0x180000000));
	EXPECT_EQ(amd ? WIDTH_MASK : 0xffff80000000, msr(COUNTER(0)));
}

TEST_F(machine, wrap_sets_status_without_an_interrupt)
{
	uint64_t pmis = meter_now().pmis;

	guest_wrmsr(0, COUNTER(1), WIDTH_MASK);
	guest_wrmsr(0, GLOBAL_CONTROL, 0);
	guest_wrmsr(0, SELECT(1), USER_INSTRUCTIONS);
	EXPECT_EQ(WIDTH_MASK, msr(COUNTER(1)));
	guest_wrmsr(0, GLOBAL_CONTROL, ALL_GENERAL);
	EXPECT_GT(100000, msr(COUNTER(1)));
	EXPECT_EQ(2, msr(GLOBAL_STATUS));
	EXPECT_EQ(pmis, meter_now().pmis);
}

TEST_F(machine, pretend_registers)
{
	guest_wrmsr(0, GLOBAL_CONTROL, ALL_GENERAL);
	guest_wrmsr(0, SELECT(0), USER_INSTRUCTIONS);

	ASSERT_TRUE(vm_set_faults("msrs=fault"));
	EXPECT_EQ(UINT64_MAX, msr(COUNTER(0)));
	ASSERT_TRUE(vm_set_faults("msrs=zero"));
	EXPECT_TRUE(guest_wrmsr(0, COUNTER(0), 7));
	EXPECT_EQ(0, msr(COUNTER(0)));
	ASSERT_TRUE(vm_set_faults("msrs=still"));
	EXPECT_TRUE(guest_wrmsr(0, COUNTER(0), 7));
	EXPECT_EQ(7, msr(COUNTER(0)));
}

TEST_F(machine, one_frozen_counter)
{
	guest_wrmsr(0, GLOBAL_CONTROL, ALL_GENERAL);
	ASSERT_TRUE(vm_set_faults_cpu(0, "freeze=0x2"));
	for (unsigned int n = 0; n < 2; n++) {
		guest_wrmsr(0, COUNTER(n), 0);
		guest_wrmsr(0, SELECT(n), USER_INSTRUCTIONS);
	}
	EXPECT_LT(0, msr(COUNTER(0)));
	EXPECT_EQ(0, msr(COUNTER(1)));
	ASSERT_TRUE(vm_reset_faults());
	EXPECT_LT(0, msr(COUNTER(1)));
}

TEST_F(machine, bad_switch_changes_nothing)
{
	EXPECT_FALSE(vm_set_faults("msrs=still,width=32"));
	EXPECT_FALSE(vm_set_faults_cpu(63, "msrs=still"));
	EXPECT_EQ(LOOP_INSTRUCTIONS(ROUNDS), count_instructions(ROUNDS));
}

TEST_F(machine, late_skidding_and_missing_interrupts)
{
	uint64_t first, pmis;

	EXPECT_EQ(0, interrupt_delay());
	ASSERT_TRUE(vm_set_faults("late=50"));
	EXPECT_EQ(50, interrupt_delay());

	ASSERT_TRUE(vm_set_faults("late=0,skid=100"));
	first = interrupt_delay();
	EXPECT_GE(100, first);
	EXPECT_TRUE(interrupt_delay() != first || interrupt_delay() != first);

	ASSERT_TRUE(vm_set_faults("pmi=0"));
	pmis = meter_now().pmis;
	EXPECT_EQ(LOOP_INSTRUCTIONS(ROUNDS), sample_loop());
	EXPECT_EQ(pmis, meter_now().pmis);
}

/* Linux's handler unmasks the entry on Intel but not on AMD, where masking therefore shows. */
TEST_F(machine, masking_on_delivery)
{
	uint64_t pmis = meter_now().pmis;

	ASSERT_TRUE(vm_set_faults("mask=0"));
	sample_loop();
	EXPECT_EQ(2 * ROUNDS / PERIOD, meter_now().pmis - pmis);

	ASSERT_TRUE(vm_set_faults("mask=1"));
	pmis = meter_now().pmis;
	sample_loop();
	EXPECT_EQ(shape_is("amd") ? 1 : 2 * ROUNDS / PERIOD, meter_now().pmis - pmis);
}

TEST_F(machine, extra_instruction_for_each_interrupt)
{
	uint64_t interrupts = meter_now().interrupts, extra;

	ASSERT_TRUE(vm_set_faults("extra"));
	extra = sample_loop() - LOOP_INSTRUCTIONS(ROUNDS);
	EXPECT_LE(2 * ROUNDS / PERIOD, extra);
	EXPECT_GE(meter_now().interrupts - interrupts, extra);
}

TEST_F(machine, firmware_holds_counters_on_one_cpu)
{
	uint64_t writes = meter_now().firmware_writes;

	ASSERT_TRUE(vm_set_faults("firmware=0"));
	EXPECT_NE(0, msr(SELECT(0)) & SELECT_ENABLE);
	EXPECT_EQ(0, msr_on(1, SELECT(0)) & SELECT_ENABLE);
	EXPECT_EQ(shape_is("amd") ? UINT64_MAX : 0x30, msr(FIXED_CONTROL));

	guest_wrmsr(0, COUNTER(1), 0);
	EXPECT_EQ(writes, meter_now().firmware_writes);
	guest_wrmsr(0, COUNTER(0), 0);
	EXPECT_EQ(writes + 1, meter_now().firmware_writes);
}

TEST_F(machine, stale_state)
{
	uint64_t masked = meter_now().masked_pmis;

	ASSERT_TRUE(vm_set_faults_cpu(0, "stale"));
	EXPECT_EQ(0, msr(GLOBAL_CONTROL));
	EXPECT_EQ(ALL_COUNTERS, msr(GLOBAL_STATUS));
	EXPECT_NE(0, msr(COUNTER(1)));

	guest_wrmsr(0, GLOBAL_CONTROL, ALL_GENERAL);
	guest_wrmsr(0, COUNTER(0), WIDTH_MASK);
	guest_wrmsr(0, SELECT(0), USER_INSTRUCTIONS | SELECT_INT);
	EXPECT_EQ(1, meter_now().masked_pmis - masked);
}

TEST_F(machine, hotplug_keeps_the_registers_and_suspend_resets_them)
{
	const char *online = cpu_online_file(1);

	guest_wrmsr(0, COUNTER(2), 42);
	guest_wrmsr(1, COUNTER(2), 43);
	must(write_number(online, 0));
	must(write_number(online, 1));
	EXPECT_EQ(43, msr_on(1, COUNTER(2)));

	ASSERT_TRUE(guest_suspend());
	EXPECT_EQ(0, msr_on(0, COUNTER(2)));
	EXPECT_EQ(0, msr_on(1, COUNTER(2)));
	EXPECT_EQ(LOOP_INSTRUCTIONS(ROUNDS), count_instructions(ROUNDS));
	/* The host's files are still there: this one has not been looked up before. */
	EXPECT_EQ(0, access("selftests/vm/qemu/hooks.patch", R_OK));
}

TEST_HARNESS_MAIN
