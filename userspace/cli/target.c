// SPDX-License-Identifier: GPL-2.0-or-later
/* -a, -C, -p, -t and -i. */
#include <ctype.h>

#include "proc.h"
#include "target.h"

/* Read a decimal number up to @max at *@text, and move past it. */
static bool take_number(const char **text, uint32_t max, uint32_t *number)
{
	unsigned long long value;
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;
	value = strtoull(*text, &end, 10);
	*text = end;
	*number = value;
	return value <= max;
}

bool cpu_list_parse(struct cpu_list *list, const char *text)
{
	for (;; text++) {
		uint32_t first, last;

		if (!take_number(&text, CPU_LIST_MAX - 1, &first))
			return false;
		last = first;
		if (*text == '-') {
			text++;
			if (!take_number(&text, CPU_LIST_MAX - 1, &last) || last < first)
				return false;
		}
		for (uint32_t cpu = first; cpu <= last; cpu++)
			list->words[cpu / 64] |= 1ULL << (cpu % 64);
		if (*text != ',')
			return !*text;
	}
}

static void add_id(struct target *target, pid_t id)
{
	for (uint32_t i = 0; i < target->nr_ids; i++)
		if (target->ids[i] == id)
			return;
	target->ids = xrealloc(target->ids, (target->nr_ids + 1) * sizeof(*target->ids));
	target->ids[target->nr_ids++] = id;
}

/* -p may name a process by any of its threads, and must not count it once for each. */
static pid_t process_of(pid_t thread)
{
	char task[16];

	snprintf(task, sizeof(task), "%d", thread);
	return (pid_t)proc_status_number(task, "Tgid:") ?: thread;
}

/* 0 is refused: to the module it would mean ourselves. */
static bool add_ids(struct target *target, const char *text)
{
	for (;; text++) {
		uint32_t id;

		if (!take_number(&text, INT32_MAX, &id) || !id)
			return false;
		add_id(target, target->kind == TARGET_PROCESSES ? process_of((pid_t)id) : (pid_t)id);
		if (*text != ',')
			return !*text;
	}
}

static void choose(struct target *target, enum target_kind kind, const char *list)
{
	if (target->kind != TARGET_COMMAND && target->kind != kind)
		cli_usage_error("give one kind of target: CPUs (-a, -C), processes (-p) or threads (-t)");
	target->kind = kind;
	if (list)
		target->text = target->text ? reconcat(target->text, target->text, ",", list, NULL) :
					      xstrdup(list);
}

bool target_option(struct target *target, int key, const char *value)
{
	switch (key) {
	case 'a':
		choose(target, TARGET_CPUS, NULL);
		return true;
	case 'C':
		if (!cpu_list_parse(&target->cpus, value))
			cli_usage_error("-C takes CPU numbers such as 0,2-3, not '%s'", value);
		choose(target, TARGET_CPUS, value);
		return true;
	case 'p':
	case 't':
		choose(target, key == 'p' ? TARGET_PROCESSES : TARGET_THREADS, value);
		if (!add_ids(target, value))
			cli_usage_error("-%c takes ids such as 1234,1240, not '%s'", key, value);
		return true;
	case 'i':
		target->no_inherit = true;
		return true;
	default:
		return false;
	}
}

void target_settle(struct target *target, bool has_command)
{
	if (target->kind == TARGET_COMMAND && !has_command)
		target->kind = TARGET_CPUS;
}

uint32_t target_monitors(const struct target *target)
{
	return target->nr_ids ?: 1;
}

void target_configure(const struct target *target, uint32_t index, pid_t child,
		      struct pmuctl_config *config)
{
	if (target->kind == TARGET_CPUS) {
		config->target = PMUCTL_TARGET_CPUS;
		if (target->text) {
			config->cpus = (uintptr_t)&target->cpus;
			config->cpus_size = sizeof(target->cpus);
		}
		return;
	}
	config->target = target->kind == TARGET_PROCESSES ? PMUCTL_TARGET_PROCESS :
							    PMUCTL_TARGET_THREAD;
	config->target_id = target->kind == TARGET_COMMAND ? child : target->ids[index];
	if (!target->no_inherit)
		config->flags |= PMUCTL_CONFIG_INHERIT;
}
