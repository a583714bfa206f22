// SPDX-License-Identifier: GPL-2.0
/* An ordinary user's monitor lets go of a task that runs a privileged or unreadable program. */
#include <linux/capability.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include "common/harness.h"

#define SUID_DUMPABLE	"/proc/sys/fs/suid_dumpable"
#define BEFORE		50000
#define PROGRAM		1000000	/* what workloads/loop runs by default */

static struct capture capture;
static struct script script;
static struct mon mon, of_root;

/* A nameless copy of workloads/loop that belongs to the second user, or -1. */
static int copy_loop(mode_t mode, bool capable)
{
	struct vfs_cap_data capabilities = {
		.magic_etc = VFS_CAP_REVISION_2,
		.data[0].permitted = CAP_TO_MASK(CAP_NET_RAW),
	};
	int from = must(open(workload_path("loop"), O_RDONLY));
	int to = open("/tmp", O_TMPFILE | O_WRONLY, 0600), program;
	struct statvfs volume;
	char path[32];

	if (to < 0 || fstatvfs(to, &volume) || volume.f_flag & (ST_NOSUID | ST_NOEXEC))
		return -1;
	must(sendfile(to, from, NULL, 1 << 20));
	must(fchown(to, SECOND_USER, SECOND_USER));
	must(fchmod(to, mode));
	if (capable && fsetxattr(to, "security.capability", &capabilities, sizeof(capabilities), 0))
		return -1;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", to);
	program = must(open(path, O_RDONLY));
	close(to);
	return program;
}

static void run_program(struct __test_metadata *_metadata, mode_t mode, bool capable, bool let_go)
{
	static const char * const argv[] = { "loop", NULL };
	const struct pmuctl_task_change *change;
	int program;
	pid_t pid;

	NEED(NEED_SAMPLING | NEED_ROOT | NEED_COUNTERS);
	program = copy_loop(mode, capable);
	if (program < 0)
		SKIP(return, "needs a /tmp that can hold such a program");
	script_add(&script, BEFORE, SYS_execveat, program, (long)"", (long)argv, (long)&argv[1],
		   AT_EMPTY_PATH);
	script_call(&script, SYS_exit, EXIT_FAILURE);

	mon_init(&mon, PMUCTL_TARGET_PROCESS, 0,
		 PMUCTL_CONFIG_TASKS | (machine_has(NEED_MAPPINGS) ? PMUCTL_CONFIG_MAPPINGS : 0));
	mon_add_sampled(&mon, PMUCTL_TYPE_GENERIC, PMUCTL_INSTRUCTIONS, USER_ONLY, 200003);
	mon_open_loop(&of_root, PMUCTL_TARGET_PROCESS, 0,
		      PMUCTL_CONFIG_INHERIT | PMUCTL_CONFIG_START_ON_EXEC);
	become_user(FIRST_USER);
	pid = script_spawn(&script);
	mon.config.target_id = pid;
	capture_open(&capture, &mon);
	mon_start(&mon);
	script_finish(pid);
	capture_drain(&capture);

	EXPECT_TRUE(mon_poll(&mon, 0) & POLLHUP);
	EXPECT_EQ(1, capture_count(&capture, PMUCTL_RECORD_EXIT));
	for_each_record(change, &capture, PMUCTL_RECORD_EXIT)
		EXPECT_EQ(let_go ? PMUCTL_TASK_DETACHED : 0, change->flags);
	if (let_go) {
		EXPECT_STATUS(mon_read(&mon), PMUCTL_COUNT_PARTIAL, PMUCTL_REASON_DETACHED);
		EXPECT_COUNT(mon.counts[0].raw, 2ULL * BEFORE);
		EXPECT_EQ(0, capture.delivered + capture_count(&capture, PMUCTL_RECORD_MAPPING));
	} else {
		EXPECT_EXACT(mon_read(&mon), 2ULL * (BEFORE + PROGRAM));
		EXPECT_GT(capture.delivered, 0);
	}

	/* A privileged monitor keeps the task. It also counts this process from the exec on. */
	EXPECT_STATUS(mon_read(&of_root), PMUCTL_COUNT_EXACT, PMUCTL_REASON_NONE);
	EXPECT_GE(of_root.counts[0].value, 2 * PROGRAM);
}

static void keep_programs_dumpable(struct __test_metadata *_metadata)
{
	NEED(NEED_ROOT | NEED_SETTINGS);
	restore_at_exit(SUID_DUMPABLE);
	must(write_number(SUID_DUMPABLE, 1));
}

TEST(plain_program_is_followed)
{
	run_program(_metadata, 0755, false, false);
}

TEST(set_user_id)
{
	run_program(_metadata, 04755, false, true);
}

TEST(set_group_id)
{
	run_program(_metadata, 02755, false, true);
}

TEST(file_capability)
{
	run_program(_metadata, 0755, true, true);
}

TEST(unreadable)
{
	if (read_number(SUID_DUMPABLE) == 1)
		SKIP(return, "needs fs.suid_dumpable to be 0 or 2");
	run_program(_metadata, 0711, false, true);
}

TEST(set_user_id_that_stays_dumpable)
{
	keep_programs_dumpable(_metadata);
	run_program(_metadata, 04755, false, true);
}

TEST(file_capability_that_stays_dumpable)
{
	keep_programs_dumpable(_metadata);
	run_program(_metadata, 0755, true, true);
}

/* The limit that the manual states. */
TEST(unreadable_that_stays_dumpable_is_followed)
{
	keep_programs_dumpable(_metadata);
	run_program(_metadata, 0711, false, false);
}

TEST_HARNESS_MAIN
