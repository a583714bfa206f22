// SPDX-License-Identifier: GPL-2.0
/* How long a monitor lives, who can use it, and what it says as its tasks come and go. */
#include <linux/futex.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "common/harness.h"
#include "common/page.h"

static struct script script, child;
static struct mon mon;

static pid_t spawn_measured(enum pmuctl_target target, uint32_t flags)
{
	pid_t pid = script_spawn(&script);

	mon_open_loop(&mon, target, pid, flags);
	mon_start(&mon);
	return pid;
}

static void add_gate(struct script *to, uint64_t iterations, struct gate *gate)
{
	gate_init(gate);
	script_add(to, iterations, SYS_read, gate->wait_fd, (long)&gate->byte, 1);
}

TEST(before_a_configure)
{
	struct pmuctl_read total = { sizeof(total), 0, (uintptr_t)mon.counts, 1, sizeof(*mon.counts) };
	struct pmuctl_read_rows rows = {
		.size = sizeof(rows),
		.row_size = sizeof(struct pmuctl_row),
		.count_size = sizeof(struct pmuctl_count),
	};
	struct pmuctl_flush flush = { .size = sizeof(flush) };

	NEED(NEED_MODULE);
	mon_init(&mon, PMUCTL_TARGET_THREAD, 0, 0);
	EXPECT_EQ(ENODATA, error_of(ioctl(mon.fd, PMUCTL_IOC_START, 0)));
	EXPECT_EQ(ENODATA, error_of(ioctl(mon.fd, PMUCTL_IOC_STOP, 0)));
	EXPECT_EQ(ENODATA, error_of(ioctl(mon.fd, PMUCTL_IOC_RESET, 0)));
	EXPECT_EQ(ENODATA, error_of(ioctl(mon.fd, PMUCTL_IOC_READ, &total)));
	EXPECT_EQ(ENODATA, error_of(ioctl(mon.fd, PMUCTL_IOC_READ_ROWS, &rows)));
	EXPECT_EQ(ENODATA, error_of(ioctl(mon.fd, PMUCTL_IOC_FLUSH, &flush)));
	EXPECT_EQ(ENODATA, error_of(mmap(NULL, 4096, PROT_READ, MAP_SHARED, mon.fd, 0)));
	EXPECT_EQ(POLLERR, mon_poll(&mon, 0));
}

TEST(second_configure_leaves_it_running)
{
	NEED(NEED_PMU);
	mon_open_loop(&mon, PMUCTL_TARGET_THREAD, 0, 0);
	counted_spin(mon.fd, 1000);
	EXPECT_REFUSED(&mon, EALREADY, PMUCTL_REASON_CONFIGURED);
	EXPECT_EQ(-1, mon.config.bad_event);
	counted_spin(mon.fd, 2000);
	EXPECT_LOOP(mon_read(&mon), 3000);

	mon_start(&mon);
	EXPECT_REFUSED(&mon, EALREADY, PMUCTL_REASON_CONFIGURED);
	spin(1000000);
	EXPECT_GT(mon_read(&mon)[1].value, 1003000);
}

TEST(pmu_is_held_from_first_configure_to_last_close)
{
	struct mon second, software;

	NEED(NEED_PMU);
	mon_init(&software, PMUCTL_TARGET_THREAD, 0, 0);
	mon_add_software(&software, PMUCTL_TASK_CLOCK);
	mon_configure(&software);
	mon_start(&software);
	EXPECT_FALSE(pmu_is_held());

	mon_open_loop(&mon, PMUCTL_TARGET_THREAD, 0, 0);
	EXPECT_TRUE(pmu_is_held());
	mon_open_loop(&second, PMUCTL_TARGET_THREAD, 0, 0);
	EXPECT_NE(mon.config.id, second.config.id);
	mon_close(&mon);
	EXPECT_TRUE(pmu_is_held());
	mon_close(&second);
	EXPECT_FALSE(pmu_is_held());
}

TEST(duplicate_outlives_the_original)
{
	int duplicate;

	NEED(NEED_PMU);
	mon_open_loop(&mon, PMUCTL_TARGET_THREAD, 0, 0);
	counted_spin(mon.fd, 1000);
	duplicate = must(dup(mon.fd));
	mon_close(&mon);
	mon.fd = duplicate;
	counted_spin(mon.fd, 20000);
	EXPECT_LOOP(mon_read(&mon), 21000);
}

TEST(mapping_outlives_the_descriptor)
{
	struct pmuctl_page *page;

	NEED(NEED_RDPMC);
	mon_open_loop(&mon, PMUCTL_TARGET_THREAD, 0, PMUCTL_CONFIG_PAGE);
	page = page_map(&mon);
	mon_close(&mon);
	EXPECT_TRUE(pmu_is_held());
	page_unmap(&mon, page);
	EXPECT_FALSE(pmu_is_held());
}

TEST(inherited_descriptor_keeps_its_target)
{
	pid_t pid;

	NEED(NEED_PMU);
	mon_open_loop(&mon, PMUCTL_TARGET_THREAD, 0, 0);
	counted_spin(mon.fd, 12345);

	pid = must(fork());
	if (!pid) {
		wait_until_blocked(getppid());
		counted_spin(mon.fd, 1000000);
		EXPECT_LOOP(mon_read(&mon), 12345);
		mon_reset(&mon);
		_exit(_metadata->exit_code);
	}
	EXPECT_EQ(0, wait_for(pid));
	EXPECT_EQ(0, mon_read(&mon)->raw);
}

/* Send @fd, or receive one if it is -1. */
static int pass_descriptor(int socket, int fd)
{
	char control[CMSG_SPACE(sizeof(fd))] __attribute__((aligned(8))) = "", byte = 0;
	struct msghdr message = {
		.msg_iov = &(struct iovec){ &byte, 1 },
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};
	struct cmsghdr *header = CMSG_FIRSTHDR(&message);

	*header = (struct cmsghdr){ CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(header), &fd, sizeof(fd));
	must(fd < 0 ? recvmsg(socket, &message, 0) : sendmsg(socket, &message, 0));
	memcpy(&fd, CMSG_DATA(header), sizeof(fd));
	return fd;
}

/* Root configures, passes the descriptor on and exits. An ordinary user does the rest. */
TEST(passed_descriptor_keeps_its_privilege)
{
	pid_t target, owner;
	int sockets[2];

	NEED(NEED_COUNTERS | NEED_ROOT);
	script_exit(&script, 77777);
	target = script_spawn(&script);
	must(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
	mon_init(&mon, PMUCTL_TARGET_THREAD, target, 0);
	mon_add_loop_events(&mon);
	mon_add_generic(&mon, PMUCTL_INSTRUCTIONS, KERNEL_ONLY);
	mon_close(&mon);

	owner = must(fork());
	if (!owner) {
		mon.fd = open_device();
		mon_configure(&mon);
		pass_descriptor(sockets[0], mon.fd);
		_exit(0);
	}
	ASSERT_EQ(0, wait_for(owner));
	become_user(FIRST_USER);
	mon.fd = pass_descriptor(sockets[1], -1);

	mon_start(&mon);
	script_finish(target);
	EXPECT_LOOP(mon_read(&mon), 77777);
	EXPECT_GT(mon.counts[2].value, 0);
}

TEST(read_while_children_live_and_poll_at_exit)
{
	struct gate gate, arrived;
	pid_t pid;

	NEED(NEED_PMU);
	must(prctl(PR_SET_CHILD_SUBREAPER, 1));
	gate_init(&arrived);
	script_add(&child, 200000, SYS_write, arrived.open_fd, (long)"", 1);
	add_gate(&child, 20, &gate);
	script_exit(&child, 30000);
	script_fork(&script, 1000, &child);
	script_exit(&script, 500);

	pid = spawn_measured(PMUCTL_TARGET_THREAD, PMUCTL_CONFIG_INHERIT);
	EXPECT_EQ(0, mon_poll(&mon, 0));
	script_finish(pid);
	gate_wait(&arrived);
	EXPECT_NEAR(mon_read(&mon)[1].value, 201510, 10 + count_tolerance(201510));
	EXPECT_EQ(0, mon_poll(&mon, 5));

	gate_open(&gate, 1);
	EXPECT_EQ(POLLHUP, mon_poll(&mon, -1));
	EXPECT_LOOP(mon_read(&mon), 231520);
	EXPECT_EQ(0, wait_for(-1));
}

TEST(after_the_target_has_gone)
{
	NEED(NEED_PMU);
	script_exit(&script, 54321);
	script_finish(spawn_measured(PMUCTL_TARGET_PROCESS, 0));
	EXPECT_EQ(POLLHUP, mon_poll(&mon, 0));
	EXPECT_LOOP(mon_read(&mon), 54321);

	sleep_ns(50 * MILLISECOND);
	mon_stop(&mon);
	counted_spin(mon.fd, 1000);
	EXPECT_LOOP(mon_read(&mon), 54321);
	mon_reset(&mon);
	EXPECT_STATUS(mon_read(&mon), PMUCTL_COUNT_NOT_COUNTED, PMUCTL_REASON_NONE);
	EXPECT_EQ(POLLHUP, mon_poll(&mon, 0));
}

TEST(counts_are_complete_when_wait_reports)
{
	NEED(NEED_PMU | NEED_SMP);
	pin_to_cpu(test_cpu(0));
	script_migrate(&script, 1000, test_cpu(1));
	script_exit(&script, 9000);
	for (int i = 0; i < 10; i++) {
		script_finish(spawn_measured(PMUCTL_TARGET_THREAD, 0));
		EXPECT_LOOP(mon_read(&mon), 10000);
		EXPECT_EQ(POLLHUP, mon_poll(&mon, 0));
		mon_close(&mon);
	}
}

TEST(killed_target)
{
	struct gate gate;
	pid_t pid;

	NEED(NEED_PMU);
	add_gate(&script, 44444, &gate);
	pid = spawn_measured(PMUCTL_TARGET_THREAD, 0);
	must(kill(pid, SIGCONT));
	wait_until_blocked(pid);
	end_process(pid);
	EXPECT_LOOP(mon_read(&mon), 44444);
	EXPECT_EQ(POLLHUP, mon_poll(&mon, 0));
}

TEST(process_whose_leader_has_exited)
{
	static int leader_lives = 1;
	struct gate gate, arrived;
	pid_t pid;

	NEED(NEED_PMU);
	gate_init(&arrived);
	script_add(&child, 100, SYS_futex, (long)&leader_lives, FUTEX_WAIT, 1);
	script_add(&child, 100, SYS_write, arrived.open_fd, (long)"", 1);
	add_gate(&child, 20, &gate);
	script_exit(&child, 600000);
	script_call(&script, SYS_set_tid_address, (long)&leader_lives);
	script_thread(&script, 100, &child);
	script_exit(&script, 100);
	pid = script_spawn(&script);
	must(kill(pid, SIGCONT));
	gate_wait(&arrived);

	mon_open_loop(&mon, PMUCTL_TARGET_PROCESS, pid, 0);
	mon_start(&mon);
	EXPECT_EQ(0, mon_poll(&mon, 5));
	gate_open(&gate, 1);
	EXPECT_EQ(0, wait_for(pid));
	EXPECT_NEAR(mon_read(&mon)[1].value, 600010, 10 + count_tolerance(600010));
	EXPECT_EQ(POLLHUP, mon_poll(&mon, 0));
}

TEST(killed_owner_gives_the_pmu_back)
{
	pid_t busy, owner;

	NEED(NEED_PMU);
	busy = start_busy_process(-1);
	owner = must(fork());
	if (!owner) {
		mon_open_loop(&mon, PMUCTL_TARGET_PROCESS, busy, PMUCTL_CONFIG_INHERIT);
		mon_start(&mon);
		sleep_ns(MILLISECOND);
		raise(SIGKILL);
	}
	EXPECT_EQ(128 + SIGKILL, wait_for(owner));
	EXPECT_FALSE(pmu_is_held());
	end_process(busy);
}

TEST_HARNESS_MAIN
