/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turning addresses into frames: numbered functions with printable names. */
#ifndef PROFILE_NAMES_H
#define PROFILE_NAMES_H

#include "kernelsyms.h"
#include "tasks.h"

enum frame_kind {
	FRAME_USER,
	FRAME_KERNEL,
	FRAME_GENERATED,
	FRAME_UNKNOWN,
	FRAME_THREAD,		/* not code: a thread's name */
	FRAME_GAP,		/* not code: where a chain lacks its outer frames */
};

struct frame {
	char *name;		/* demangled; "file+0xOFFSET" if there is none */
	char *file;		/* the short name of its binary */
	const char *path;	/* as recorded, so not printable */
	enum frame_kind kind;
	bool interrupts;	/* an entry to the kernel: its "caller" made no call */
	uint32_t namesake;	/* the first frame of this name and kind, in any file */
	uint64_t start;
	uint32_t same_hash;
};

struct named_code;

/* Set the first three fields, and the rest to zeros. Then call names_init(). */
struct names {
	const struct symbol_sources *sources;
	/* Called once for each binary that has no names. @message is not printable. */
	void (*warn)(const char *message, void *context);
	void *context;

	struct binaries binaries;
	struct frame *frames;
	size_t frame_count;

	/* Private. */
	size_t frame_capacity;
	struct intmap frame_by_hash, frame_by_name;
	struct named_code **by_binary;
	size_t by_binary_count;
	struct intmap generated_by_pid;
	struct kernel_symbols kernel;
	char *debug_dirs[4];
};

void names_init(struct names *names);
void names_clear(struct names *names);

/* Say where the kernel or a module was, before asking for names in it. Notes are kept. */
void names_place_kernel(struct names *names, const struct binary *binary,
			const struct kernel_place *place);

/**
 * names_resolve() - name an address
 * @names: the state
 * @mapping: what holds it, or NULL. For the kernel and modules, offset 0 is the place's start.
 * @pid: the process, whose generated code may be listed in /tmp/perf-PID.map; or 0
 * @address: the address
 * @returns: it is a return address, which may lie just past the function that made the call
 *
 * Return: an index in @names->frames.
 */
uint32_t names_resolve(struct names *names, const struct mapping *mapping, uint32_t pid,
		       uint64_t address, bool returns);

/* The frame for something that is not code. */
uint32_t names_label(struct names *names, enum frame_kind kind, const char *text);

#endif
