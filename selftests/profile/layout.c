// SPDX-License-Identifier: GPL-2.0
/* A program that is linked in several ways, and prints where the loader has put it. */
#include <stdio.h>

#ifndef HOT
#define HOT hot
#endif

static volatile int sink;

static __attribute__((noinline)) void HOT(void)
{
	sink++;
}

/* The return address of this call is the first byte of the next function. */
__asm__(".text\n"
	".type ends_in_call, @function\n"
	"ends_in_call: call abort@PLT\n"
	".size ends_in_call, . - ends_in_call\n"
	".type follows_call, @function\n"
	"follows_call: ret\n"
	".size follows_call, . - follows_call\n");

extern const char follows_call[] __attribute__((visibility("hidden")));

int main(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	int byte;

	if (!maps)
		return 1;
	printf("%s %p\nhot %p\nfollows_call %p\n", __func__, main, HOT, follows_call);
	while ((byte = getc(maps)) != EOF)
		putchar(byte);
	return fclose(maps);
}
