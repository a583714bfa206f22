// SPDX-License-Identifier: MIT
/* What two stages of a packet path cost, per packet and per byte: regions [EVENTS] */
#include <err.h>
#include <pmuctl.h>
#include <stdio.h>
#include <string.h>

#define NR_BATCHES	100
#define BATCH_PACKETS	32
#define PACKET_BYTES	64

static uint8_t packets[BATCH_PACKETS][PACKET_BYTES];
static unsigned int per_port[256];

static __attribute__((noinline)) void classify(void)
{
	for (int i = 0; i < BATCH_PACKETS; i++)
		per_port[packets[i][0]]++;
}

static __attribute__((noinline)) void checksum(void)
{
	for (int i = 0; i < BATCH_PACKETS; i++) {
		uint8_t sum = 0;

		for (int byte = 1; byte < PACKET_BYTES; byte++)
			sum = sum * 31 + packets[i][byte];
		packets[i][0] = sum + per_port[sum];
	}
}

int main(int argc, char **argv)
{
	const uint64_t nr_packets = (uint64_t)NR_BATCHES * BATCH_PACKETS;
	struct pmuctl_region *classifying, *summing;
	struct pmuctl_regions *regions;
	struct pmuctl_error error;
	int result;

	regions = pmuctl_regions_open(argc > 1 ? argv[1] : NULL, 0, &error);
	if (!regions)
		errx(1, "%s", error.message);
	classifying = pmuctl_region_get(regions, "classify");
	summing = pmuctl_region_get(regions, "checksum");
	if (!classifying || !summing)
		err(1, NULL);

	for (int batch = 0; batch < NR_BATCHES; batch++) {
		pmuctl_region_switch(regions, classifying);
		classify();
		pmuctl_region_switch(regions, summing);
		checksum();
		pmuctl_region_switch(regions, NULL);
	}

	if (pmuctl_region_add_quantity(classifying, "packet", nr_packets) ||
	    pmuctl_region_add_quantity(summing, "packet", nr_packets) ||
	    pmuctl_region_add_quantity(summing, "byte", nr_packets * PACKET_BYTES))
		errx(1, "out of memory");
	result = pmuctl_regions_report(regions, stdout);
	if (result)
		errx(1, "cannot report: %s", strerror(-result));
	pmuctl_regions_close(regions);
	return 0;
}
