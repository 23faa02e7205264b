// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: filter-app MILLISECONDS [fork | exec PROGRAM | dlopen LIBRARY]
 * Spends that much CPU time in functions for filters to pick out, and then as
 * much again in the way named. With -DLIBRARY it is the library.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FUNCTION	__attribute__((noipa))

static volatile unsigned long sink;

#ifdef LIBRARY
FUNCTION void plugin_step(void)
{
	sink++;
}
#else
/* Static, so that only the full symbol table has it. */
static FUNCTION void rare(void)
{
	sink += 3;
}

FUNCTION void parse_header(void)
{
	sink += 5;
}

FUNCTION void parse_body(void)
{
	sink += 7;
}

void body_alias(void) __attribute__((alias("parse_body")));

FUNCTION void common(void)
{
	sink++;
}

/* ns::method(int), as a C++ compiler names it. */
void method(int n) __asm__("_ZN2ns6methodEi");

FUNCTION void method(int n)
{
	sink += n;
}

static FUNCTION __attribute__((cold)) void complain(void)
{
	sink--;
}

/* The compiler moves the call of a cold function out to split.cold. */
FUNCTION void split(unsigned long turn)
{
	if (turn & 1024) {
		complain();
		sink += 11;
	}
	sink += 13;
}

static void run(long milliseconds, void (*step)(void))
{
	clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000);

	for (unsigned long turn = 1; turn % 65536 || clock() < end; turn++) {
		common();
		if (turn % 128)
			continue;
		switch (turn / 128 % 8) {
		case 0:
			split(turn);
			break;
		case 1:
		case 5:
			rare();
			break;
		case 2:
			parse_header();
			break;
		case 3:
			parse_body();
			break;
		case 4:
			method(1);
			break;
		default:
			step();
		}
	}
}

static FUNCTION void use_libc(void)
{
	sink += rand();
}

int main(int argc, char **argv)
{
	long milliseconds = argc > 1 ? atol(argv[1]) : 300;
	const char *then = argc > 2 ? argv[2] : "";

	run(milliseconds, use_libc);
	if (!strcmp(then, "fork")) {
		if (fork())
			return wait(NULL) < 0;
		run(milliseconds, use_libc);
	} else if (!strcmp(then, "exec")) {
		return execl(argv[3], argv[3], argv[1], NULL);
	} else if (!strcmp(then, "dlopen")) {
		run(milliseconds, dlsym(dlopen(argv[3], RTLD_NOW), "plugin_step"));
	}
	return 0;
}
#endif
