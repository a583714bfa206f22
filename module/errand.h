/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMUCTL_ERRAND_H
#define PMUCTL_ERRAND_H

#include <linux/cpumask.h>

int pmuctl_errand_init(void);
void pmuctl_errand_exit(void);
int pmuctl_errand_send(const struct cpumask *cpus, void (*function)(void));

#endif /* PMUCTL_ERRAND_H */
