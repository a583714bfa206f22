// SPDX-License-Identifier: GPL-2.0
/* Set-up, in order, and its undoing. Documentation/design.rst has the map. */
#include <linux/module.h>

#include "cpu.h"
#include "device.h"
#include "errand.h"
#include "hooks.h"
#include "netlink.h"
#include "probes.h"

struct workqueue_struct *pmuctl_workqueue;

static int __init pmuctl_init(void)
{
	int error;

	pmuctl_hw_init();
	pmuctl_probes_find();

	error = pmuctl_errand_init();
	if (error)
		return error;
	error = pmuctl_hotplug_init();
	if (error)
		goto undo_errand;
	pmuctl_workqueue = alloc_workqueue("pmuctl", WQ_UNBOUND, 0);
	if (!pmuctl_workqueue) {
		error = -ENOMEM;
		goto undo_hotplug;
	}
	error = pmuctl_netlink_init();
	if (error)
		goto undo_workqueue;
	error = pmuctl_device_init();
	if (error)
		goto undo_netlink;
	return 0;

undo_netlink:
	pmuctl_netlink_exit();
undo_workqueue:
	destroy_workqueue(pmuctl_workqueue);
undo_hotplug:
	pmuctl_hotplug_exit();
undo_errand:
	pmuctl_errand_exit();
	return error;
}

static void __exit pmuctl_exit(void)
{
	pmuctl_device_exit();
	pmuctl_hooks_exit();
	/* Closed monitors reach the workqueue after a grace period. Until then they can have news. */
	rcu_barrier();
	flush_workqueue(pmuctl_workqueue);
	pmuctl_netlink_exit();
	destroy_workqueue(pmuctl_workqueue);
	pmuctl_hotplug_exit();
	pmuctl_errand_exit();
}

module_init(pmuctl_init);
module_exit(pmuctl_exit);

MODULE_DESCRIPTION("Direct access to the x86 performance monitoring unit");
MODULE_LICENSE("GPL");
