// SPDX-License-Identifier: GPL-2.0
/* Looking for memory that the module has lost. */
#include <stdio.h>
#include <unistd.h>

#include "common/modules.h"
#include "common/system.h"
#include "injection.h"
#include "leaks.h"

#define KMEMLEAK	DEBUGFS "/kmemleak"
/* It does not report younger objects. */
#define KMEMLEAK_AGE	(5 * SECOND)

bool leaks_can_be_found(void)
{
	return !access(KMEMLEAK, F_OK);
}

/* With the module gone, nothing that it forgot to free is still pointed to. */
bool nothing_has_leaked(void)
{
	int module = must(open_module_file("pmuctl.ko"));
	bool clean = true;
	char line[256];
	FILE *report;

	unload_module("pmuctl");
	/* An object is reported once two scans have found it unchanged. */
	must(write_text(KMEMLEAK, "scan"));
	sleep_ns(KMEMLEAK_AGE);
	must(write_text(KMEMLEAK, "scan"));
	load_module(module);
	close(module);

	report = fopen(KMEMLEAK, "re");
	if (!report)
		fatal(KMEMLEAK ": %s", strerror(errno));
	for (; fgets(line, sizeof(line), report); clean = false)
		fprintf(stderr, "# %s", line);
	fclose(report);
	return clean;
}
