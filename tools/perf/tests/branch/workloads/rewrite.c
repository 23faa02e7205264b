// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: rewrite writable|protect|alias CALLS ROUNDS
 * Keeps rewriting a jump at CODE in place, and calls it CALLS times in between.
 * Called from run_near() it goes to CODE + 0x10, and from run_far() to CODE + 0x20.
 */
#define _GNU_SOURCE
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define KEEP	__attribute__((noinline, noipa))
#define CODE	((unsigned char *)0x10000000)
#define SIZE	4096
#define JMP	0xeb
#define RET	0xc3

static volatile unsigned char *text = CODE;
static volatile long sink;
static int protect;

static void aim(int target)
{
	if (protect)
		mprotect(CODE, SIZE, PROT_READ | PROT_WRITE);
	text[0] = JMP;
	text[1] = target - 2;
	text[target] = RET;
	if (protect)
		mprotect(CODE, SIZE, PROT_READ | PROT_EXEC);
}

static KEEP void run_near(long calls)
{
	for (aim(0x10); calls--; sink++)
		((void (*)(void))CODE)();
}

static KEEP void run_far(long calls)
{
	for (aim(0x20); calls--; sink--)
		((void (*)(void))CODE)();
}

int main(int argc, char **argv)
{
	int fd = memfd_create("code", 0), all = PROT_READ | PROT_WRITE | PROT_EXEC;
	long calls;

	if (argc != 4 || ftruncate(fd, SIZE))
		return 2;
	calls = atol(argv[2]);
	protect = !strcmp(argv[1], "protect");
	if (!strcmp(argv[1], "alias")) {
		mmap(CODE, SIZE, PROT_READ | PROT_EXEC, MAP_FIXED | MAP_SHARED, fd, 0);
		text = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	} else {
		mmap(CODE, SIZE, all, MAP_FIXED | MAP_PRIVATE, fd, 0);
	}
	for (long rounds = atol(argv[3]); rounds--;) {
		run_near(calls);
		run_far(calls);
	}
	return 0;
}
