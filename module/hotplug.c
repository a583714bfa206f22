// SPDX-License-Identifier: GPL-2.0
/*
 * CPUs coming and going. Suspend is the same thing: the other CPUs are unplugged,
 * and the boot CPU loses its registers with no hotplug callback to say so.
 */
#include <linux/cpuhotplug.h>
#include <linux/random.h>
#include <linux/reboot.h>

#include "compat/syscore.h"
#include "owner.h"
#include "rdpmc.h"

static int hotplug_state;

/* With interrupts off, as is the next. */
static void cpu_arrives(void)
{
	struct pmuctl_cpu *cpu = pmuctl_this_cpu();

	pmuctl_hw_describe(&cpu->core);
	pmuctl_tick_init(cpu);
	pmuctl_cpu_begin(cpu);
	if (pmuctl_owner_holds())
		pmuctl_owner_take_cpu(cpu);
	cpu->online = true;
	pmuctl_cpu_end(cpu);
	pmuctl_cpu_refresh();
}

static void cpu_departs(void)
{
	struct pmuctl_cpu *cpu = pmuctl_this_cpu();

	pmuctl_cpu_begin(cpu);
	pmuctl_cpu_vacate(cpu);
	pmuctl_owner_return_cpu(cpu);
	pmuctl_tick_cancel(cpu);
	cpu->online = false;
	pmuctl_cpu_end(cpu);
}

/* These two run on the CPU, while the scheduler keeps user tasks off it. */
static int on_online(unsigned int id)
{
	if (pmuctl_owner_holds())
		pmuctl_rdpmc_drain_here();
	local_irq_disable();
	cpu_arrives();
	local_irq_enable();
	return 0;
}

static int on_offline(unsigned int id)
{
	local_irq_disable();
	cpu_departs();
	local_irq_enable();
	return 0;
}

static void depart_here(void *unused)
{
	cpu_departs();
}

/* A kernel started by kexec would take counters left running for the firmware's. */
static int on_reboot(struct notifier_block *block, unsigned long action, void *unused)
{
	on_each_cpu(depart_here, NULL, true);
	return NOTIFY_DONE;
}

static struct notifier_block reboot_notifier = { .notifier_call = on_reboot };

/**
 * pmuctl_hotplug_init() - set up each CPU's state, and follow CPUs from now on
 *
 * Context: module load.
 * Return: 0 or an error.
 */
int pmuctl_hotplug_init(void)
{
	u32 id;

	pmuctl_cpus = alloc_percpu(struct pmuctl_cpu);
	if (!pmuctl_cpus)
		return -ENOMEM;
	for_each_possible_cpu(id) {
		struct pmuctl_cpu *cpu = per_cpu_ptr(pmuctl_cpus, id);

		INIT_LIST_HEAD(&cpu->contexts);
		cpu->id = id;
		cpu->random = get_random_u32() | 1;
	}

	/* A dynamic state comes after perf's, whose start-up clears the global registers. */
	hotplug_state = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "pmuctl:online", on_online, on_offline);
	if (hotplug_state < 0) {
		free_percpu(pmuctl_cpus);
		return hotplug_state;
	}
	compat_register_syscore(cpu_departs, cpu_arrives);
	register_reboot_notifier(&reboot_notifier);
	return 0;
}

/**
 * pmuctl_hotplug_exit() - undo pmuctl_hotplug_init()
 *
 * Context: module unload, with no hook left.
 */
void pmuctl_hotplug_exit(void)
{
	unregister_reboot_notifier(&reboot_notifier);
	compat_unregister_syscore();
	cpuhp_remove_state(hotplug_state);
	free_percpu(pmuctl_cpus);
}
