/* SPDX-License-Identifier: GPL-2.0 */
/* The module's netlink family, with every message kept as the kernel sent it. */
#ifndef SELFTESTS_GENL_H
#define SELFTESTS_GENL_H

#include <linux/pmuctl_netlink.h>
#include <netlink/genl/genl.h>
#include <stdbool.h>

struct genl {
	struct nl_sock *socket;
	int family;			/* negative if it is not to be found */
	/* What the last genl_ask() or genl_listen() brought. */
	struct nlmsghdr **messages;
	size_t nr_messages;
	size_t nr_datagrams;
	const char *complaint;		/* the extended ack, or "" */
	uint32_t offset;		/* of the attribute at fault, or 0 */
};

void genl_open(struct genl *genl);
/* The id of the multicast group. */
int genl_group(struct genl *genl);
/* Returns 0 or the errno. */
int genl_join(struct genl *genl);

/* A request, to which the caller may add attributes. */
struct nl_msg *genl_request(struct genl *genl, int command, int flags);
/* Send and free it, and collect the replies. Returns 0 or the errno. */
int genl_ask(struct genl *genl, struct nl_msg *request);
/* The reply to a command with no attributes. */
struct nlmsghdr *genl_get(struct genl *genl, enum pmuctl_command command);
/* Collect the notifications that have come so far. */
void genl_listen(struct genl *genl);

/* The @index-th attribute of a type in a message, or NULL. */
struct nlattr *genl_attribute(struct nlmsghdr *message, int type, unsigned int index);
/* These end the test unless the attribute is there and has the size of its type. */
uint32_t u32_in(struct nlmsghdr *message, int type);
uint64_t u64_in(struct nlmsghdr *message, int type);
uint32_t u32_under(struct nlattr *nest, int type);
uint64_t u64_under(struct nlattr *nest, int type);

#endif
