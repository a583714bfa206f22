// SPDX-License-Identifier: GPL-2.0
/* /dev/pmuctl: the file operations. */
#include <linux/capability.h>
#include <linux/miscdevice.h>
#include <linux/nospec.h>

#include "device.h"
#include "owner.h"
#include "page.h"
#include "quota.h"
#include "read.h"
#include "ring.h"
#include "user.h"

static noinline int get_info(struct pmuctl_info __user *user_info)
{
	const struct pmuctl_core *core = NULL;
	struct pmuctl_info info = {};
	u32 id;
	int error;

	if (get_user(info.size, &user_info->size))
		return -EFAULT;
	error = pmuctl_check_size(info.size, offsetofend(struct pmuctl_info, cpu));
	if (error)
		return error;
	if (get_user(info.cpu, &user_info->cpu))
		return -EFAULT;
	if (info.cpu < -1)
		return -EINVAL;

	id = info.cpu < 0 ? raw_smp_processor_id() : info.cpu;
	if (id < nr_cpu_ids) {
		id = array_index_nospec(id, nr_cpu_ids);
		core = cpu_possible(id) ? pmuctl_cpu_core(id) : NULL;
	}
	if (!core)
		return -ENXIO;

	pmuctl_owner_describe(&info, core);
	pmuctl_quota_limits(&info);
	if (ns_capable_noaudit(&init_user_ns, CAP_PERFMON) ||
	    ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN))
		info.flags |= PMUCTL_INFO_PRIVILEGED;
	info.nr_cpus = nr_cpu_ids;
	info.max_events = PMUCTL_MAX_EVENTS;
	info.max_frequency = PMUCTL_MAX_FREQUENCY;
	info.min_period = PMUCTL_MIN_PERIOD;
	info.min_clock_period = PMUCTL_MIN_CLOCK_PERIOD;
	info.max_frames = PMUCTL_MAX_FRAMES;
	info.max_stack_bytes = PMUCTL_MAX_STACK_BYTES;
	return pmuctl_copy_out(user_info, info.size, &info, sizeof(info));
}

static noinline int flush(struct pmuctl_monitor *monitor, struct pmuctl_flush __user *user_flush)
{
	struct pmuctl_flush request;
	int error;

	error = pmuctl_copy_in(&request, sizeof(request), user_flush,
			       offsetofend(struct pmuctl_flush, time));
	if (error)
		return error;
	if (request.flags || !monitor->rings)
		return -EINVAL;

	request.time = monitor->clock();
	/* A record is stamped and written with interrupts off. */
	kick_all_cpus_sync();
	return pmuctl_copy_out(user_flush, request.size, &request, sizeof(request));
}

static int set_state(struct pmuctl_monitor *monitor, enum pmuctl_state state)
{
	atomic_set(&monitor->state, state);
	pmuctl_monitor_propagate(monitor);
	return 0;
}

static long device_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct pmuctl_monitor *monitor = pmuctl_monitor_of(file);
	void __user *pointer = (void __user *)argument;

	if (likely(command == PMUCTL_IOC_READ && monitor))
		return pmuctl_read(monitor, pointer);
	if (command == PMUCTL_IOC_INFO)
		return get_info(pointer);
	if (command == PMUCTL_IOC_CONFIGURE)
		return pmuctl_configure(file, pointer);
	if (command < PMUCTL_IOC_READ || command > PMUCTL_IOC_RESET)
		return -ENOTTY;
	if (!monitor)
		return -ENODATA;

	switch (command) {
	case PMUCTL_IOC_START:
		return argument ? -EINVAL : set_state(monitor, PMUCTL_STARTED);
	case PMUCTL_IOC_STOP:
		return argument ? -EINVAL : set_state(monitor, PMUCTL_STOPPED);
	case PMUCTL_IOC_RESET:
		return argument ? -EINVAL : pmuctl_monitor_reset(monitor);
	case PMUCTL_IOC_FLUSH:
		return flush(monitor, pointer);
	default:
		return pmuctl_read_rows(monitor, pointer);
	}
}

static int device_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct pmuctl_monitor *monitor = pmuctl_monitor_of(file);
	u64 offset = (u64)vma->vm_pgoff << PAGE_SHIFT;

	if (!monitor)
		return -ENODATA;
	if (!(vma->vm_flags & VM_MAYSHARE))
		return -EINVAL;

	/* A child's copy would keep the monitor, and the PMU, until it ran exec. */
	vm_flags_mod(vma, VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP, VM_EXEC | VM_MAYEXEC);
	vma->vm_page_prot = vm_get_page_prot(vma->vm_flags);
	if (offset == PMUCTL_PAGE_OFFSET)
		return pmuctl_page_mmap(monitor, vma);
	if (offset < PMUCTL_RING_OFFSET)
		return -EINVAL;
	return pmuctl_ring_mmap(monitor, vma, offset - PMUCTL_RING_OFFSET);
}

static __poll_t device_poll(struct file *file, poll_table *table)
{
	struct pmuctl_monitor *monitor = pmuctl_monitor_of(file);
	__poll_t ready = 0;

	if (!monitor)
		return EPOLLERR;
	poll_wait(file, &monitor->wait, table);
	smp_mb(); /* Pairs with wq_has_sleeper() in pmuctl_tasks_let_go(). */
	if (READ_ONCE(monitor->hung_up))
		ready |= EPOLLHUP;
	if (monitor->rings && pmuctl_ring_poll(monitor))
		ready |= EPOLLIN | EPOLLRDNORM;
	return ready;
}

static int device_open(struct inode *inode, struct file *file)
{
	/* The misc core has put the device here. */
	file->private_data = NULL;
	return nonseekable_open(inode, file);
}

static int device_release(struct inode *inode, struct file *file)
{
	if (file->private_data)
		pmuctl_monitor_destroy(file->private_data);
	return 0;
}

static const struct file_operations device_operations = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = device_mmap,
	.poll = device_poll,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "pmuctl",
	.fops = &device_operations,
	.mode = 0600,
};

int pmuctl_device_init(void)
{
	return misc_register(&device);
}

void pmuctl_device_exit(void)
{
	misc_deregister(&device);
}
