// SPDX-License-Identifier: GPL-2.0-or-later
/* All that goes to stderr for a person to read: messages and the progress line. */
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <time.h>
#include <unistd.h>

#include "cli.h"

#define PROGRESS_QUIET_NS	(500 * NS_PER_MS)
#define PROGRESS_PERIOD_NS	(100 * NS_PER_MS)
#define ERASE_LINE		"\r\033[K"

static const char *line_start = "";
static uint64_t progress_due;
static bool progress_shown;

uint64_t cli_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static bool terminal_can_erase(void)
{
	const char *terminal = getenv("TERM");

	return isatty(STDERR_FILENO) && !(terminal && !strcmp(terminal, "dumb"));
}

void cli_progress(const char *what, uint64_t done, uint64_t total)
{
	uint64_t now = cli_now();
	char *text;

	if (!progress_due)
		progress_due = terminal_can_erase() ? now + PROGRESS_QUIET_NS : UINT64_MAX;
	if (now < progress_due)
		return;
	progress_due = now + PROGRESS_PERIOD_NS;
	progress_shown = true;

	/* A line that wraps could not be erased, hence the precision. */
	text = text_printable(what);
	if (total)
		fprintf(stderr, ERASE_LINE "%.56s: %.0f%%", text,
			100.0 * (double)done / (double)total);
	else
		fprintf(stderr, ERASE_LINE "%.56s: %" PRIu64, text, done);
	free(text);
}

static void erase_progress(void)
{
	if (progress_shown)
		fputs(ERASE_LINE, stderr);
	progress_shown = false;
}

void cli_progress_end(void)
{
	erase_progress();
	progress_due = 0;
}

/*
 * The format's own newlines must survive and the arguments' must not. So the
 * format is also expanded up to each of its newlines, which finds them in the text.
 */
static __printf(2, 0) void say(const char *label, const char *format, va_list arguments)
{
	char *pattern = xstrdup(format);
	char *rest = pattern;
	int saved_errno = errno;
	size_t printed = 0;

	erase_progress();
	while (rest) {
		char *text, *safe;
		va_list copy;

		rest = strchr(rest, '\n');
		if (rest)
			*rest = '\0';
		va_copy(copy, arguments);
		errno = saved_errno;
		if (vasprintf(&text, pattern, copy) < 0)
			xmalloc_failed(strlen(pattern));
		va_end(copy);

		safe = text_printable(text + printed);
		if (printed)
			fprintf(stderr, "%s%s\n", line_start, safe);
		else
			fprintf(stderr, "%spmuctl: %s%s\n", line_start, label, safe);
		printed = strlen(text) + 1;
		free(safe);
		free(text);
		if (rest)
			*rest++ = '\n';
	}
	free(pattern);
	errno = saved_errno;
}

void cli_comment_messages(void)
{
	line_start = "# ";
}

void cli_error(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say("", format, arguments);
	va_end(arguments);
}

void cli_warning(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say("warning: ", format, arguments);
	va_end(arguments);
}

void cli_note(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say("", format, arguments);
	va_end(arguments);
}

void cli_die(int status, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say("", format, arguments);
	va_end(arguments);
	exit(status);
}

int cli_flush(void)
{
	static bool reported;

	if (!fflush(stdout) && !ferror(stdout))
		return 0;
	if (!reported && errno != EPIPE)
		cli_error("cannot write to standard output: %s", strerror(errno));
	reported = true;
	return -1;
}
