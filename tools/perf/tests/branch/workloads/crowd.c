// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: crowd threads|processes|execs COUNT ROUNDS
 * Runs work() in COUNT threads at once, in COUNT processes in turn, or in one
 * process that calls exec COUNT times. Threads wait for a line of input first.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_barrier_t start;
static long rounds;

static __attribute__((noinline, noipa)) void work(void)
{
	for (volatile long i = 0; i < rounds; i++)
		;
}

static void *run_thread(void *unused)
{
	pthread_barrier_wait(&start);
	work();
	return unused;
}

static void run_threads(int count)
{
	pthread_t *threads = calloc(count, sizeof(*threads));

	pthread_barrier_init(&start, NULL, count + 1);
	for (int i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, run_thread, NULL);
	puts("ready");
	fflush(stdout);
	getchar();
	pthread_barrier_wait(&start);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	char fewer[16];
	int count;

	if (argc != 4)
		return 2;
	count = atoi(argv[2]);
	rounds = atol(argv[3]);
	if (!strcmp(argv[1], "threads")) {
		run_threads(count);
	} else if (!strcmp(argv[1], "execs") && count) {
		work();
		snprintf(fewer, sizeof(fewer), "%d", count - 1);
		return execl(argv[0], argv[0], argv[1], fewer, argv[3], NULL);
	}
	for (int i = 0; !strcmp(argv[1], "processes") && i < count; i++) {
		if (!fork()) {
			work();
			_exit(0);
		}
		wait(NULL);
	}
	return 0;
}
