// SPDX-License-Identifier: GPL-2.0-only
/* Serves requests that do next to nothing, and prints the nanoseconds of CPU that each took. */
#include <stdio.h>
#include <time.h>

#define REQUESTS 200000

#ifdef __cplusplus
#define UNMANGLED extern "C"
#else
#define UNMANGLED
#endif

__thread volatile unsigned long request_id;

__attribute__((noipa)) static void work(void)
{
	request_id = request_id + 1;
}

/* Like most handlers, it starts with a push, which the kernel emulates. */
UNMANGLED __attribute__((noipa)) long handle_request(long value)
{
	work();
	return value + 1;
}

int main(void)
{
	struct timespec start, end;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
	for (long i = 0; i < REQUESTS;)
		i = handle_request(i);
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
	printf("%.1f\n",
	       ((end.tv_sec - start.tv_sec) * 1e9 + end.tv_nsec - start.tv_nsec) / REQUESTS);
	return 0;
}
