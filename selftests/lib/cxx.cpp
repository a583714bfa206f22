// SPDX-License-Identifier: GPL-2.0
/*
 * The library from C++: unoptimized, pedantic and through the shared object.
 * It prints the instructions of an empty region and of a loop.
 */
#include <pmuctl.h>

#include <cstdio>
#include <memory>

static unsigned long long instructions(const pmuctl_region *region)
{
	pmuctl_count count{};

	pmuctl_region_read(region, &count, 1, sizeof(count));
	return count.status == PMUCTL_COUNT_EXACT ? count.value : ~0ULL;
}

int main(void)
{
	pmuctl_error error;
	pmuctl_regions *regions = pmuctl_regions_open("instructions:u", 0, &error);
	std::unique_ptr<pmuctl_regions, decltype(&pmuctl_regions_close)> owner(regions,
									       pmuctl_regions_close);

	if (!regions) {
		std::puts(error.message);
		return 1;
	}

	pmuctl_region *empty = pmuctl_region_get(regions, "empty");
	pmuctl_region *loop = pmuctl_region_get(regions, "loop");

	pmuctl_region_switch(regions, empty);
	pmuctl_region_switch(regions, loop);
	__asm__ volatile("mov $1000, %%ecx; 1: dec %%ecx; jnz 1b" : : : "rcx", "cc");
	pmuctl_region_switch(regions, nullptr);
	std::printf("%llu %llu\n", instructions(empty), instructions(loop));
	return 0;
}
