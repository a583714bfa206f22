// SPDX-License-Identifier: GPL-2.0
/* The module's netlink family. libnl builds the requests; the replies are taken raw. */
#include <netlink/genl/ctrl.h>

#include "genl.h"
#include "system.h"

#define DATAGRAM_SIZE	32768
#define MORE_TO_COME	(-1)

void genl_open(struct genl *genl)
{
	int on = 1;

	*genl = (struct genl){ .socket = nl_socket_alloc() };
	if (!genl->socket || genl_connect(genl->socket))
		fatal("cannot open a netlink socket");
	genl->family = genl_ctrl_resolve(genl->socket, PMUCTL_NETLINK_NAME);
	must(setsockopt(nl_socket_get_fd(genl->socket), SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on)));
	must(setsockopt(nl_socket_get_fd(genl->socket), SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on)));
}

int genl_group(struct genl *genl)
{
	int group = genl_ctrl_resolve_grp(genl->socket, PMUCTL_NETLINK_NAME, PMUCTL_NETLINK_GROUP);

	if (group < 0)
		fatal("the family has no group");
	return group;
}

int genl_join(struct genl *genl)
{
	int group = genl_group(genl);

	return error_of(setsockopt(nl_socket_get_fd(genl->socket), SOL_NETLINK,
				   NETLINK_ADD_MEMBERSHIP, &group, sizeof(group)));
}

struct nl_msg *genl_request(struct genl *genl, int command, int flags)
{
	struct nl_msg *request = nlmsg_alloc();

	if (!request || !genlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, genl->family, 0, flags,
				     command, PMUCTL_NETLINK_VERSION))
		fatal("out of memory");
	return request;
}

static int take_ending(struct genl *genl, struct nlmsghdr *message)
{
	int length = message->nlmsg_type == NLMSG_ERROR ? sizeof(struct nlmsgerr) : sizeof(int);
	struct nlattr *complaint = nlmsg_find_attr(message, length, NLMSGERR_ATTR_MSG);
	struct nlattr *offset = nlmsg_find_attr(message, length, NLMSGERR_ATTR_OFFS);

	genl->complaint = complaint ? nla_get_string(complaint) : "";
	genl->offset = offset ? nla_get_u32(offset) : 0;
	return -*(int *)nlmsg_data(message);
}

/* Datagrams are never freed, so messages stay valid. */
static int receive(struct genl *genl, int flags)
{
	struct nlmsghdr *message = allocate(1, DATAGRAM_SIZE);
	int rest = recv(nl_socket_get_fd(genl->socket), message, DATAGRAM_SIZE, flags);

	if (rest < 0) {
		free(message);
		return errno;
	}
	genl->nr_datagrams++;
	for (; nlmsg_ok(message, rest); message = nlmsg_next(message, &rest)) {
		if (message->nlmsg_type == NLMSG_ERROR || message->nlmsg_type == NLMSG_DONE)
			return take_ending(genl, message);
		genl->messages = reallocarray(genl->messages, genl->nr_messages + 1, sizeof(void *));
		if (!genl->messages)
			fatal("out of memory");
		genl->messages[genl->nr_messages++] = message;
	}
	return MORE_TO_COME;
}

static int collect(struct genl *genl, int flags)
{
	int result;

	genl->nr_messages = 0;
	genl->nr_datagrams = 0;
	do {
		result = receive(genl, flags);
	} while (result == MORE_TO_COME);
	return result;
}

int genl_ask(struct genl *genl, struct nl_msg *request)
{
	if (nl_send_auto(genl->socket, request) < 0)
		fatal("cannot send a netlink request");
	nlmsg_free(request);
	return collect(genl, 0);
}

struct nlmsghdr *genl_get(struct genl *genl, enum pmuctl_command command)
{
	int error = genl_ask(genl, genl_request(genl, command, 0));

	if (error || genl->nr_messages != 1)
		fatal("command %d: %s, %zu replies", command, strerror(error), genl->nr_messages);
	return genl->messages[0];
}

void genl_listen(struct genl *genl)
{
	int error = collect(genl, MSG_DONTWAIT);

	if (error != EAGAIN)
		fatal("listening: %s", strerror(error));
}

struct nlattr *genl_attribute(struct nlmsghdr *message, int type, unsigned int index)
{
	struct nlattr *attribute;
	int rest;

	nlmsg_for_each_attr(attribute, message, GENL_HDRLEN, rest) {
		if (nla_type(attribute) == type && !index--)
			return attribute;
	}
	return NULL;
}

static struct nlattr *of_size(struct nlattr *attribute, int type, int size)
{
	if (!attribute || nla_len(attribute) != size)
		fatal("attribute %d is missing, or not of %d bytes", type, size);
	return attribute;
}

uint32_t u32_in(struct nlmsghdr *message, int type)
{
	return nla_get_u32(of_size(genl_attribute(message, type, 0), type, 4));
}

uint64_t u64_in(struct nlmsghdr *message, int type)
{
	return nla_get_u64(of_size(genl_attribute(message, type, 0), type, 8));
}

uint32_t u32_under(struct nlattr *nest, int type)
{
	return nla_get_u32(of_size(nla_find(nla_data(nest), nla_len(nest), type), type, 4));
}

uint64_t u64_under(struct nlattr *nest, int type)
{
	return nla_get_u64(of_size(nla_find(nla_data(nest), nla_len(nest), type), type, 8));
}
