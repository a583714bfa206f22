/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMUCTL_SAMPLE_H
#define PMUCTL_SAMPLE_H

#include "cpu.h"

/* sample.c */
void pmuctl_sample_init(struct pmuctl_tally *tally);
void pmuctl_sample_wind(struct pmuctl_cpu *cpu, struct pmuctl_tally *tally);
void pmuctl_sample_blur(struct pmuctl_cpu *cpu, struct pmuctl_tally *tally);
void pmuctl_sample_close(struct pmuctl_cpu *cpu, struct pmuctl_tally *tally);
bool pmuctl_sample_clocks(struct pmuctl_cpu *cpu, struct pmuctl_context *context,
			  struct pt_regs *regs, u64 *unpaid);
void pmuctl_sample_chores(struct pmuctl_cpu *cpu, struct pt_regs *regs);
int pmuctl_nmi_register(void);
void pmuctl_nmi_unregister(void);

/* callchain.c */
u32 pmuctl_sample_room(const struct pmuctl_monitor *monitor);
bool pmuctl_sample_capture(struct pmuctl_sample *sample, const struct pmuctl_tally *tally,
			   struct pt_regs *regs);

#endif /* PMUCTL_SAMPLE_H */
