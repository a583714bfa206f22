// SPDX-License-Identifier: GPL-2.0
/*
 * Which of Intel's counters can count which event. On the wrong counter an
 * event gives a wrong count, and no error.
 */
#include <linux/cpu.h>
#include <linux/kernel.h>
#include <asm/cpufeature.h>

#include "vendor.h"

#define RAW_CYCLES		0x003c
/* Event 0 does not exist. By convention its unit masks name the fixed counters' events. */
#define RAW_FIXED(n)		(((n) + 1) << 8)
#define RAW_REF_CYCLES		RAW_FIXED(2)
#define RAW_PRECISE_RETIRED	0x01c0
#define FIXED(n)		BIT(PMUCTL_FIRST_FIXED + (n))
#define FIRST_FOUR		0xf
#define FAMILY_NETBURST		15

/* In place of a set of counters. */
#define NEEDS_REGISTER		0
#define CORRUPTS_SIBLING	U16_MAX

enum generation {
	SNB = BIT(0), IVB = BIT(1), HSW = BIT(2), BDW = BIT(3), SKL = BIT(4),
	ICL = BIT(5), GLC = BIT(6), LNC = BIT(7),
	PNC = BIT(8),		/* in servers; the others have Lion Cove's rules */
	OTHER = BIT(9),		/* small cores, and old models */
	ANY = BIT(10) - 1,
};

/* Models of family 6. For a hybrid, the generation is that of its big cores. */
static const struct {
	u16 generation;
	u8 models[13];
} generations[] = {
	{ SNB, { 0x2a, 0x2d } },
	{ IVB, { 0x3a, 0x3e } },
	{ HSW, { 0x3c, 0x3f, 0x45, 0x46 } },
	{ BDW, { 0x3d, 0x47, 0x4f, 0x56 } },
	{ SKL, { 0x4e, 0x5e, 0x55, 0x8e, 0x9e, 0xa5, 0xa6, 0x66 } },
	{ ICL, { 0x6a, 0x6c, 0x7d, 0x7e, 0x9d, 0xa7, 0x8c, 0x8d } },
	{ GLC, { 0x8f, 0xcf, 0xad, 0xae, 0x97, 0x9a, 0xb7, 0xba, 0xbf, 0xd7, 0xaa, 0xac, 0xb5 } },
	{ LNC, { 0xbd, 0xc5, 0xc6, 0xcc, 0xe5, 0xd5 } },
};

/* The first rule that matches applies. A unit mask of 0 matches any. */
static const struct rule {
	u16 generations;
	u8 first_event, last_event, unit_mask;
	u16 counters;
	u8 ignored_bits;	/* of the event's unit mask */
} rules[] = {
	{ ANY & ~(GLC | LNC | PNC),	0xb7, 0xb7, 0x00, NEEDS_REGISTER },
	{ SNB | IVB | HSW | BDW | SKL | ICL, 0xbb, 0xbb, 0x00, NEEDS_REGISTER },
	{ GLC | LNC,			0x2a, 0x2b, 0x00, NEEDS_REGISTER },
	{ ANY & ~OTHER,			0xcd, 0xcd, 0x01, NEEDS_REGISTER },
	{ SKL | ICL | GLC | LNC,	0xc6, 0xc6, 0x00, NEEDS_REGISTER },
	{ GLC | LNC,			0xad, 0xad, 0x40, NEEDS_REGISTER },
	{ GLC | LNC,			0xc2, 0xc2, 0x04, NEEDS_REGISTER },
	{ PNC,				0x4f, 0x4f, 0x00, NEEDS_REGISTER },
	{ PNC,				0xd6, 0xd6, 0x00, NEEDS_REGISTER },
	{ OTHER,			0xd0, 0xd0, 0x05, NEEDS_REGISTER },
	{ OTHER,			0x27, 0x27, 0x00, NEEDS_REGISTER },
	{ SNB | IVB | HSW,		0xd0, 0xd3, 0x00, CORRUPTS_SIBLING },
	{ SNB | IVB | HSW | SKL,	0xc0, 0xc0, 0x01, BIT(1) },
	{ SNB | HSW,			0xcd, 0xcd, 0x00, BIT(3) },
	{ SNB,				0x48, 0x48, 0x00, BIT(2) },
	{ IVB | HSW | BDW | LNC,	0x48, 0x48, 0x01, BIT(2) },
	{ SNB,				0xa3, 0xa3, 0x02, BIT(2) },
	{ SNB,				0xa3, 0xa3, 0x06, BIT(2) },
	{ IVB | HSW | LNC,		0xa3, 0xa3, 0x08, BIT(2), 0x04 },
	{ BDW,				0xa3, 0xa3, 0x08, BIT(2), 0xf7 },
	{ GLC | LNC,			0xa4, 0xa4, 0x04, BIT(0) },
	{ GLC | LNC,			0xa4, 0xa4, 0x08, BIT(0) },
	{ GLC | LNC,			0xcd, 0xcd, 0x02, BIT(0) },
	{ GLC | LNC,			0xce, 0xce, 0x00, BIT(0) },
	{ LNC,				0x75, 0x75, 0x01, BIT(2) },
	{ LNC,				0xa4, 0xa4, 0x10, BIT(3) },
	{ LNC,				0xb1, 0xb1, 0x01, BIT(3) },
	{ OTHER,			0x75, 0x75, 0x01, BIT(0) },
	{ OTHER,			0x75, 0x75, 0x02, BIT(1) },
	{ OTHER,			0xd3, 0xd3, 0x20, BIT(0), 0x03 },
	/* The rest matter only when the user names counters beyond the first four. */
	{ ICL | GLC | PNC,		0x01, 0x8f, 0x00, FIRST_FOUR },
	{ PNC,				0xb2, 0xb2, 0x00, FIRST_FOUR },
	{ ICL,				0xa8, 0xbd, 0x00, FIRST_FOUR },
	{ ICL,				0xe0, 0xf4, 0x00, FIRST_FOUR },
	{ SNB | IVB | HSW | ICL | GLC,	0xa3, 0xa3, 0x00, FIRST_FOUR },
	{ IVB,				0x79, 0x9c, 0x00, FIRST_FOUR },
	{ LNC,				0x20, 0x20, 0x00, FIRST_FOUR },
	{ ANY & ~OTHER,			0xcd, 0xdf, 0x00, FIRST_FOUR },
};

static u16 generation __ro_after_init = OTHER;

static const struct rule *find_rule(u64 config, u32 core_type)
{
	u16 wanted = (core_type & 0xff000000) == PMUCTL_CORE_EFFICIENT ? OTHER : generation;
	u8 event = config, unit_mask = config >> 8;
	const struct rule *rule;

	for (rule = rules; rule < rules + ARRAY_SIZE(rules); rule++)
		if (rule->generations & wanted &&
		    event >= rule->first_event && event <= rule->last_event &&
		    (!rule->unit_mask || rule->unit_mask == (unit_mask & ~rule->ignored_bits)))
			return rule;
	return NULL;
}

static bool is_architectural(u64 config)
{
	u32 event;

	for_each_in(event, pmuctl_pmu.generic_events)
		if (pmuctl_pmu.generic[event] == config)
			return true;
	return false;
}

static u32 intel_restrict_event(const struct pmuctl_event *event, struct pmuctl_encoding *encoding)
{
	const struct rule *rule;

	switch (encoding->config) {
	case PMUCTL_RAW_INSTRUCTIONS:
		encoding->counters |= FIXED(0);
		return 0;
	case RAW_CYCLES:
		encoding->counters |= FIXED(1);
		return 0;
	case RAW_FIXED(0):
	case RAW_FIXED(1):
	case RAW_FIXED(2):
		encoding->counters = FIXED((encoding->config >> 8) - 1);
		return 0;
	case RAW_PRECISE_RETIRED:
		if (generation == ICL) {
			encoding->counters = FIXED(0);
			return 0;
		}
		/* It needs periods of a special form. */
		if (generation & (HSW | BDW) && event->flags & PMUCTL_EVENT_SAMPLE)
			return PMUCTL_REASON_ERRATUM;
		break;
	default:
		if (!(u8)encoding->config)
			return PMUCTL_REASON_NO_COUNTER;
		if (is_architectural(encoding->config))
			return 0;
	}

	if (!event->counters)
		encoding->counters = FIRST_FOUR;
	rule = find_rule(encoding->config, event->core_type);
	if (!rule)
		return 0;
	if (rule->counters == NEEDS_REGISTER)
		return PMUCTL_REASON_EXTRA_REGISTER;
	if (rule->counters == CORRUPTS_SIBLING && cpu_smt_possible())
		return PMUCTL_REASON_ERRATUM;
	encoding->counters &= rule->counters == CORRUPTS_SIBLING ? FIRST_FOUR : rule->counters;
	return 0;
}

void pmuctl_intel_init_events(struct pmuctl_pmu *pmu)
{
	u32 i;

	for (i = 0; i < ARRAY_SIZE(generations); i++)
		if (boot_cpu_data.x86 == 6 && boot_cpu_data.x86_model &&
		    memchr(generations[i].models, boot_cpu_data.x86_model,
			   sizeof(generations[i].models)))
			generation = generations[i].generation;

	pmu->restrict_event = intel_restrict_event;
	pmu->generic[PMUCTL_CYCLES] = RAW_CYCLES;
	pmu->generic[PMUCTL_INSTRUCTIONS] = PMUCTL_RAW_INSTRUCTIONS;
	pmu->generic[PMUCTL_CACHE_REFERENCES] = 0x4f2e;
	pmu->generic[PMUCTL_CACHE_MISSES] = 0x412e;
	pmu->generic[PMUCTL_BRANCHES] = 0x00c4;
	pmu->generic[PMUCTL_BRANCH_MISSES] = 0x00c5;
	pmu->generic[PMUCTL_BUS_CYCLES] = 0x013c;
	pmu->generic[PMUCTL_REF_CYCLES] = RAW_REF_CYCLES;

	/* Every model from Sandy Bridge on is listed or has version 4, bar early Atoms. */
	if (generation == OTHER && pmu->version < 4 && !boot_cpu_has(X86_FEATURE_HYPERVISOR))
		pmu->best_effort = true;
	if (generation == HSW || pmu->best_effort)
		pmu->min_period = 32;

	/* Big cores that are newer than the list get the newest rules that there are. */
	if (generation == OTHER && (pmu->hybrid || boot_cpu_data.x86 > FAMILY_NETBURST)) {
		generation = pmu->hybrid ? LNC : LNC | PNC;
		pmu->best_effort = true;
	}
}
