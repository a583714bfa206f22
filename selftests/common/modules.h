/* SPDX-License-Identifier: GPL-2.0 */
/* Loading and unloading modules. */
#ifndef SELFTESTS_MODULES_H
#define SELFTESTS_MODULES_H

/* A descriptor of the file @name in $PMUCTL_MODULES or else among the installed tests, or -1. */
int open_module_file(const char *name);
/* These end the test if they fail. */
void load_module(int fd);
void unload_module(const char *name);

#endif
