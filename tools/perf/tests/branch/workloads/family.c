// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: family MILLISECONDS [LIBRARY]
 * Spends that much CPU time in each of in_main(), in_thread(), in_child(),
 * in_exec() and, given a library built from this file, its in_library(). With
 * no library it spends it in in_main() and in_thread() at once.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, noipa))

static volatile unsigned long sink;

static long cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static KEEP void leaf(void)
{
	sink++;
}

static inline __attribute__((always_inline)) void *work(void *ms)
{
	for (long end = cpu_ms() + (long)ms; cpu_ms() < end;) {
		for (int i = 0; i < 100000; i++)
			leaf();
	}
	return NULL;
}

KEEP void *in_main(void *ms)
{
	return work(ms);
}

KEEP void *in_thread(void *ms)
{
	return work(ms);
}

KEEP void *in_child(void *ms)
{
	return work(ms);
}

KEEP void *in_exec(void *ms)
{
	return work(ms);
}

KEEP void *in_library(void *ms)
{
	return work(ms);
}

int main(int argc, char **argv)
{
	void *ms = (void *)atol(argv[1]), *(*loaded)(void *arg);
	pthread_t thread;

	if (!strcmp(argv[0], "exec"))
		return !!in_exec(ms);
	pthread_create(&thread, NULL, in_thread, ms);
	in_main(ms);
	pthread_join(thread, NULL);
	if (argc < 3)
		return 0;

	if (!fork()) {
		in_child(ms);
		execl(argv[0], "exec", argv[1], NULL);
		_exit(1);
	}
	wait(NULL);
	loaded = dlsym(dlopen(argv[2], RTLD_NOW), "in_library");
	return !!loaded(ms);
}
