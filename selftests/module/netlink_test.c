// SPDX-License-Identifier: GPL-2.0
/* The netlink family's requests: what they answer, to whom, and what they refuse. */
#include <sys/prctl.h>

#include "common/genl.h"
#include "common/harness.h"
#include "common/peer.h"

#define FIRST_ATTRIBUTE	(NLMSG_HDRLEN + GENL_HDRLEN)
#define ODD_NAME	"a \"b\"\n\xff"

static struct genl genl;
static struct mon mon;

FIXTURE(family) {
};

FIXTURE_SETUP(family)
{
	NEED(NEED_ROOT);
	genl_open(&genl);
	ASSERT_GE(genl.family, 0);
}

FIXTURE_TEARDOWN(family)
{
}

static int ask_for(uint64_t id, int flags)
{
	struct nl_msg *request = genl_request(&genl, PMUCTL_CMD_GET_MONITOR, flags);

	nla_put_u64(request, PMUCTL_A_MONITOR_ID, id);
	return genl_ask(&genl, request);
}

static struct nlmsghdr *describe(const struct mon *monitor)
{
	if (ask_for(monitor->config.id, 0) || genl.nr_messages != 1)
		fatal("asking for a monitor: %s", genl.complaint);
	return genl.messages[0];
}

static int dump(void)
{
	return genl_ask(&genl, genl_request(&genl, PMUCTL_CMD_GET_MONITOR, NLM_F_DUMP));
}

static void request_clocks(struct mon *monitor, unsigned int nr_events)
{
	mon_init(monitor, PMUCTL_TARGET_THREAD, 0, 0);
	while (nr_events--)
		mon_add_software(monitor, PMUCTL_TASK_CLOCK);
}

static bool has_cpu(struct nlattr *cpus, int cpu)
{
	return cpus && cpu / 8 < nla_len(cpus) && ((uint8_t *)nla_data(cpus))[cpu / 8] >> cpu % 8 & 1;
}

static uint32_t holder(void)
{
	return u32_in(genl_get(&genl, PMUCTL_CMD_GET_PMU), PMUCTL_A_PMU_HOLDER);
}

TEST_F(family, pmu_agrees_with_the_ioctl)
{
	struct nlmsghdr *pmu = genl_get(&genl, PMUCTL_CMD_GET_PMU);
	struct pmuctl_info info = device_info(-1);

	EXPECT_EQ(info.vendor, u32_in(pmu, PMUCTL_A_PMU_VENDOR));
	EXPECT_EQ(info.version, u32_in(pmu, PMUCTL_A_PMU_VERSION));
	EXPECT_EQ(info.features, u64_in(pmu, PMUCTL_A_PMU_FEATURES));
	EXPECT_EQ(info.flags & ~PMUCTL_INFO_PRIVILEGED, u32_in(pmu, PMUCTL_A_PMU_FLAGS));
	EXPECT_EQ(info.reason, u32_in(pmu, PMUCTL_A_PMU_REASON));
	EXPECT_EQ(info.generic_events, u32_in(pmu, PMUCTL_A_PMU_GENERIC_EVENTS));
	EXPECT_EQ(!!(info.flags & PMUCTL_INFO_HYBRID), !!genl_attribute(pmu, PMUCTL_A_PMU_CORE, 1));

	for (int i = 0; i < nr_test_cpus(); i++) {
		unsigned int homes = 0;
		struct nlattr *core;

		info = device_info(test_cpu(i));
		for (int n = 0; (core = genl_attribute(pmu, PMUCTL_A_PMU_CORE, n)); n++) {
			if (!has_cpu(nla_find(nla_data(core), nla_len(core), PMUCTL_A_CORE_CPUS), info.cpu))
				continue;
			homes++;
			EXPECT_EQ(info.core_type, u32_under(core, PMUCTL_A_CORE_TYPE));
			EXPECT_EQ(info.general_width, u32_under(core, PMUCTL_A_CORE_GENERAL_WIDTH));
			EXPECT_EQ(info.fixed_width, u32_under(core, PMUCTL_A_CORE_FIXED_WIDTH));
			EXPECT_EQ(info.counters, u64_under(core, PMUCTL_A_CORE_COUNTERS));
			EXPECT_EQ(0, info.firmware_counters & ~u64_under(core, PMUCTL_A_CORE_FIRMWARE));
			EXPECT_EQ(0, info.dead_counters & ~u64_under(core, PMUCTL_A_CORE_DEAD));
		}
		EXPECT_EQ(1, homes);
	}
}

TEST_F(family, holder_is_named)
{
	struct perf_event_attr attr = perf_user_event(PERF_COUNT_HW_BRANCH_INSTRUCTIONS);
	int fd;

	NEED(NEED_PERF);
	EXPECT_EQ(PMUCTL_HOLDER_NOBODY, holder());
	attr.disabled = 0;
	fd = must(perf_open(&attr, -1, test_cpu(0), -1));
	EXPECT_EQ(PMUCTL_HOLDER_OTHER, holder());
	close(fd);

	mon_open_loop(&mon, PMUCTL_TARGET_THREAD, 0, 0);
	EXPECT_EQ(PMUCTL_HOLDER_PMUCTL, holder());
	become_user(FIRST_USER);
	EXPECT_EQ(PMUCTL_HOLDER_PMUCTL, holder());
	mon_close(&mon);
	EXPECT_EQ(PMUCTL_HOLDER_UNKNOWN, holder());
}

TEST_F(family, policies_are_strict)
{
	struct nl_msg *request;

	request_clocks(&mon, 1);
	mon_configure(&mon);

	/* Each attribute that is not the id, the output's own too. */
	for (int command = PMUCTL_CMD_GET_PMU; command <= PMUCTL_CMD_GET_MONITOR; command++) {
		for (int type = 0; type <= PMUCTL_A_MONITOR_MAX + 1; type++) {
			if (command == PMUCTL_CMD_GET_MONITOR && type == PMUCTL_A_MONITOR_ID)
				continue;
			request = genl_request(&genl, command, 0);
			nla_put_u64(request, type, mon.config.id);
			if (command == PMUCTL_CMD_GET_MONITOR)
				nla_put_u64(request, PMUCTL_A_MONITOR_ID, mon.config.id);
			EXPECT_EQ(EINVAL, genl_ask(&genl, request));
			EXPECT_STRNE("", genl.complaint);
			EXPECT_EQ(FIRST_ATTRIBUTE, genl.offset);
		}
	}

	for (int size = 0; size <= 16; size += 4) {
		uint64_t id[2] = { mon.config.id };

		request = genl_request(&genl, PMUCTL_CMD_GET_MONITOR, 0);
		nla_put(request, PMUCTL_A_MONITOR_ID, size, id);
		EXPECT_EQ(size == 8, !genl_ask(&genl, request));
		EXPECT_EQ(size == 8, !*genl.complaint);
	}
}

TEST_F(family, refusals_say_why)
{
	EXPECT_EQ(EINVAL, genl_ask(&genl, genl_request(&genl, PMUCTL_CMD_GET_MONITOR, 0)));
	EXPECT_STREQ("give a monitor's id, or ask for a dump", genl.complaint);
	EXPECT_EQ(ENOENT, ask_for(UINT64_MAX, 0));
	EXPECT_STREQ("no monitor has this id", genl.complaint);
	EXPECT_EQ(FIRST_ATTRIBUTE, genl.offset);
	EXPECT_EQ(EINVAL, ask_for(1, NLM_F_DUMP));
	EXPECT_STREQ("a dump takes no attributes", genl.complaint);

	EXPECT_EQ(EOPNOTSUPP, genl_ask(&genl, genl_request(&genl, PMUCTL_CMD_GET_PMU, NLM_F_DUMP)));
	EXPECT_EQ(EOPNOTSUPP, genl_ask(&genl, genl_request(&genl, PMUCTL_CMD_UNSPEC, 0)));
	for (int command = PMUCTL_CMD_OPENED; command <= PMUCTL_CMD_CONFLICT + 1; command++)
		EXPECT_EQ(EOPNOTSUPP, genl_ask(&genl, genl_request(&genl, command, 0)));
}

TEST_F(family, monitor_of_a_task)
{
	struct nlmsghdr *reply;
	int waited = 0;

	NEED(NEED_SAMPLING);
	must(prctl(PR_SET_NAME, ODD_NAME));
	mon_init(&mon, PMUCTL_TARGET_PROCESS, 0, PMUCTL_CONFIG_INHERIT);
	mon_add_sampled(&mon, PMUCTL_TYPE_GENERIC, PMUCTL_INSTRUCTIONS, USER_ONLY, 1ULL << 33);
	mon_add_software(&mon, PMUCTL_PAGE_FAULTS);
	/* More than fit, so that they take turns. */
	while (mon.config.nr_events < 24)
		mon_add_generic(&mon, PMUCTL_BRANCHES, USER_ONLY);
	become_user(FIRST_USER);
	mon_configure(&mon);
	mon_start(&mon);
	EXPECT_NE(NULL, genl_attribute(describe(&mon), PMUCTL_A_MONITOR_STARTED, 0));
	counted_spin(mon.fd, 3000000);
	mon_read(&mon);

	reply = describe(&mon);
	EXPECT_EQ(NULL, genl_attribute(reply, PMUCTL_A_MONITOR_STARTED, 0));
	EXPECT_EQ(NULL, genl_attribute(reply, PMUCTL_A_MONITOR_CPUS, 0));
	EXPECT_EQ(FIRST_USER, u32_in(reply, PMUCTL_A_MONITOR_OWNER_UID));
	EXPECT_STREQ(ODD_NAME, nla_get_string(genl_attribute(reply, PMUCTL_A_MONITOR_OWNER_NAME, 0)));
	EXPECT_EQ(getpid(), u32_in(reply, PMUCTL_A_MONITOR_OWNER_PID));
	EXPECT_EQ(PMUCTL_TARGET_PROCESS, u32_in(reply, PMUCTL_A_MONITOR_TARGET));
	EXPECT_EQ(getpid(), u32_in(reply, PMUCTL_A_MONITOR_TARGET_ID));
	EXPECT_EQ(PMUCTL_CONFIG_INHERIT, u32_in(reply, PMUCTL_A_MONITOR_FLAGS));
	EXPECT_EQ(24, u32_in(reply, PMUCTL_A_MONITOR_NR_EVENTS));
	for (int i = 0; i < 24; i++) {
		struct nlattr *event = genl_attribute(reply, PMUCTL_A_MONITOR_EVENT, i);

		ASSERT_NE(NULL, event);
		EXPECT_EQ(mon.events[i].type, u32_under(event, PMUCTL_A_EVENT_TYPE));
		EXPECT_EQ(mon.events[i].config, u64_under(event, PMUCTL_A_EVENT_CONFIG));
		EXPECT_EQ(mon.events[i].flags, u32_under(event, PMUCTL_A_EVENT_FLAGS));
		EXPECT_EQ(mon.events[i].period, u64_under(event, PMUCTL_A_EVENT_PERIOD));
		EXPECT_EQ(mon.events[i].core_type, u32_under(event, PMUCTL_A_EVENT_CORE_TYPE));
		EXPECT_EQ(mon.counts[i].time_enabled, u64_under(event, PMUCTL_A_EVENT_TIME_ENABLED));
		EXPECT_EQ(mon.counts[i].time_running, u64_under(event, PMUCTL_A_EVENT_TIME_RUNNING));
		EXPECT_EQ(mon.counts[i].status, u32_under(event, PMUCTL_A_EVENT_STATUS));
		EXPECT_EQ(mon.counts[i].reason, u32_under(event, PMUCTL_A_EVENT_REASON));
		waited += mon.counts[i].time_running < mon.counts[i].time_enabled;
	}
	/* Not any given one: a real CPU may be done within the first turn. */
	EXPECT_GT(waited, 0);
	mon_close(&mon);
	EXPECT_EQ(ENOENT, ask_for(mon.config.id, 0));
}

TEST_F(family, monitor_of_a_cpu)
{
	struct nlmsghdr *reply;

	mon_init(&mon, PMUCTL_TARGET_CPUS, 0, 0);
	mon_choose_cpu(&mon, test_cpu(1));
	mon_add_software(&mon, PMUCTL_CPU_CLOCK);
	mon_configure(&mon);
	reply = describe(&mon);
	EXPECT_EQ(NULL, genl_attribute(reply, PMUCTL_A_MONITOR_TARGET_ID, 0));
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		EXPECT_EQ(cpu == test_cpu(1), has_cpu(genl_attribute(reply, PMUCTL_A_MONITOR_CPUS, 0), cpu));
}

/* Every tenth is as large as a monitor can be. */
TEST_F(family, dump_of_many_and_large_monitors)
{
	uint64_t ids[150];
	size_t first;

	for (size_t i = 0; i < ARRAY_SIZE(ids); i++) {
		request_clocks(&mon, i % 10 ? 1 : MON_MAX_EVENTS);
		mon_configure(&mon);
		ids[i] = mon.config.id;
	}
	ASSERT_EQ(0, dump());
	ASSERT_GE(genl.nr_messages, ARRAY_SIZE(ids));
	EXPECT_GT(genl.nr_datagrams, 3);

	first = genl.nr_messages - ARRAY_SIZE(ids);
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++) {
		struct nlmsghdr *reply = genl.messages[first + i];
		unsigned int nr_events = i % 10 ? 1 : MON_MAX_EVENTS;

		ASSERT_EQ(ids[i], u64_in(reply, PMUCTL_A_MONITOR_ID));
		EXPECT_TRUE(reply->nlmsg_flags & NLM_F_MULTI);
		EXPECT_NE(NULL, genl_attribute(reply, PMUCTL_A_MONITOR_EVENT, nr_events - 1));
		EXPECT_EQ(NULL, genl_attribute(reply, PMUCTL_A_MONITOR_EVENT, nr_events));
	}
	ASSERT_EQ(0, ask_for(ids[0], 0));
	EXPECT_NE(NULL, genl_attribute(genl.messages[0], PMUCTL_A_MONITOR_EVENT, MON_MAX_EVENTS - 1));
}

TEST_F(family, other_users_monitors_and_the_group_need_privilege)
{
	static struct mon of_root;

	request_clocks(&of_root, 1);
	mon_configure(&of_root);
	request_clocks(&mon, 1);
	must(setresuid(FIRST_USER, FIRST_USER, 0));
	mon_configure(&mon);
	must(setresuid(0, 0, 0));
	EXPECT_EQ(FIRST_USER, u32_in(describe(&mon), PMUCTL_A_MONITOR_OWNER_UID));

	/* First through the socket that root opened. */
	become_user(FIRST_USER);
	for (int i = 0; i < 2; i++) {
		EXPECT_EQ(EPERM, ask_for(of_root.config.id, 0));
		EXPECT_STREQ("another user's monitor needs CAP_PERFMON", genl.complaint);
		ASSERT_EQ(0, dump());
		ASSERT_EQ(1, genl.nr_messages);
		EXPECT_EQ(mon.config.id, u64_in(genl.messages[0], PMUCTL_A_MONITOR_ID));
		genl_get(&genl, PMUCTL_CMD_GET_HEALTH);
		genl_open(&genl);
		EXPECT_EQ(EPERM, genl_join(&genl));
		genl_open(&genl);
	}
}

TEST_F(family, pids_are_those_of_the_readers_namespace)
{
	static struct mon outer;
	struct gate ready, done;
	pid_t inside;

	request_clocks(&outer, 1);
	mon_configure(&outer);
	gate_init(&ready);
	gate_init(&done);
	if (unshare(CLONE_NEWPID))
		SKIP(return, "needs pid namespaces: %s", strerror(errno));

	inside = must(fork());
	if (!inside) {
		close(done.open_fd);
		request_clocks(&mon, 1);
		mon_configure(&mon);
		EXPECT_EQ(1, u32_in(describe(&mon), PMUCTL_A_MONITOR_OWNER_PID));
		EXPECT_EQ(1, u32_in(describe(&mon), PMUCTL_A_MONITOR_TARGET_ID));
		EXPECT_EQ(0, u32_in(describe(&outer), PMUCTL_A_MONITOR_OWNER_PID));
		EXPECT_EQ(0, u32_in(describe(&outer), PMUCTL_A_MONITOR_TARGET_ID));
		gate_open(&ready, 1);
		gate_wait(&done);
		_exit(_metadata->exit_code);
	}
	close(ready.open_fd);
	gate_wait(&ready);
	ASSERT_EQ(0, dump());
	EXPECT_EQ(inside, u32_in(genl.messages[genl.nr_messages - 1], PMUCTL_A_MONITOR_OWNER_PID));
	EXPECT_EQ(inside, u32_in(genl.messages[genl.nr_messages - 1], PMUCTL_A_MONITOR_TARGET_ID));
	gate_open(&done, 1);
	EXPECT_EQ(0, wait_for(inside));
}

TEST_F(family, is_absent_from_other_network_namespaces)
{
	if (unshare(CLONE_NEWNET))
		SKIP(return, "needs network namespaces: %s", strerror(errno));
	genl_open(&genl);
	EXPECT_LT(genl.family, 0);
}

TEST_HARNESS_MAIN
