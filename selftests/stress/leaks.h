/* SPDX-License-Identifier: GPL-2.0 */
/* Looking for memory that the module has lost, on a kernel with kmemleak. */
#ifndef SELFTESTS_STRESS_LEAKS_H
#define SELFTESTS_STRESS_LEAKS_H

#include <stdbool.h>

/* Call injection_set_up() first, which mounts debugfs. */
bool leaks_can_be_found(void);
/* Unload the module, scan, load it again, and print what was found. No monitor may be open. */
bool nothing_has_leaked(void);

#endif
