/* SPDX-License-Identifier: GPL-2.0 */
/* What root in the guest can do to the machine, beside what common/meter.h offers. */
#ifndef SELFTESTS_VM_GUEST_H
#define SELFTESTS_VM_GUEST_H

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

#include "common/system.h"

static inline bool guest_access_msr(unsigned int cpu, uint32_t msr, uint64_t *value, bool writing)
{
	char path[32];
	ssize_t size;
	int fd;

	snprintf(path, sizeof(path), "/dev/cpu/%u/msr", cpu);
	fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return false;
	size = writing ? pwrite64(fd, value, sizeof(*value), msr) :
			 pread64(fd, value, sizeof(*value), msr);
	close(fd);
	return size == sizeof(*value);
}

/* These two fail with EIO if the access raises #GP. */
static inline bool guest_rdmsr(unsigned int cpu, uint32_t msr, uint64_t *value)
{
	return guest_access_msr(cpu, msr, value, false);
}

static inline bool guest_wrmsr(unsigned int cpu, uint32_t msr, uint64_t value)
{
	return guest_access_msr(cpu, msr, &value, true);
}

/* Go through S3, which resets the PMU. The emulator wakes up by itself. */
static inline bool guest_suspend(void)
{
	return !write_text("/sys/power/mem_sleep", "deep") && !write_text("/sys/power/state", "mem");
}

#endif
