// SPDX-License-Identifier: GPL-2.0
/* What a kernel region's begin and end cost, in the example driver. */
#include <fcntl.h>
#include <unistd.h>

#include "cost.h"
#include "examples/kernel/pmuctl_example.h"
#include "modules.h"
#include "mon.h"
#include "system.h"

#define INERT_LIMIT	10
#define FEW		100
#define TRIES		20

/* The loop around the pairs takes at least a decrement and a branch. */
#define LOOP_INSTRUCTIONS 2

static struct cost call_once(int fd, unsigned long pairs)
{
	struct cost start = cost_now();

	must(ioctl(fd, EXAMPLE_EMPTY, pairs));
	return cost_since(start, 1);
}

/* The least of several, since an interrupt can only add. */
static struct cost cost_of_call(int fd, unsigned long pairs)
{
	struct cost least = call_once(fd, pairs);

	for (int i = 1; i < TRIES; i++)
		least = cost_lower(least, call_once(fd, pairs));
	return least;
}

static struct cost cost_of_pair(int fd)
{
	struct cost turn = cost_each(cost_less(cost_of_call(fd, 2UL * FEW), cost_of_call(fd, FEW)), FEW);

	turn.work -= cost_is_metered() ? LOOP_INSTRUCTIONS : 0;
	return turn;
}

int main(void)
{
	bool must_load = access(EXAMPLE_DEVICE, F_OK);
	struct mon mon;
	int fd;

	if (must_load)
		load_module(must(open_module_file("pmuctl_example.ko")));
	fd = must(open(EXAMPLE_DEVICE, O_RDONLY));
	pin_to_cpu(test_cpu(0));
	cost_settle();
	cost_print_heading();
	cost_print_own("kernel region, inert pair", cost_of_pair(fd), INERT_LIMIT);

	mon_init(&mon, PMUCTL_TARGET_THREAD, 0, PMUCTL_CONFIG_REGIONS);
	mon_add_generic(&mon, PMUCTL_INSTRUCTIONS, 0);
	mon_configure(&mon);
	mon_start(&mon);
	cost_print_own("kernel region, pair with one event", cost_of_pair(fd), 0);
	mon_close(&mon);
	close(fd);
	if (must_load)
		unload_module("pmuctl_example");
	return cost_exit_status();
}
