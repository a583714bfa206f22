// SPDX-License-Identifier: GPL-2.0
/*
 * Hooks into the kernel exist only while a monitor needs them, and for a second
 * after, since each is dear to put in. A worker does that: patching text can
 * wait on other CPUs without limit, and a configure must not.
 */
#include <linux/jiffies.h>
#include <linux/tracepoint.h>

#include "hooks.h"
#include "probes.h"
#include "region.h"
#include "sample.h"

#define LINGER		HZ
#define PATIENCE	(10 * HZ)

static struct hook {
	int (*on)(void);
	void (*off)(void);
	u32 users;
	unsigned long idle_since;
} hooks[PMUCTL_NR_HOOKS] = {
	[PMUCTL_HOOK_TASKS] = { pmuctl_task_probes_on, pmuctl_task_probes_off },
	[PMUCTL_HOOK_NAMES] = { pmuctl_name_probe_on, pmuctl_name_probe_off },
	[PMUCTL_HOOK_MIGRATIONS] = { pmuctl_migration_probe_on, pmuctl_migration_probe_off },
	[PMUCTL_HOOK_MAPPINGS] = { pmuctl_mappings_on, pmuctl_mappings_off },
	[PMUCTL_HOOK_NMI] = { pmuctl_nmi_register, pmuctl_nmi_unregister },
	[PMUCTL_HOOK_REGIONS] = { pmuctl_regions_on, pmuctl_regions_off },
};

/* Guards the hooks' counts and these sets. Never held while a hook changes. */
static DEFINE_MUTEX(hooks_mutex);
static u32 ready;
static u32 failed;	/* until its users have gone */
static DECLARE_WAIT_QUEUE_HEAD(hooks_changed);

static void reconcile(struct work_struct *work);
static DECLARE_DELAYED_WORK(reconciler, reconcile);

static void put_in(u32 index)
{
	int error;

	mutex_unlock(&hooks_mutex);
	error = hooks[index].on();
	mutex_lock(&hooks_mutex);
	if (!error)
		WRITE_ONCE(ready, ready | BIT(index));
	else if (hooks[index].users)
		WRITE_ONCE(failed, failed | BIT(index));
	wake_up_all(&hooks_changed);
}

static void take_out(u32 index)
{
	WRITE_ONCE(ready, ready & ~BIT(index));
	mutex_unlock(&hooks_mutex);
	hooks[index].off();
	mutex_lock(&hooks_mutex);
}

static void reconcile(struct work_struct *work)
{
	bool lingering = false;
	int index;

	mutex_lock(&hooks_mutex);
	for (index = 0; index < PMUCTL_NR_HOOKS; index++)
		if (hooks[index].users && !((ready | failed) & BIT(index)))
			put_in(index);

	/* Backwards, because open regions rely on the switch probe. */
	while (index--) {
		if (hooks[index].users || !(ready & BIT(index)))
			continue;
		if (time_before(jiffies, hooks[index].idle_since + LINGER) ||
		    (index == PMUCTL_HOOK_TASKS && ready & BIT(PMUCTL_HOOK_REGIONS)))
			lingering = true;
		else
			take_out(index);
	}
	if (lingering)
		queue_delayed_work(pmuctl_workqueue, &reconciler, LINGER / 4);
	mutex_unlock(&hooks_mutex);
}

static bool decided(u32 wanted)
{
	return !(wanted & ~READ_ONCE(ready)) || wanted & READ_ONCE(failed);
}

/**
 * pmuctl_hooks_get() - have hooks in place
 * @wanted: a set of them
 *
 * Context: may sleep, for a bounded time.
 * Return: 0, or the reason for a refusal, and then none is held.
 */
u32 pmuctl_hooks_get(u32 wanted)
{
	u32 index, missing, reason = 0;

	mutex_lock(&hooks_mutex);
	for_each_in(index, wanted)
		hooks[index].users++;
	missing = wanted & ~ready;
	if (missing)
		mod_delayed_work(pmuctl_workqueue, &reconciler, 0);
	mutex_unlock(&hooks_mutex);
	if (!missing)
		return 0;

	wait_event_killable_timeout(hooks_changed, decided(wanted), PATIENCE);
	mutex_lock(&hooks_mutex);
	if (wanted & failed)
		reason = wanted & failed & BIT(PMUCTL_HOOK_MAPPINGS) ? PMUCTL_REASON_NO_MAPPINGS :
								       PMUCTL_REASON_NO_HOOK;
	else if (wanted & ~ready)
		reason = PMUCTL_REASON_TIMED_OUT;
	mutex_unlock(&hooks_mutex);
	if (reason)
		pmuctl_hooks_put(wanted);
	return reason;
}

/**
 * pmuctl_hooks_put() - undo pmuctl_hooks_get()
 * @held: the same set
 *
 * Context: may sleep.
 */
void pmuctl_hooks_put(u32 held)
{
	bool idle = false;
	u32 index;

	mutex_lock(&hooks_mutex);
	for_each_in(index, held) {
		if (--hooks[index].users)
			continue;
		hooks[index].idle_since = jiffies;
		WRITE_ONCE(failed, failed & ~BIT(index));
		idle = true;
	}
	if (idle)
		queue_delayed_work(pmuctl_workqueue, &reconciler, LINGER);
	mutex_unlock(&hooks_mutex);
}

/**
 * pmuctl_hooks_exit() - take out what lingers, and wait until no probe is running
 *
 * Context: module unload.
 */
void pmuctl_hooks_exit(void)
{
	int index = PMUCTL_NR_HOOKS;

	cancel_delayed_work_sync(&reconciler);
	while (index--)
		if (ready & BIT(index))
			hooks[index].off();
	tracepoint_synchronize_unregister();
}
