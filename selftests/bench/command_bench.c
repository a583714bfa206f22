// SPDX-License-Identifier: GPL-2.0
/* What "stat true" costs from start to exit, perf's and pmuctl's. */
#include "cost.h"

/* The first run fetches the files. */
static struct cost stat_true(const char *tool)
{
	cost_of_command("%s stat true", tool);
	return cost_of_command("%s stat true", tool);
}

int main(void)
{
	struct cost perf = stat_true("perf");

	cost_print_heading();
	cost_print_row("stat true", perf, stat_true("pmuctl"), 1);
	return cost_exit_status();
}
