# SPDX-License-Identifier: GPL-2.0

sources-selftests/bench/operation_bench := \
	$(addprefix selftests/bench/,cost.c with_perf.c with_pmuctl.c)
sources-selftests/bench/command_bench := selftests/bench/cost.c
