// SPDX-License-Identifier: GPL-2.0-only
/*
 * Spins in spin_N() with the variable "value" set to 0x1122334455667700 + N:
 * context threads|fork|exec [LIBRARY TO LOAD].
 *
 * -DSTORAGE=__thread makes it thread-local. -DLIBRARY builds a library that has it,
 * and -DIMPORT a program that does not.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifndef STORAGE
#define STORAGE
#endif
#ifndef LINKAGE
#define LINKAGE
#endif
#define BASE 0x1122334455667700ULL

#ifndef IMPORT
/* So that it is neither first in its block nor last, and the block has padding. */
STORAGE char before[24] __attribute__((aligned(64))) = { 1 };
LINKAGE STORAGE volatile uint64_t value;
STORAGE char after[3];
#endif

#if defined(UNUSED) && defined(IMPORT)
extern STORAGE volatile uint64_t value;
#endif

#if defined(UNUSED) == defined(IMPORT)
void set_value(uint64_t to)
{
	value = to;
}
#else
void set_value(uint64_t to) __attribute__((weak));
#endif

#ifndef LIBRARY
static void (*set)(uint64_t to) = set_value;
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

/* It counts laps too, since a guest's clock goes on while its host stalls it. */
#define SPINNER(n)								\
__attribute__((noipa)) void spin_##n(void)					\
{										\
	struct timespec start, now;						\
	int laps = 0;								\
										\
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);				\
	do {									\
		for (volatile int i = 0; i < 500000; i++)			\
			;							\
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);			\
	} while (++laps < 30 ||						\
		 (now.tv_sec - start.tv_sec) * 1e9 + now.tv_nsec - start.tv_nsec < 6e7); \
}

SPINNER(0)
SPINNER(1)
SPINNER(2)

static void *phase(void *number)
{
	pthread_mutex_lock(&turn);
	set(BASE + (uintptr_t)number);
	(number == (void *)1 ? spin_1 : spin_2)();
	pthread_mutex_unlock(&turn);
	return NULL;
}

/* Puts more mappings above the library than one sample searches. */
static void load(const char *library)
{
	for (int i = 0; i < 600; i++)
		mmap(NULL, 4096, i % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	spin_0();
	set = dlsym(dlopen(library, RTLD_NOW), "set_value");
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc > 2)
		load(argv[2]);
	if (!strcmp(argv[1], "again")) {
		phase((void *)2);
		return 0;
	}
	phase((void *)1);
	if (!strcmp(argv[1], "threads")) {
		pthread_create(&thread, NULL, phase, (void *)2);
		pthread_join(thread, NULL);
	} else if (!strcmp(argv[1], "exec")) {
		execl(argv[0], argv[0], "again", argv[2], NULL);
	} else if (fork()) {
		wait(NULL);
	} else {
		phase((void *)2);
	}
	return 0;
}
#endif
