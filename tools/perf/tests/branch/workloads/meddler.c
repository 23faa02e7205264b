// SPDX-License-Identifier: GPL-2.0-only
/*
 * A library for LD_PRELOAD that stops the recorder in its set-up, to run a shell command:
 * $AFTER_LOADING once BPF is loaded and no event is open, or $BEFORE_ATTACHING once the
 * events are open and none has its program.
 */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <linux/perf_event.h>

static void run_once(const char *variable)
{
	char *command = getenv(variable) ? strdup(getenv(variable)) : NULL;

	unsetenv("LD_PRELOAD");
	unsetenv(variable);
	if (command && system(command))
		abort();
	free(command);
}

/* libbpf calls it for the buffers of the programs. */
int epoll_create1(int flags)
{
	run_once("AFTER_LOADING");
	return syscall(SYS_epoll_create1, flags);
}

int ioctl(int fd, unsigned long request, ...)
{
	va_list args;
	void *arg;

	va_start(args, request);
	arg = va_arg(args, void *);
	va_end(args);
	if (request == PERF_EVENT_IOC_SET_BPF)
		run_once("BEFORE_ATTACHING");
	return syscall(SYS_ioctl, fd, request, arg);
}
