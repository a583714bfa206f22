/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The functions that /proc/kallsyms, or a copy of it, lists for the kernel and each module. */
#ifndef PROFILE_KALLSYMS_H
#define PROFILE_KALLSYMS_H

#include "symtab.h"

#define KERNEL_NAME_SIZE	64

/* The functions of the kernel proper, or of one module. */
struct kallsyms_part {
	char name[KERNEL_NAME_SIZE];	/* PERFDATA_KERNEL_NAME or "[module]" */
	uint64_t anchor, digest;	/* as in struct perfdata_kernel_note */
	uint64_t end, data_end;		/* of the kernel: _etext and _edata */
	struct symtab symbols;		/* not finished, so that unused parts cost no sorting */
};

struct kallsyms {
	struct kallsyms_part *parts;
	size_t count, capacity;
};

/**
 * kallsyms_read() - read a file in the format of /proc/kallsyms
 * @kallsyms: filled in; to be cleared whatever the result
 * @path: the file
 *
 * Return: 0; -EPERM if its addresses are hidden; -ENOEXEC if it has no _text;
 * or the negative errno of reading it.
 */
int kallsyms_read(struct kallsyms *kallsyms, const char *path);

struct kallsyms_part *kallsyms_find(const struct kallsyms *kallsyms, const char *name);
void kallsyms_clear(struct kallsyms *kallsyms);

#endif
