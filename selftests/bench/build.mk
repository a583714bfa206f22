# SPDX-License-Identifier: GPL-2.0

$(foreach name,command operation record region, \
	$(eval sources-selftests/bench/$(name)_bench := selftests/bench/cost.c))
sources-selftests/bench/operation_bench += $(addprefix selftests/bench/,with_perf.c with_pmuctl.c)
