// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: waiting spin | waiting device [FILE]
 * For half a second of CPU time, poll() tests a word that never changes: in
 * plain memory, or in a page of FILE. By default that is the vDSO's data, which
 * the kernel maps as it does a device.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

static __attribute__((noinline, noipa)) void poll(const volatile unsigned int *word)
{
	while (*word != 0xdeadbeef)
		;
}

static void *vdso_data(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512];

	while (fgets(line, sizeof(line), maps)) {
		if (strstr(line, "[vvar]"))
			return (void *)strtoul(line, NULL, 16);
	}
	exit(2);
}

static void finish(int signo)
{
	_exit(!signo);
}

int main(int argc, char **argv)
{
	struct itimerval limit = { .it_value.tv_usec = 500000 };
	static unsigned int plain = 1;
	void *word = &plain;

	if (argc > 2)
		word = mmap(NULL, 4096, PROT_READ, MAP_SHARED, open(argv[2], O_RDONLY), 0);
	else if (argc > 1 && !strcmp(argv[1], "device"))
		word = vdso_data();
	signal(SIGVTALRM, finish);
	setitimer(ITIMER_VIRTUAL, &limit, NULL);
	poll(word);
	return 1;
}
