/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What every subcommand needs: its entry point, messages, safe text, progress. */
#ifndef PMUCTL_CLI_H
#define PMUCTL_CLI_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "profile/alloc.h"
#include "profile/text.h"

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))
#endif
#ifndef __printf
#define __printf(text, first)	__attribute__((__format__(printf, text, first)))
#endif
#ifndef __noreturn
#define __noreturn		__attribute__((__noreturn__))
#endif

#define NS_PER_MS		1000000ULL
#define NS_PER_SECOND		1000000000ULL

/*
 * Every subcommand's exit statuses. The last two are perf's, which harnesses know.
 * A script acts on the first, so no failure of ours may give it.
 */
#define EXIT_ANSWER_NO		1	/* a regression, a problem, or no match */
#define EXIT_USAGE		129	/* a bad option or event */
#define EXIT_CANNOT_RUN		255	/* anything else that kept us from the job */

/* argv[0] is the subcommand's name. They return the exit status. */
int cmd_stat(int argc, char **argv);
int cmd_list(int argc, char **argv);
int cmd_record(int argc, char **argv);
int cmd_report(int argc, char **argv);
int cmd_compare(int argc, char **argv);
int cmd_status(int argc, char **argv);
int cmd_watch(int argc, char **argv);
int cmd_doctor(int argc, char **argv);

/*
 * Messages go to stderr as "pmuctl: TEXT" and a newline. All of TEXT is made
 * safe for a terminal, so names may be passed as they are. Only a newline in
 * @format itself starts a new line.
 */
void cli_error(const char *format, ...) __printf(1, 2);
void cli_warning(const char *format, ...) __printf(1, 2);
void cli_note(const char *format, ...) __printf(1, 2);
/* From now on start messages with "# ", because stderr also carries CSV or JSON. */
void cli_comment_messages(void);
/* An error, then exit(@status). */
void __noreturn cli_die(int status, const char *format, ...) __printf(2, 3);

/* Flush standard output. Returns 0, or -1 if any of it was lost, which is said once. */
int cli_flush(void);

/**
 * cli_progress() - Show how far long work has come, if stderr is a terminal.
 * @what: Such as "Reading samples".
 * @done: Units so far.
 * @total: Units in all, or 0 if unknown.
 *
 * Nothing shows in the first half second, and then ten updates a second at
 * most. Each call reads the clock. Messages clear the line by themselves.
 */
void cli_progress(const char *what, uint64_t done, uint64_t total);
/* Clear the line. Call it before printing results. */
void cli_progress_end(void);

/* CLOCK_MONOTONIC, in nanoseconds. */
uint64_t cli_now(void);

#endif
