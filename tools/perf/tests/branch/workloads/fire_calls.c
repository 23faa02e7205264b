// SPDX-License-Identifier: GPL-2.0-only
/*
 * Fires one sample of the virtual PMU from main > outer > inner > fire, with the calls and
 * returns that led there as its branches. One of them, to detour(), has returned.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#define KEEP __attribute__((noinline, noipa))
/* The last byte of the call that led to this function. */
#define CALLER ((char *)__builtin_return_address(0) - 1)

static char line[1024];
static volatile int depth;

/* The newest entry comes first. */
static KEEP void note(void *from, void *to, const char *type)
{
	char older[sizeof(line) / 2];

	strcpy(older, line);
	sprintf(line, "%p/%p/P/-/-/1/%s %s", from, to, type, older);
}

static KEEP void detour(void)
{
	note(CALLER, detour, "CALL");
	note(detour, CALLER + 1, "RET");
	depth++;
}

/* libc's write() would have no frame of its own. */
static KEEP void fire(long fd)
{
	long result = SYS_write;

	note(CALLER, fire, "CALL");
	strcat(line, "\n");
	asm volatile("syscall" : "+a"(result) : "D"(fd), "S"(line), "d"(strlen(line))
		     : "rcx", "r11", "memory");
}

static KEEP void inner(int fd)
{
	note(CALLER, inner, "CALL");
	detour();
	fire(fd);
	depth++;
}

static KEEP void outer(int fd)
{
	note(CALLER, outer, "CALL");
	inner(fd);
	depth++;
}

int main(int argc, char **argv)
{
	int fd = argc == 2 ? open(argv[1], O_WRONLY) : -1;

	if (fd < 0)
		return 1;
	outer(fd);
	return 0;
}
