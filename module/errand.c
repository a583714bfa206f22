// SPDX-License-Identifier: GPL-2.0
/* Work on other CPUs that needs a kernel thread, with a limit on the wait. */
#include <linux/completion.h>
#include <linux/refcount.h>
#include <linux/slab.h>

#include "compat/compat.h"
#include "errand.h"

/* The scheduler lets ordinary tasks past a real-time one once a second. */
#define PATIENCE	(5 * HZ / 2)

/* It may outlive its caller. */
struct errand {
	void (*function)(void);
	atomic_t pending;
	refcount_t references;
	struct completion done;
	struct errand_work {
		struct work_struct work;
		struct errand *errand;
	} works[];
};

static struct workqueue_struct *errand_queue;

int pmuctl_errand_init(void)
{
	errand_queue = alloc_workqueue("pmuctl_cpu", WQ_PERCPU | WQ_HIGHPRI, 0);
	return errand_queue ? 0 : -ENOMEM;
}

void pmuctl_errand_exit(void)
{
	destroy_workqueue(errand_queue);
}

static void put_errand(struct errand *errand)
{
	if (refcount_dec_and_test(&errand->references))
		kvfree(errand);
}

static void run_errand(struct work_struct *work)
{
	struct errand *errand = container_of(work, struct errand_work, work)->errand;

	errand->function();
	if (atomic_dec_and_test(&errand->pending))
		complete(&errand->done);
	put_errand(errand);
}

/**
 * pmuctl_errand_send() - have a kernel thread run a function on each of some CPUs
 * @cpus: which
 * @function: may sleep; after a time-out it still runs, later
 *
 * Context: may sleep, for a bounded time. It takes no hotplug lock.
 * Return: 0, -ENOMEM or -ETIMEDOUT.
 */
int pmuctl_errand_send(const struct cpumask *cpus, void (*function)(void))
{
	u32 id, count = cpumask_weight(cpus);
	struct errand_work *work;
	struct errand *errand;
	long left;

	if (!count)
		return 0;
	errand = kvzalloc(struct_size(errand, works, count), GFP_KERNEL_ACCOUNT);
	if (!errand)
		return -ENOMEM;
	errand->function = function;
	atomic_set(&errand->pending, count);
	refcount_set(&errand->references, count + 1);
	init_completion(&errand->done);

	work = errand->works;
	for_each_cpu(id, cpus) {
		work->errand = errand;
		INIT_WORK(&work->work, run_errand);
		queue_work_on(id, errand_queue, &work++->work);
	}
	left = wait_for_completion_killable_timeout(&errand->done, PATIENCE);
	put_errand(errand);
	return left > 0 ? 0 : -ETIMEDOUT;
}
