// SPDX-License-Identifier: GPL-2.0
/*
 * Kernel regions; pmuctl_region.h has the interface.
 *
 * Every begin and end is an edge: it reads the counters, credits the open regions
 * with what has happened since the last edge, does its work, and reads them again.
 * So each stretch between two edges holds the same code of ours, the tail of one
 * edge and the head of the next. An empty region measures that, and it is taken off.
 */
#include <linux/hashtable.h>
#include <linux/slab.h>

#include "cpu.h"
#include "pmuctl_region.h"
#include "share.h"

/* The last shares of a book. */
#define SHARE_MARK	PMUCTL_MAX_REGIONS
#define SHARE_COST	(PMUCTL_MAX_REGIONS + 1)
#define NR_SHARES	(PMUCTL_MAX_REGIONS + 2)

#define NO_ID		U8_MAX
#define CALIBRATIONS	4
#define MAX_PARKED	1024

/* The open regions of a task that is switched out. */
struct parked_stack {
	struct hlist_node node;
	const struct task_struct *task;		/* only to compare */
	struct pmuctl_region_stack stack;
	u32 cpu;
};

DEFINE_STATIC_CALL_NULL(pmuctl_region_enter, pmuctl_region_call);
DEFINE_STATIC_CALL_NULL(pmuctl_region_leave, pmuctl_region_call);
EXPORT_STATIC_CALL_GPL(pmuctl_region_enter);
EXPORT_STATIC_CALL_GPL(pmuctl_region_leave);

/* Guards all below. Innermost. */
static DEFINE_RAW_SPINLOCK(region_lock);
static bool active;
static u64 generation;		/* of the names; a region's key is this and its id */
static u32 nr_names;
static char names[PMUCTL_MAX_REGIONS][PMUCTL_NAME_SIZE];
static struct parked_stack parking[MAX_PARKED];
static struct hlist_head free_parking;
static DEFINE_HASHTABLE(parked, 8);
u32 pmuctl_regions_parked __read_mostly;

static atomic_t calls_missed;
static PMUCTL_DEFINE_REGION(empty_region, "");

static size_t book_size(const struct pmuctl_monitor *monitor)
{
	return sizeof(struct pmuctl_region_book) + NR_SHARES * pmuctl_share_size(monitor);
}

/**
 * pmuctl_region_book_alloc() - make an empty book
 * @monitor: whose events it is for
 *
 * Context: may sleep.
 * Return: the book, to be freed with kvfree(); or NULL.
 */
struct pmuctl_region_book *pmuctl_region_book_alloc(const struct pmuctl_monitor *monitor)
{
	struct pmuctl_region_book *book = kvzalloc(book_size(monitor), GFP_KERNEL_ACCOUNT);

	if (book) {
		book->share_size = pmuctl_share_size(monitor);
		book->calls_missed = atomic_read(&calls_missed);
	}
	return book;
}

/**
 * pmuctl_region_reset() - empty a context's book, if it has one
 * @context: to oneself
 *
 * Context: any.
 */
void pmuctl_region_reset(struct pmuctl_context *context)
{
	struct pmuctl_region_book *book = context->regions;

	if (!book)
		return;
	memset(book->shares, 0, (size_t)(SHARE_MARK + 1) * book->share_size);
	book->incomplete = false;
	book->calls_missed = atomic_read(&calls_missed);
}

static void add_book(struct pmuctl_cpu *cpu, struct pmuctl_context *context, void *data)
{
	struct pmuctl_region_book *total = data;
	size_t word, words = (size_t)PMUCTL_MAX_REGIONS * total->share_size / sizeof(u64);

	/* A share is nothing but sums. */
	for (word = 0; word < words; word++)
		total->shares[word] += context->regions->shares[word];
	total->incomplete |= context->regions->incomplete ||
			     context->regions->calls_missed != total->calls_missed;
}

/**
 * pmuctl_region_collect() - add up the books of all of a monitor's contexts
 * @monitor: one that keeps them
 *
 * Context: may sleep.
 * Return: a book, to be freed with kvfree(); or NULL.
 */
struct pmuctl_region_book *pmuctl_region_collect(struct pmuctl_monitor *monitor)
{
	struct pmuctl_region_book *total = pmuctl_region_book_alloc(monitor);
	struct pmuctl_context *context;

	if (total)
		for_each_context(context, monitor)
			pmuctl_context_visit(context, add_book, total);
	return total;
}

/**
 * pmuctl_region_name() - get a region's name, which stays while any monitor keeps a book
 * @id: of a share in a book
 * @name: the result
 *
 * Context: task, with interrupts on.
 */
void pmuctl_region_name(u32 id, char name[PMUCTL_NAME_SIZE])
{
	raw_spin_lock_irq(&region_lock);
	memcpy(name, names[id], PMUCTL_NAME_SIZE);
	raw_spin_unlock_irq(&region_lock);
}

static u32 region_id(struct pmuctl_region *region)
{
	u64 key = READ_ONCE(region->key);
	u32 id;

	if (key >> BITS_PER_BYTE == generation)
		return (u8)key;

	raw_spin_lock(&region_lock);
	for (id = 0; id < nr_names; id++)
		if (!strncmp(names[id], region->name, PMUCTL_NAME_SIZE - 1))
			break;
	if (id == PMUCTL_MAX_REGIONS)
		id = NO_ID;
	else if (id == nr_names)
		strscpy_pad(names[nr_names++], region->name, PMUCTL_NAME_SIZE);
	WRITE_ONCE(region->key, generation << BITS_PER_BYTE | id);
	raw_spin_unlock(&region_lock);
	return id;
}

/* Begin a pass by reading the counters. Returns whether any monitor here keeps a book. */
static noinline bool look(struct pmuctl_cpu *cpu)
{
	struct pmuctl_context *context;
	bool kept = false;

	pmuctl_cpu_begin(cpu);
	list_for_each_entry(context, &cpu->contexts, node) {
		if (!context->regions)
			continue;
		pmuctl_context_sync(cpu, context);
		kept = true;
	}
	return kept;
}

/* Start a stretch. */
static noinline void mark(struct pmuctl_cpu *cpu)
{
	struct pmuctl_context *context;

	look(cpu);
	list_for_each_entry(context, &cpu->contexts, node)
		if (context->regions)
			pmuctl_share_mark(pmuctl_region_share(context->regions, SHARE_MARK), context);
	pmuctl_cpu_end(cpu);
}

static u64 open_regions(const struct pmuctl_cpu *cpu)
{
	u64 open = 0;
	u32 i;

	for (i = 0; i < cpu->regions.depth; i++)
		open |= BIT_ULL(cpu->regions.ids[i]);
	return open;
}

/* End a stretch. Only one that ends at an edge has our cost in it. */
static void credit(struct pmuctl_cpu *cpu, bool at_edge)
{
	u64 open = open_regions(cpu);
	struct pmuctl_context *context;
	u32 i;

	list_for_each_entry(context, &cpu->contexts, node) {
		struct pmuctl_region_book *book = context->regions;

		if (!book)
			continue;
		/* Within a stretch, only other tasks can have arrived on this CPU. */
		for_each_in(i, context->monitor->software)
			if (context->tallies[i].spec->config == PMUCTL_CPU_MIGRATIONS)
				pmuctl_region_share(book, SHARE_MARK)->events[i].raw =
					context->software[PMUCTL_CPU_MIGRATIONS];
		for_each_in(i, open)
			pmuctl_share_credit(pmuctl_region_share(book, i),
					    pmuctl_region_share(book, SHARE_MARK), context,
					    at_edge ? pmuctl_region_share(book, SHARE_COST) : NULL);
	}
}

/* A switch or a migration happens between two stretches, so no stretch has it. */
static void credit_between(struct pmuctl_cpu *cpu, enum pmuctl_software what)
{
	u64 open = open_regions(cpu);
	struct pmuctl_context *context;
	u32 event, i;

	list_for_each_entry(context, &cpu->contexts, node) {
		if (!context->regions || !context->counting)
			continue;
		for_each_in(event, context->monitor->software)
			if (context->tallies[event].spec->config == what)
				for_each_in(i, open)
					pmuctl_region_share(context->regions, i)->events[event].raw++;
	}
}

/* Count a call of region @id, or with NO_ID one that is in no row. */
static void note_call(struct pmuctl_cpu *cpu, u32 id)
{
	struct pmuctl_context *context;

	list_for_each_entry(context, &cpu->contexts, node) {
		if (!context->regions || !context->counting)
			continue;
		if (id == NO_ID)
			context->regions->incomplete = true;
		else
			pmuctl_region_share(context->regions, id)->calls++;
	}
}

static void push(struct pmuctl_cpu *cpu, u32 id)
{
	struct pmuctl_region_stack *stack = &cpu->regions;

	if (id != NO_ID && stack->depth < PMUCTL_MAX_REGION_DEPTH) {
		stack->ids[stack->depth++] = id;
		return;
	}
	stack->excess += id != NO_ID;
	note_call(cpu, NO_ID);
}

/* An end that matches nothing belongs to a begin from before the measurement. */
static void pop(struct pmuctl_cpu *cpu, u32 id)
{
	struct pmuctl_region_stack *stack = &cpu->regions;
	u32 i = stack->depth;

	if (stack->excess && id != NO_ID) {
		stack->excess--;
		return;
	}
	while (i && stack->ids[i - 1] != id)
		i--;
	if (!i)
		return;
	memmove(&stack->ids[i - 1], &stack->ids[i], stack->depth-- - i);
	note_call(cpu, id);
}

/* The empty region has ended: keep the least that it has ever cost. */
static void note_cost(struct pmuctl_cpu *cpu)
{
	struct pmuctl_context *context;
	u32 event;

	list_for_each_entry(context, &cpu->contexts, node) {
		struct pmuctl_share *since, *cost;

		if (!context->regions)
			continue;
		since = pmuctl_region_share(context->regions, SHARE_MARK);
		cost = pmuctl_region_share(context->regions, SHARE_COST);
		for (event = 0; event < context->monitor->nr_events; event++)
			cost->events[event].raw = min(cost->events[event].raw,
						      pmuctl_tally_raw(&context->tallies[event]) -
						      since->events[event].raw);
	}
}

/* The cost depends on which counters and contexts an edge has to go through. */
static bool forget_stale_costs(struct pmuctl_cpu *cpu)
{
	struct pmuctl_context *context;
	bool stale = false;
	u64 layout = 0;

	list_for_each_entry(context, &cpu->contexts, node)
		layout = hash_64(layout ^ context->placed, 64) + context->monitor->id * 2 +
			 context->counting;
	list_for_each_entry(context, &cpu->contexts, node) {
		struct pmuctl_region_book *book = context->regions;

		if (!book || book->layout == layout)
			continue;
		book->layout = layout;
		memset(pmuctl_region_share(book, SHARE_COST), 0xff, book->share_size);
		stale = true;
	}
	return stale;
}

static noinline void run_empty_region(void)
{
	pmuctl_region_begin(&empty_region);
	pmuctl_region_end(&empty_region);
}

static noinline void work_at_edge(struct pmuctl_cpu *cpu, struct pmuctl_region *region, bool begin)
{
	bool calibrate = false;
	u32 i;

	if (region == &empty_region) {
		if (!begin)
			note_cost(cpu);
	} else {
		credit(cpu, true);
		(begin ? push : pop)(cpu, region_id(region));
		calibrate = forget_stale_costs(cpu);
	}
	pmuctl_cpu_end(cpu);
	for (i = 0; calibrate && i < CALIBRATIONS; i++)
		run_empty_region();
}

static noinline void edge(struct pmuctl_region *region, bool begin)
{
	struct pmuctl_cpu *cpu;
	unsigned long flags;

	local_irq_save(flags);
	/*
	 * Or the cost would vary: sched_clock()'s preempt_enable() is longer while a reschedule
	 * is pending, and CONFIG_DEBUG_PREEMPT's checks are shorter in atomic context.
	 */
	__preempt_count_inc();
	cpu = pmuctl_this_cpu();
	if (unlikely(in_nmi() || cpu->busy)) {
		/* The lists may be half changed, so every book has to hear of it. */
		atomic_inc(&calls_missed);
	} else if (READ_ONCE(active)) {
		if (look(cpu) || cpu->regions.depth) {
			work_at_edge(cpu, region, begin);
			mark(cpu);
		} else {
			pmuctl_cpu_end(cpu);
		}
	}
	/* Nothing here has asked for a reschedule, so there is none to act on. */
	__preempt_count_dec();
	local_irq_restore(flags);
}

static void enter_region(struct pmuctl_region *region)
{
	edge(region, true);
}

static void leave_region(struct pmuctl_region *region)
{
	edge(region, false);
}

/**
 * pmuctl_region_switch_out() - put away the current task's open regions, if any
 * @cpu: this CPU
 *
 * Context: the switch probe, before the contexts change.
 */
void pmuctl_region_switch_out(struct pmuctl_cpu *cpu)
{
	struct parked_stack *spot;

	if (!cpu->regions.depth)
		return;
	look(cpu);
	credit(cpu, false);
	credit_between(cpu, PMUCTL_CONTEXT_SWITCHES);

	raw_spin_lock(&region_lock);
	spot = hlist_entry_safe(free_parking.first, struct parked_stack, node);
	if (spot && READ_ONCE(current->__state) != TASK_DEAD) {
		hlist_del(&spot->node);
		spot->task = current;
		spot->cpu = cpu->id;
		spot->stack = cpu->regions;
		hash_add(parked, &spot->node, (unsigned long)current);
		WRITE_ONCE(pmuctl_regions_parked, pmuctl_regions_parked + 1);
	}
	raw_spin_unlock(&region_lock);

	if (!spot)
		note_call(cpu, NO_ID);
	cpu->regions = (struct pmuctl_region_stack){};
	pmuctl_cpu_end(cpu);
}

/**
 * pmuctl_region_switch_in() - take out the next task's open regions, if any
 * @cpu: this CPU
 * @next: the task
 *
 * Context: the switch probe, after the contexts have changed.
 */
void pmuctl_region_switch_in(struct pmuctl_cpu *cpu, const struct task_struct *next)
{
	struct parked_stack *spot;

	if (hlist_empty(&parked[hash_min((unsigned long)next, HASH_BITS(parked))]))
		return;

	raw_spin_lock(&region_lock);
	hash_for_each_possible(parked, spot, node, (unsigned long)next) {
		if (spot->task != next)
			continue;
		if (active)
			cpu->regions = spot->stack;
		if (spot->cpu != cpu->id)
			credit_between(cpu, PMUCTL_CPU_MIGRATIONS);
		hlist_del(&spot->node);
		hlist_add_head(&spot->node, &free_parking);
		WRITE_ONCE(pmuctl_regions_parked, pmuctl_regions_parked - 1);
		break;
	}
	raw_spin_unlock(&region_lock);
	if (cpu->regions.depth)
		mark(cpu);
}

/* For hooks.c, like the next. */
int pmuctl_regions_on(void)
{
	u32 i;

	raw_spin_lock_irq(&region_lock);
	generation++;
	nr_names = 0;
	for (i = 0; i < MAX_PARKED; i++)
		hlist_add_head(&parking[i].node, &free_parking);
	WRITE_ONCE(active, true);
	raw_spin_unlock_irq(&region_lock);

	static_call_update(pmuctl_region_leave, leave_region);
	static_call_update(pmuctl_region_enter, enter_region);
	return 0;
}

static void close_regions_here(void *unused)
{
	pmuctl_this_cpu()->regions = (struct pmuctl_region_stack){};
}

void pmuctl_regions_off(void)
{
	static_call_update(pmuctl_region_enter, NULL);
	static_call_update(pmuctl_region_leave, NULL);

	raw_spin_lock_irq(&region_lock);
	WRITE_ONCE(active, false);
	raw_spin_unlock_irq(&region_lock);
	on_each_cpu(close_regions_here, NULL, true);

	raw_spin_lock_irq(&region_lock);
	hash_init(parked);
	INIT_HLIST_HEAD(&free_parking);
	WRITE_ONCE(pmuctl_regions_parked, 0);
	raw_spin_unlock_irq(&region_lock);
}
