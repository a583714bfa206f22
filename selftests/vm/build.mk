# SPDX-License-Identifier: GPL-2.0
#
# The test machine's own programs, and the goals that use the machine.

.PHONY: test test-ci test-all bench demo

more-programs += selftests/vm/bin/vmctl.c $(wildcard selftests/vm/tests/*.c)
needs-selftests/vm/tests/ := $(harness)
# Static programs start sooner in the guest.
ldflags-selftests/vm/bin/ := -static
ldflags-selftests/vm/tests/ := -static
archives-selftests/vm/bin/ := $(libcommon)
archives-selftests/vm/tests/ := $(libcommon)

tier-test := test
tier-test-ci := ci
tier-test-all := all
tier-bench := bench

# TESTS holds further arguments of run-tests, such as a plan's name.
test test-ci test-all bench:
	$(Q)$(install-deps) build vm test $(filter test-all,$@)
	$(Q)$(MAKE) $(parallel) tools selftests
	$(Q)O=$(O) selftests/vm/run-tests --tier $(tier-$@) $(TESTS)

demo:
	$(Q)$(install-deps) build vm
	$(Q)$(MAKE) $(parallel) tools
	$(Q)O=$(O) selftests/vm/demo
