/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Turns the module's records into perf.data. It follows the tasks and their
 * mappings as it goes, because repairing a chain needs them.
 *
 *	recorder.c	records to records
 *	procfs.c	what the module does not report, from /proc
 *	kernel.c	where the kernel and its modules are
 *	summary.c	what the user is told at the end
 */
#ifndef PMUCTL_CLI_RECORD_RECORDER_H
#define PMUCTL_CLI_RECORD_RECORDER_H

#include "merge.h"
#include "settings.h"
#include "unwind.h"
#include "writer.h"

struct recorded_kernel {
	struct kernel_layout layout;
	struct kernel_mapping *awaited;	/* modules that have a record, but no scan has found */
	size_t awaited_count;
	uint64_t time;			/* for the records of a scan */
	bool scanned;			/* in this round */
	bool hidden;			/* its addresses cannot be had */
};

/* The samples for which a binary had these roles in struct unwind_output. */
struct blame {
	uint64_t culprit, unchecked;
};

struct recorder {
	const struct record_settings *settings;
	struct merge merge;
	struct writer writer;
	struct tasks tasks;
	struct binaries binaries;
	struct unwinder *unwinder;
	struct recorded_kernel kernel;
	bool follows_mappings;		/* the module reports them */

	/* Processes whose /proc/PID/maps was read in this round, and since the last doubt. */
	struct intmap read_now, read_lately;
	bool doubts_mappings;
	uint32_t rounds;

	uint64_t lost_written;
	uint64_t unmapped;		/* samples at an address that no known mapping held */
	struct blame *blames;		/* by the index of a binary */
	size_t blame_count, blame_capacity;
};

/* The writer and the merge are the caller's to set up. */
void recorder_init(struct recorder *recorder, const struct record_settings *settings,
		   bool follows_mappings);

/* Write every record that is older than @limit. */
void recorder_drain(struct recorder *recorder, uint64_t limit);

/* Write what is left, once sampling has stopped. */
void recorder_drain_all(struct recorder *recorder);
void recorder_clear(struct recorder *recorder);

/* These two tell both the file and the recorder's own model. */
void recorder_name(struct recorder *recorder, const struct writer_origin *origin, const char *comm,
		   bool exec);
void recorder_map(struct recorder *recorder, const struct writer_origin *origin,
		  const struct pmuctl_mapping *mapping, const char *path);

/* Record the threads and mappings that the target already has. */
void procfs_record_target(struct recorder *recorder, pid_t child);

/* Record a thread's name, or ":TID" if it is gone. */
void procfs_record_name(struct recorder *recorder, const struct writer_origin *origin);

/* Record those mappings of a process that are news. Returns whether there were any. */
bool procfs_record_mappings(struct recorder *recorder, const struct writer_origin *origin);

/* Record the kernel and its modules, or warn that they are hidden. */
void kernel_record_layout(struct recorder *recorder);

/* Record the module that the record announces. */
void kernel_record_module(struct recorder *recorder, const struct pmuctl_mapping *record,
			  const char *name);

/* Before a kernel sample: look for modules that no record has told all about. */
void kernel_catch_up(struct recorder *recorder, uint64_t time);

/* Print the warnings and the last line. @ending says why it ended early, or is NULL. */
void summary_print(const struct recorder *recorder, const char *ending);

#endif
