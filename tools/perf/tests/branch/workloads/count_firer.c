// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: count_firer FIRE SCRIPT
 * Writes the lines of SCRIPT to the virtual PMU's file FIRE, with each @HEX made an
 * address in the function LANDING, of this program or of the library that it has
 * opened. The same source builds as that library. Some lines are commands:
 *
 *	dlopen LIBRARY FUNCTION		after closing the one before; prints the address
 *	exec PROGRAM SCRIPT
 *	route LETTERS			fire from below left() for each l, and right() for each r
 *	name NAME,  cpu N,  sleep MS
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define APART	__attribute__((__noipa__, __optimize__("O0")))

#ifndef LANDING
#define LANDING landing
#endif

static char text[16384];
static size_t length;
static int fire_fd;

APART void LANDING(void)
{
	asm volatile(".fill 4096, 1, 0x90");
}

static APART void descend(const char *route);

static APART void left(const char *route)
{
	descend(route);
}

static APART void right(const char *route)
{
	descend(route);
}

/* The C library's write() keeps no frame pointer. */
static APART void descend(const char *route)
{
	long result = SYS_write;

	if (*route == 'l')
		left(route + 1);
	else if (*route == 'r')
		right(route + 1);
	else
		asm volatile("syscall" : "+a"(result) : "D"(fire_fd), "S"(text), "d"(length)
			     : "rcx", "r11", "memory");
	if (result < 0)
		errx(1, "cannot fire %s", text);
}

static void expand(char *line, void *base)
{
	for (length = 0; *line;) {
		if (*line == '@')
			length += sprintf(text + length, "%p", base + strtoul(line + 1, &line, 16));
		else
			text[length++] = *line++;
	}
}

static void *reopen(const char *path, const char *function)
{
	static void *library;

	if (library)
		dlclose(library);
	library = dlopen(path, RTLD_NOW);
	if (!library)
		errx(1, "%s", dlerror());
	dprintf(STDERR_FILENO, "opened at %p\n", dlsym(library, function));
	return dlsym(library, function);
}

static void move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "cpu %d", cpu);
}

APART int main(int argc, char **argv)
{
	char line[4096], first[256], second[256], route[256] = "";
	FILE *script = argc == 3 ? fopen(argv[2], "re") : NULL;
	void *base = LANDING;

	fire_fd = script ? open(argv[1], O_WRONLY | O_CLOEXEC) : -1;
	if (fire_fd < 0)
		err(1, "usage: count_firer FIRE SCRIPT");
	while (fgets(line, sizeof(line), script)) {
		if (sscanf(line, "dlopen %255s %255s", first, second) == 2) {
			base = reopen(first, second);
		} else if (sscanf(line, "exec %255s %255s", first, second) == 2) {
			execl(first, first, argv[1], second, NULL);
			err(1, "%s", first);
		} else if (sscanf(line, "name %255s", first) == 1) {
			prctl(PR_SET_NAME, first);
		} else if (sscanf(line, "cpu %255s", first) == 1) {
			move_to(atoi(first));
		} else if (sscanf(line, "sleep %255s", first) == 1) {
			usleep(atoi(first) * 1000);
		} else if (sscanf(line, "route %255s", route) != 1) {
			expand(line, base);
			descend(route);
		}
	}
	return 0;
}
