// SPDX-License-Identifier: GPL-2.0
/*
 * For storm_test: make each NMI and each timer interrupt take long outside pmuctl's
 * handlers, as a hypervisor's exits or another driver's handler can.
 */
#include <linux/module.h>
#include <linux/tracepoint.h>
#include <asm/nmi.h>

/* On the test machine an instruction takes a nanosecond, so this is 50 us. */
#define TURNS 25000

/* After half a second's worth it relents, so that a test fails and does not hang. */
static atomic_t delays_left = ATOMIC_INIT(10000);
static struct tracepoint *timer_exit;

static void dawdle(void)
{
	u32 turns = TURNS;

	if (atomic_add_unless(&delays_left, -1, 0))
		asm volatile("1: dec %0\n\tjnz 1b" : "+r"(turns) : : "cc");
}

static int after_nmi(unsigned int type, struct pt_regs *regs)
{
	dawdle();
	return NMI_DONE;
}

static void after_timer(void *data, int vector)
{
	dawdle();
}

static void find_timer_exit(struct tracepoint *tracepoint, void *data)
{
	if (!strcmp(tracepoint->name, "local_timer_exit"))
		timer_exit = tracepoint;
}

static int __init slow_interrupts_init(void)
{
	int error;

	for_each_kernel_tracepoint(find_timer_exit, NULL);
	if (!timer_exit)
		return -ENOENT;
	error = register_nmi_handler(NMI_LOCAL, after_nmi, 0, KBUILD_MODNAME);
	if (error)
		return error;
	error = tracepoint_probe_register(timer_exit, after_timer, NULL);
	if (error)
		unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
	return error;
}

static void __exit slow_interrupts_exit(void)
{
	tracepoint_probe_unregister(timer_exit, after_timer, NULL);
	tracepoint_synchronize_unregister();
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}

module_init(slow_interrupts_init);
module_exit(slow_interrupts_exit);

MODULE_DESCRIPTION("Slow interrupts, for pmuctl's tests");
MODULE_LICENSE("GPL");
