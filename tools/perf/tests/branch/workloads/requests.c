// SPDX-License-Identifier: GPL-2.0-only
/*
 * A server with planted slow requests: requests MODE COUNT [ONE_SLOW_IN [SLOW_MS]].
 * It logs each request that ends: its id, whether it was planted, and the times just
 * outside and just inside its two boundaries. Built as C++, it can also throw.
 */
#include <pthread.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sdt.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __cplusplus
#define PROBED extern "C" __attribute__((noipa))
#else
#define PROBED __attribute__((noipa))
#endif
#define SPIN(turns) for (volatile int turn = 0; turn < (turns); turn = turn + 1)

#define FIRST_ID	0x100000000ULL
#define NR_WORKERS	2

struct request {
	uint64_t id, before, first, last, after;
	bool slow;
	int depth;
};

__thread volatile uint64_t request_id;
static __thread jmp_buf escape;
static const char *mode;
static int count, slow_every = 100, slow_ms = 12;

static bool mode_is(const char *name)
{
	return !strcmp(mode, name);
}

static uint64_t now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

PROBED void common_path(void)
{
	SPIN(60000);
}

/* By CPU time, so that it spans as many samples on a busy machine. */
PROBED void slow_path(void)
{
	uint64_t end = now(CLOCK_THREAD_CPUTIME_ID) + slow_ms * 1000000ULL;

	while (now(CLOCK_THREAD_CPUTIME_ID) < end)
		SPIN(200000);
}

PROBED void between_requests(void)
{
	SPIN(6000);
}

static void fail(struct request *request)
{
	if (mode_is("longjmp"))
		longjmp(escape, 1);
	if (mode_is("exit"))
		pthread_exit(NULL);
	if (mode_is("exec"))
		execl("/proc/self/exe", "requests", "marks", "20", "10", NULL);
#ifdef __cplusplus
	if (mode_is("throw"))
		throw request->id;
#endif
}

PROBED void work(struct request *request)
{
	common_path();
	if (request->slow)
		slow_path();
	request->last = now(CLOCK_MONOTONIC);
	if (request->slow)
		fail(request);
}

/* It ends in a tail call. */
PROBED void handle_request(struct request *request)
{
	if (!request->first)
		request->first = now(CLOCK_MONOTONIC);
	if (request->depth-- > 0) {
		handle_request(request);
		if (request->depth < -1000)
			abort();
		request->last = now(CLOCK_MONOTONIC);
		return;
	}
	work(request);
}

PROBED void request_begins(void)
{
	STAP_PROBE(server, begin);
}

PROBED void request_ends(void)
{
	STAP_PROBE(server, end);
}

PROBED void inner_request(void)
{
	request_begins();
	common_path();
	request_ends();
	common_path();
}

static void run_marked(struct request *request)
{
	request_begins();
	request->first = now(CLOCK_MONOTONIC);
	if (mode_is("nested"))
		inner_request();
	work(request);
	if (request->slow && mode_is("endless"))
		request->id = 0;
	else
		request_ends();
}

static void run(struct request *request)
{
	if (mode_is("marks") || mode_is("nested") || mode_is("endless") || mode_is("exec")) {
		run_marked(request);
		return;
	}
#ifdef __cplusplus
	try {
		handle_request(request);
	} catch(uint64_t) {
	}
#else
	if (mode_is("longjmp") && setjmp(escape))
		request->id = 0;
	else
		handle_request(request);
#endif
}

static void serve_one(uint64_t number)
{
	struct request request = { FIRST_ID + number };

	request.slow = number % slow_every == slow_every - 1U;
	/* Deeper than the kernel follows with return probes. */
	request.depth = mode_is("recursive") ? 70 : 0;
	between_requests();
	request_id = request.id;
	request.before = now(CLOCK_MONOTONIC);
	run(&request);
	request.after = now(CLOCK_MONOTONIC);
	request_id = 0;
	if (request.id)
		printf("%llx %d %llu %llu %llu %llu\n", (unsigned long long)request.id,
		       request.slow, (unsigned long long)request.before,
		       (unsigned long long)request.first, (unsigned long long)request.last,
		       (unsigned long long)request.after);
}

static void *serve_share(void *worker)
{
	int share = count / NR_WORKERS;

	for (int i = 0; i < share; i++)
		serve_one((uintptr_t)worker * share + i);
	return NULL;
}

static void *serve_number(void *number)
{
	serve_one((uintptr_t)number);
	return NULL;
}

static void in_threads(void *(*serve)(void *), uintptr_t first, int nr)
{
	pthread_t threads[NR_WORKERS];

	for (int i = 0; i < nr; i++)
		pthread_create(&threads[i], NULL, serve, (void *)(first + i));
	for (int i = 0; i < nr; i++)
		pthread_join(threads[i], NULL);
}

/* Workers that outlive each other, and share a CPU at times. */
static void in_processes(void)
{
	for (uintptr_t worker = 0; worker < NR_WORKERS; worker++) {
		if (!fork()) {
			in_threads(serve_share, worker, 1);
			exit(0);
		}
	}
	while (wait(NULL) > 0)
		;
}

/* Stays inside a request until the file "attached" is there. */
static void wait_in_request(void)
{
	request_begins();
	fclose(fopen("waiting", "w"));
	while (access("attached", F_OK))
		common_path();
	request_ends();
}

int main(int argc, char **argv)
{
	mode = argv[1];
	count = atoi(argv[2]);
	slow_every = argc > 3 ? atoi(argv[3]) : slow_every;
	slow_ms = argc > 4 ? atoi(argv[4]) : slow_ms;
	setvbuf(stdout, NULL, _IOLBF, 0);
	if (getenv("WAIT_IN_REQUEST"))
		wait_in_request();

	if (mode_is("fork")) {
		in_processes();
	} else if (mode_is("exit") || mode_is("thread-each")) {
		for (int i = 0; i < count; i++)
			in_threads(serve_number, i, 1);
	} else if (mode_is("exec") || count == 1) {
		for (int i = 0; i < count; i++)
			serve_one(i);
	} else {
		in_threads(serve_share, 0, NR_WORKERS);
	}
	return 0;
}
