// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli.h"
#include "proc.h"

const char *proc_line(const char *path)
{
	static char line[64];
	FILE *file = fopen(path, "re");

	if (!file || !fgets(line, sizeof(line), file))
		line[0] = '\0';
	if (file)
		fclose(file);
	line[strcspn(line, "\n")] = '\0';
	return line;
}

long proc_status_number(const char *task, const char *label)
{
	char *path = concat("/proc/", task, "/status", NULL);
	FILE *status = fopen(path, "re");
	char line[256];
	long number = 0;

	free(path);
	if (!status)
		return 0;
	while (!number && fgets(line, sizeof(line), status))
		if (!strncmp(line, label, strlen(label)))
			number = strtol(line + strlen(label), NULL, 10);
	fclose(status);
	return number;
}
