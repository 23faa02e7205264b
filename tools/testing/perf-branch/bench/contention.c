// SPDX-License-Identifier: GPL-2.0-only
/* A hard case for a look-ahead: two threads that keep branching on each other's stores. */
#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile unsigned long shared, guarded;

static void *work(void *unused)
{
	for (unsigned long i = 0;; i++) {
		for (volatile int private = 0; private < 200; private++)
			;
		if (shared++ % 3 == 0) {
			pthread_mutex_lock(&lock);
			guarded += i;
			pthread_mutex_unlock(&lock);
		}
	}
	return unused;
}

int main(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, work, NULL);
	return !work(NULL);
}
