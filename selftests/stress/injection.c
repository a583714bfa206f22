// SPDX-License-Identifier: GPL-2.0
/* Making the module's allocations and user copies fail. */
#include <fcntl.h>
#include <kselftest.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <unistd.h>

#include "common/system.h"
#include "injection.h"

static void set(const char *kind, const char *name, uint64_t value)
{
	char path[128], text[32];

	snprintf(path, sizeof(path), DEBUGFS "/%s/%s", kind, name);
	snprintf(text, sizeof(text), "%ju", (uintmax_t)value);
	if (write_text(path, text))
		fatal("%s: %s", path, strerror(errno));
}

static uint64_t module_address(void)
{
	int fd = must(open("/sys/module/pmuctl/sections/.text", O_RDONLY | O_CLOEXEC));
	char text[32] = "";

	must(read(fd, text, sizeof(text) - 1));
	close(fd);
	return strtoull(text, NULL, 0);
}

bool injection_set_up(void)
{
	static const char *const kinds[] = { "failslab", "fail_page_alloc", "fail_usercopy" };
	uint64_t start = module_address(), size = must(read_number("/sys/module/pmuctl/coresize"));

	if (access(DEBUGFS "/failslab", F_OK))
		mount("none", DEBUGFS, "debugfs", 0, NULL);
	if (access(DEBUGFS "/failslab/require-start", F_OK))
		return false;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		set(kinds[i], "verbose", 0);
		set(kinds[i], "require-start", start);
		set(kinds[i], "require-end", start + size);
	}
	set("failslab", "ignore-gfp-wait", 0);
	set("fail_page_alloc", "ignore-gfp-wait", 0);
	set("fail_page_alloc", "ignore-gfp-highmem", 0);
	set("fail_page_alloc", "min-order", 0);
	return true;
}

int injection_open(void)
{
	return must(open("/proc/thread-self/fail-nth", O_RDWR | O_CLOEXEC));
}

void injection_arm(int fd, unsigned int nth)
{
	char text[16];

	must(write(fd, text, snprintf(text, sizeof(text), "%u", nth)));
}

bool injection_disarm(int fd)
{
	char left[16] = "";

	must(pread(fd, left, sizeof(left) - 1, 0));
	injection_arm(fd, 0);
	return left[0] == '0';
}
