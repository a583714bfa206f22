// SPDX-License-Identifier: GPL-2.0
/* Loading and unloading modules. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "modules.h"
#include "system.h"

int open_module_file(const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", getenv("PMUCTL_MODULES") ?: tests_folder(), name);
	return open(path, O_RDONLY | O_CLOEXEC);
}

void load_module(int fd)
{
	must(syscall(SYS_finit_module, fd, "", 0));
}

void unload_module(const char *name)
{
	/* The last close lets go of the module a moment later. */
	for (int tries = 0; syscall(SYS_delete_module, name, O_NONBLOCK); tries++) {
		if (errno != EWOULDBLOCK || tries == 10000)
			fatal("unloading %s: %s", name, strerror(errno));
		sleep_ns(MILLISECOND);
	}
}
