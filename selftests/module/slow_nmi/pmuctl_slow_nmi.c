// SPDX-License-Identifier: GPL-2.0
/*
 * For storm_test: make each NMI take long outside pmuctl's handler, as a
 * hypervisor's exits or another driver's handler can.
 */
#include <linux/module.h>
#include <asm/nmi.h>

/* On the test machine an instruction takes a nanosecond, so this is 50 us. */
#define TURNS 25000

static int dawdle(unsigned int type, struct pt_regs *regs)
{
	u32 turns = TURNS;

	asm volatile("1: dec %0\n\tjnz 1b" : "+r"(turns) : : "cc");
	return NMI_DONE;
}

static int __init slow_nmi_init(void)
{
	return register_nmi_handler(NMI_LOCAL, dawdle, 0, KBUILD_MODNAME);
}

static void __exit slow_nmi_exit(void)
{
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}

module_init(slow_nmi_init);
module_exit(slow_nmi_exit);

MODULE_DESCRIPTION("Slow NMIs, for pmuctl's tests");
MODULE_LICENSE("GPL");
