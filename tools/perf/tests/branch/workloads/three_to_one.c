// SPDX-License-Identifier: GPL-2.0-only
/* Calls often() three times for each call of seldom(), by way of dispatch(), at random. */
#include <stdlib.h>

#define KEEP __attribute__((noinline, noipa))

static volatile unsigned long sink;

static KEEP void often(void)
{
	sink++;
}

static KEEP void seldom(void)
{
	sink--;
}

/* What follows each call keeps it from becoming a jump. */
static KEEP void dispatch(unsigned long random)
{
	if (random >> 62) {
		often();
		sink += 2;
	} else {
		seldom();
		sink += 3;
	}
}

int main(int argc, char **argv)
{
	unsigned long rounds = argc > 1 ? strtoul(argv[1], NULL, 0) : 100000000, random = 1;

	while (rounds--) {
		random = random * 6364136223846793005UL + 1442695040888963407UL;
		dispatch(random);
	}
	return 0;
}
