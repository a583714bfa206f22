# SPDX-License-Identifier: GPL-2.0

obj-m := pmuctl.o

pmuctl-y := $(addprefix module/, \
	main.o device.o config.o events.o access.o quota.o monitor.o read.o rows.o share.o \
	tasks.o probes.o hooks.o owner.o hotplug.o netlink.o \
	cpu.o visit.o counters.o multiplex.o tick.o assign.o estimate.o \
	page.o rdpmc.o errand.o region.o \
	sample.o callchain.o ring.o records.o mappings.o \
	hw/pmu.o hw/takeover.o hw/intel.o hw/intel_events.o hw/amd.o)

ccflags-y += -I$(src)/module

include $(src)/module/compat/probe.mk
