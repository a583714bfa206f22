/* SPDX-License-Identifier: GPL-2.0 */
/* kselftest's harness, the checks that our tests add to it, and the usual helpers. */
#ifndef SELFTESTS_HARNESS_H
#define SELFTESTS_HARNESS_H

#include <fcntl.h>
#include <kselftest_harness.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>

#include "capture.h"
#include "loops.h"
#include "mon.h"
#include "needs.h"
#include "system.h"

/* An emulator on a busy host is slow, and whatever runs the tests has a time-out too. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 600

/*
 * Skip the test unless the machine meets the needs; or fail it: see needs.h.
 * Like fatal(), it ends the process, so only a FIXTURE_TEARDOWN_PARENT() still runs.
 */
#define NEED(needs) skip_if_unmet(_metadata, needs)

static inline void skip_if_unmet(struct __test_metadata *_metadata, unsigned int needs)
{
	bool required;
	const char *unmet = unmet_need(needs, &required);

	if (unmet && required)
		fatal("%s %s, and PMUCTL_REQUIRE asks for it", _metadata->name, unmet);
	if (unmet)
		SKIP(_exit(KSFT_SKIP), "%s", unmet);
}

/* Where a check was made, and of what. */
struct check {
	struct __test_metadata *test;
	const char *file;
	int line;
	const char *what;
};

#define CHECK_OF(what) ((struct check){ _metadata, __FILE__, __LINE__, #what })

static inline bool check_range(struct check check, const char *part, uint64_t seen, uint64_t least,
			       uint64_t most)
{
	if (seen >= least && seen <= most)
		return true;

	fprintf(TH_LOG_STREAM, "# %s:%d:%s:Expected %s%s (%ju) to be from %ju to %ju\n", check.file,
		check.line, check.test->name, check.what, part, (uintmax_t)seen, (uintmax_t)least,
		(uintmax_t)most);
	check.test->exit_code = KSFT_FAIL;
	return false;
}

static inline bool check_near(struct check check, const char *part, uint64_t seen,
			      uint64_t expected, uint64_t tolerance)
{
	return check_range(check, part, seen, expected > tolerance ? expected - tolerance : 0,
			   expected + tolerance);
}

static inline bool check_exact(struct check check, const struct pmuctl_count *count,
			       uint64_t expected)
{
	bool good = check_near(check, " value", count->value, expected, count_tolerance(expected));

	good &= check_near(check, " status", count->status, PMUCTL_COUNT_EXACT, 0);
	good &= check_near(check, " reason", count->reason, PMUCTL_REASON_NONE, 0);
	good &= check_near(check, " raw", count->raw, count->value, 0);
	good &= check_near(check, " margin", count->margin, 0, 0);
	good &= check_near(check, " time_running", count->time_running, count->time_enabled, 0);
	return good;
}

static inline bool check_loop(struct check check, const struct pmuctl_count *counts,
			      uint64_t iterations)
{
	bool good = check_exact(check, &counts[0], 2 * iterations);

	check.what = "branches";
	return check_exact(check, &counts[1], iterations) && good;
}

static inline bool check_status(struct check check, const struct pmuctl_count *count,
				enum pmuctl_status status, enum pmuctl_reason reason)
{
	bool good = check_near(check, " status", count->status, status, 0);

	return check_near(check, " reason", count->reason, reason, 0) && good;
}

static inline bool check_refused(struct check check, struct mon *mon, int error,
				 enum pmuctl_reason reason)
{
	bool good = check_near(check, " errno", mon_try_configure(mon), error, 0);

	return check_near(check, " reason", mon->config.reason, reason, 0) && good;
}

static inline bool check_accounted(struct check check, struct capture *capture, uint64_t cpus)
{
	uint64_t earned = capture_earned(capture), unfinished = cpus ? cpus - 1 : 0;

	capture_drain(capture);
	return check_range(check, " delivered, lost and throttled", capture_accounted(capture),
			   earned > unfinished ? earned - unfinished : 0, earned);
}

/* These are true if they hold. Like the harness's EXPECTs, they let the test go on. */
#define EXPECT_BETWEEN(seen, least, most) check_range(CHECK_OF(seen), "", seen, least, most)
#define EXPECT_NEAR(seen, expected, tolerance) \
	check_near(CHECK_OF(seen), "", seen, expected, tolerance)

/* A number of user-mode instructions or branches, within this machine's tolerance. */
#define EXPECT_COUNT(seen, expected) EXPECT_NEAR(seen, expected, count_tolerance(expected))
/* The same of a struct pmuctl_count, which must also call itself exact in every field. */
#define EXPECT_EXACT(count, expected) check_exact(CHECK_OF(count), count, expected)
/* The same of the two counts of mon_add_loop_events(). */
#define EXPECT_LOOP(counts, iterations) check_loop(CHECK_OF(counts), counts, iterations)
#define EXPECT_STATUS(count, status, reason) check_status(CHECK_OF(count), count, status, reason)
/* A configure fails so. */
#define EXPECT_REFUSED(mon, error, reason) check_refused(CHECK_OF(mon), mon, error, reason)
/* Drain the rings, and find every period of a stopped monitor that ran on so many CPUs. */
#define EXPECT_ACCOUNTED(capture, cpus) check_accounted(CHECK_OF(capture), capture, cpus)

#endif
