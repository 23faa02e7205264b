// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: watchful ROUNDS
 * Works while it watches for any sign of a profiler: a signal, a tracer, or a
 * changed byte of its code or data. Prints its result and the signs.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static volatile int signs;

static void on_signal(int signo)
{
	signs += !!signo;
}

static unsigned long hash(const volatile unsigned char *from, const volatile unsigned char *to)
{
	unsigned long sum = 0;

	while (from < to)
		sum = sum * 31 + *from++;
	return sum;
}

static int is_traced(void)
{
	FILE *status = fopen("/proc/self/status", "r");
	char line[256];
	int tracer = 0;

	while (fgets(line, sizeof(line), status)) {
		if (!strncmp(line, "TracerPid:", 10))
			tracer = atoi(line + 10);
	}
	fclose(status);
	return tracer != 0;
}

int main(int argc, char **argv)
{
	/* The page that this function starts in. */
	const unsigned char *page = (void *)((unsigned long)main & -4096UL);
	unsigned long code = hash(page, page + 4096), counts[256] = {}, random = 1;

	for (int signo = 1; signo < NSIG; signo++)
		signal(signo, on_signal);
	for (long rounds = argc > 1 ? atol(argv[1]) : 1; rounds--;) {
		/* Were a burst's stores real, some would count twice. */
		for (int i = 0; i < 1000000; i++) {
			random = random * 6364136223846793005UL + 1442695040888963407UL;
			((volatile unsigned long *)counts)[random >> 56]++;
		}
		signs += is_traced() + (hash(page, page + 4096) != code);
	}
	printf("%lx, %d signs\n", hash((void *)counts, (void *)(counts + 256)), signs);
	return 0;
}
