// SPDX-License-Identifier: GPL-2.0-only
/*
 * Swaps one plug-in for another at the same address, and forks, while its parent, the
 * recorder, is stopped and its buffer is full. With -DPLUGIN=NAME this is the plug-in.
 *
 * Usage: plugin_swap OLD NEW [FIRE]
 *
 * old_code() runs for one unit. new_code() runs for one in the dark, and then for two in
 * each process. With the virtual PMU's file FIRE, a unit is 10 samples of one branch.
 */
#ifdef PLUGIN
void PLUGIN(long rounds);

void PLUGIN(long rounds)
{
	for (volatile long i = 0; i < rounds; i++)
		;
}
#else
#define _GNU_SOURCE
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define LAP		1000000
#define LEAST_LAPS	30
#define MOST_TRIES	1000

static int fire = -1;

/* A unit is a number of laps, since a guest's clock goes on while its host stalls it. */
static long laps;

/* Runs for one unit, which it settles as it goes. */
static void run_first_unit(void (*code)(long))
{
	clock_t end = clock() + CLOCKS_PER_SEC / 10;

	for (; laps < LEAST_LAPS || clock() < end; laps++)
		code(LAP);
}

static void run(void (*code)(long), int units)
{
	for (int i = 0; fire >= 0 && i < 10 * units; i++)
		dprintf(fire, "%p/%p/P/-/-/1/COND\n", code + 4, code);
	if (fire < 0)
		code(LAP * laps * units);
}

/* Between its rounds, the recorder is in poll(). A kernel with no symbols never says so. */
static void wait_for_idle_parent(void)
{
	char path[32], function[64] = "";

	snprintf(path, sizeof(path), "/proc/%d/wchan", getppid());
	for (int tries = 0; tries < MOST_TRIES && !strstr(function, "poll"); tries++) {
		FILE *file = fopen(path, "r");

		if (!file || !fgets(function, sizeof(function), file))
			err(1, "%s", path);
		fclose(file);
		usleep(10000);
	}
}

static void signal_parent(int signal, char awaited)
{
	char path[32], state = 0;

	snprintf(path, sizeof(path), "/proc/%d/stat", getppid());
	kill(getppid(), signal);
	while (state != awaited) {
		FILE *file = fopen(path, "r");

		if (!file || fscanf(file, "%*d %*s %c", &state) != 1)
			err(1, "%s", path);
		fclose(file);
		usleep(10000);
	}
}

/* Each CPU has a buffer of its own. */
static void stay_on_this_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

int main(int argc, char **argv)
{
	void *page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	void *plugin = dlopen(argv[1], RTLD_NOW), *old = dlsym(plugin, "old_code"), *new;
	int gate[2];
	char byte;

	if (argc > 3)
		fire = open(argv[3], O_WRONLY);
	stay_on_this_cpu();
	if (fire < 0)
		run_first_unit(old);
	else
		run(old, 1);

	/* Stopped in a round that began earlier, it would rightly doubt all since then. */
	wait_for_idle_parent();
	signal_parent(SIGSTOP, 'T');
	for (int i = 0; i < 2000; i++) {
		mprotect(page, 4096, PROT_READ | PROT_EXEC);
		mprotect(page, 4096, PROT_READ);
	}
	dlclose(plugin);
	new = dlsym(dlopen(argv[2], RTLD_NOW), "new_code");
	if (pipe(gate) || !fork()) {
		if (read(gate[0], &byte, 1) == 1)
			run(new, 2);
		return 0;
	}
	run(new, 1);
	/* It sleeps again only when it has caught up. */
	signal_parent(SIGCONT, 'S');

	run(new, 2);
	if (write(gate[1], "", 1) != 1 || wait(NULL) < 0)
		err(1, "cannot run the child");
	if (new != old)
		errx(1, "the plug-ins got different addresses");
	return 0;
}
#endif
