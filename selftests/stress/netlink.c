// SPDX-License-Identifier: GPL-2.0
/* Random requests to the module's netlink family, built by hand so that they can be malformed. */
#include <stddef.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/genl.h"
#include "stress.h"

struct message {
	struct nlmsghdr header;
	struct genlmsghdr generic;
	struct nlattr attribute;
	char value[8];
};

static uint16_t family;
static uint32_t group;

void find_netlink_family(void)
{
	struct genl genl;

	genl_open(&genl);
	if (genl.family < 0)
		fatal("there is no netlink family " PMUCTL_NETLINK_NAME);
	family = genl.family;
	group = genl_group(&genl);
	nl_socket_free(genl.socket);
}

static void take_replies(struct actor *actor)
{
	const struct nlmsghdr *reply = actor->second_array;

	/* Some dumps are left half read, for a later close. */
	while (!one_in(&actor->dice, 10) &&
	       recv(actor->netlink, actor->second_array, AREA_SIZE, MSG_DONTWAIT) > 0) {
		if (reply->nlmsg_type == family)
			achieved(FEAT_NETLINK_REPLY);
		else if (reply->nlmsg_type == NLMSG_ERROR)
			achieved(FEAT_NETLINK_REFUSAL);
	}
}

void request_netlink(struct actor *actor, uint64_t monitor_id)
{
	struct dice *dice = &actor->dice;
	struct message request = {
		{ offsetof(struct message, attribute), family, NLM_F_REQUEST, 0, 0 },
		{ below(dice, PMUCTL_CMD_OPENED + 1), PMUCTL_NETLINK_VERSION, 0 },
		{ NLA_HDRLEN + sizeof(monitor_id), PMUCTL_A_MONITOR_ID },
		"",
	};

	if (one_in(dice, 2)) {
		request.generic.cmd = PMUCTL_CMD_GET_MONITOR;
		if (one_in(dice, 2))
			request.header.nlmsg_flags |= NLM_F_DUMP;
		else
			request.header.nlmsg_len = sizeof(request);
	}
	memcpy(request.value, &monitor_id, sizeof(monitor_id));
	maybe_corrupt(dice, &request, sizeof(request));
	request.header.nlmsg_type = family;

	if (actor->netlink < 0) {
		actor->netlink = must(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC));
		if (one_in(dice, 2))
			setsockopt(actor->netlink, SOL_NETLINK, NETLINK_ADD_MEMBERSHIP, &group,
				   sizeof(group));
	}
	send(actor->netlink, &request, sizeof(request), MSG_DONTWAIT);
	take_replies(actor);
	if (one_in(dice, 8)) {
		close(actor->netlink);
		actor->netlink = -1;
	}
}
