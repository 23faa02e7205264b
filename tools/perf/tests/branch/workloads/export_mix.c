// SPDX-License-Identifier: GPL-2.0-only
/*
 * Takes every kind of branch: loops, a jump table, direct, indirect and recursive
 * calls, and calls into libc and back. With -DLIBRARY it is all but main(), and with
 * -DCALLER only that. -DSIZELESS adds an x86 function with no size.
 * Usage: export_mix ROUNDS
 */
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((__noinline__))

#ifdef CALLER
extern __typeof__(unsigned long (long)) mix;
#endif

#ifndef CALLER
static unsigned long state = 1;

static NOINLINE unsigned long next(void)
{
	state = state * 6364136223846793005UL + 1442695040888963407UL;
	return state >> 33;
}

static NOINLINE unsigned long descend(unsigned long n)
{
	return n < 2 ? n : descend(n - 1) * 3 ^ descend(n / 2);
}

static NOINLINE unsigned long halve(unsigned long n)
{
	while (n > 3)
		n = n % 3 ? n / 2 : n - next() % 2 - 1;
	return n;
}

static NOINLINE unsigned long choose(unsigned long n)
{
	switch (n % 7) {
	case 0:
		return next() + 1;
	case 1:
		return halve(n % 64) + 2;
	case 2:
		return descend(n % 5) + 3;
	case 3:
		return n * 9;
	case 4:
		return n ^ next();
	default:
		return n;
	}
}

static int compare(const void *a, const void *b)
{
	return *(const char *)a - *(const char *)b;
}

#ifdef SIZELESS
/* As in _init, a jump leads to where a call would return. */
asm(".text; .type sizeless, @function; sizeless: push %rax; test $1, %dil; jz 1f; call *%rsi;"
	"1: pop %rdx; ret");
__typeof__(void (long, void *)) sizeless;
#endif

unsigned long mix(long rounds)
{
	static unsigned long (* const steps[])(unsigned long) = { descend, halve, choose };
	unsigned long sum = 0;
	char text[4];

	while (rounds--) {
#ifdef SIZELESS
		sizeless(rounds, next);
#endif
		sum += choose(next());
		sum += steps[next() % 3](sum % 8);
		if (sum % 8)
			continue;
		for (unsigned int i = 0; i < sizeof(text); i++)
			text[i] = next();
		qsort(text, sizeof(text), 1, compare);
		sum += text[0];
	}
	return sum;
}
#endif

#ifndef LIBRARY
int main(int argc, char **argv)
{
	printf("%lu\n", mix(argc > 1 ? atol(argv[1]) : 1));
	return 0;
}
#endif
