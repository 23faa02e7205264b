// SPDX-License-Identifier: GPL-2.0-only
/*
 * The recorder samples itself while it does nothing but read the clock. An interrupt is
 * then the gap between the two readings around a new sample in the buffer. For a context
 * switch, two of its threads take turns on one CPU, first without events and then with them.
 */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <internal/lib.h>
#include <linux/compiler.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include <linux/time64.h>
#include "branch/abi/origin.h"
#include "branch/base/array.h"
#include "branch/capture/calibration.h"
#include "perf-sys.h"
#include "util/time-utils.h"

#define NR_GAPS		25
#define LEAST_GAPS	5
/* A gap of this many times the shortest is not an interrupt's alone. */
#define STALL		20
#define PATIENCE_NS	(100 * NSEC_PER_MSEC)
/* In nanoseconds, cycles or branches. */
#define PERIOD		300007
#define BUFFER_SIZE	((1 + 16) * page_size)

#define LEAST_TURNS	200
#define MOST_TURNS	4000
/*
 * A turn that takes this many times the median, and that much more, has had to wait for another
 * task. One that sets the CPU's timer can take 25 us longer than the rest in a virtual machine.
 */
#define OUTLIER		3
#define SET_TIMER_NS	(50 * NSEC_PER_USEC)
#define MOST_EVENTS	16

static const struct perf_event_attr timer = {
	.size = sizeof(timer),
	.type = PERF_TYPE_SOFTWARE,
	.config = PERF_COUNT_SW_CPU_CLOCK,
	.sample_period = PERIOD,
	.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
	.exclude_kernel = 1,
	.exclude_hv = 1,
};

/* One that costs as much as @like, and that is on at once in the calling thread alone. */
static struct perf_event_attr imitate(const struct perf_event_attr *like)
{
	struct perf_event_attr attr = *like;

	if (like->type == PERF_TYPE_SOFTWARE)
		return timer;
	attr.disabled = 0;
	attr.inherit = 0;
	attr.enable_on_exec = 0;
	attr.freq = 0;
	attr.sample_period = PERIOD;
	/* The software source has declared a branch stack that its event never had. */
	if (branch_origin__get(like) & BRANCH_ORIGIN_SOFT)
		attr.sample_type = timer.sample_type;
	return attr;
}

static int open_here(struct perf_event_attr attr)
{
	return sys_perf_event_open(&attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static int watch(const struct perf_event_mmap_page *buffer, u64 gaps[NR_GAPS])
{
	u64 head = READ_ONCE(buffer->data_head), last = rdclock(), before = last;
	u64 end = last + PATIENCE_NS;
	int nr = 0;

	while (nr < NR_GAPS && last < end) {
		u64 seen = READ_ONCE(buffer->data_head), now = rdclock();

		/* It came after the head was last read, which may be before the last time was. */
		if (seen != head)
			gaps[nr++] = now - before;
		head = seen;
		before = last;
		last = now;
	}
	return nr;
}

/*
 * The median, since some gaps also hold another task's turn on the CPU. In a virtual machine that
 * its host keeps waiting most may, as the interrupt is then due when it runs again.
 */
u64 branch_calibration__typical_gap(u64 *gaps, int nr)
{
	if (nr < LEAST_GAPS)
		return 0;
	qsort(gaps, nr, sizeof(*gaps), branch_array__compare);
	while (gaps[nr - 1] > STALL * gaps[0])
		nr--;
	return gaps[nr / 2];
}

static u64 time_event(struct perf_event_attr attr)
{
	int fd = open_here(attr), nr = 0;
	/* The kernel overwrites a buffer that is mapped for reading alone. */
	void *buffer = fd < 0 ? MAP_FAILED : mmap(NULL, BUFFER_SIZE, PROT_READ, MAP_SHARED, fd, 0);
	u64 gaps[NR_GAPS];

	if (buffer != MAP_FAILED) {
		nr = watch(buffer, gaps);
		munmap(buffer, BUFFER_SIZE);
	}
	if (fd >= 0)
		close(fd);
	return branch_calibration__typical_gap(gaps, nr);
}

u64 branch_calibration__interrupt_ns(const struct perf_event_attr *like)
{
	return time_event(imitate(like)) ?: time_event(timer);
}

struct rally {
	struct perf_event_attr attrs[MOST_EVENTS];
	unsigned int nr_events;
	u64 period_ns;

	sem_t ping, pong;
	bool is_over;
	u64 turns[MOST_TURNS];
	u64 result_ns;
};

static void *answer(void *arg)
{
	struct rally *rally = arg;

	while (!READ_ONCE(rally->is_over)) {
		if (!sem_wait(&rally->ping))
			sem_post(&rally->pong);
	}
	return NULL;
}

u64 branch_calibration__mean_turn(u64 *turns, size_t nr)
{
	size_t kept = 0;
	u64 sum = 0;

	qsort(turns, nr, sizeof(*turns), branch_array__compare);
	while (kept < nr && turns[kept] <= OUTLIER * turns[nr / 2] + SET_TIMER_NS)
		sum += turns[kept++];
	return sum / (kept ?: 1);
}

/* The mean turn, over at least @span_ns. */
static u64 time_turns(struct rally *rally, u64 span_ns)
{
	u64 *turns = rally->turns, start = rdclock(), last = start;
	size_t nr = 0;

	while (nr < MOST_TURNS && (nr < LEAST_TURNS || last - start < span_ns) &&
	       last - start < PATIENCE_NS) {
		u64 before = last;

		sem_post(&rally->ping);
		sem_wait(&rally->pong);
		last = rdclock();
		turns[nr++] = last - before;
	}
	return branch_calibration__mean_turn(turns, nr);
}

static void *serve(void *arg)
{
	struct rally *rally = arg;
	unsigned int nr = rally->nr_events;
	int fds[MOST_EVENTS];
	u64 without, with;
	pthread_t other;

	if (pthread_create(&other, NULL, answer, rally))
		return NULL;
	without = time_turns(rally, 0);
	for (unsigned int i = 0; i < nr; i++)
		fds[i] = open_here(rally->attrs[i]);
	/* A timer costs most while it is the next that is due, so this lasts a whole period. */
	with = time_turns(rally, 2 * rally->period_ns);
	with = min(with, time_turns(rally, 2 * rally->period_ns));
	for (unsigned int i = 0; i < nr; i++) {
		if (fds[i] >= 0)
			close(fds[i]);
	}
	without = min(without, time_turns(rally, 0));
	rally->result_ns = max(with, without) - without;
	WRITE_ONCE(rally->is_over, true);
	sem_post(&rally->ping);
	pthread_join(other, NULL);
	return NULL;
}

static void play_on_this_cpu(struct rally *rally)
{
	int cpu = max(sched_getcpu(), 0);
	size_t size = CPU_ALLOC_SIZE(cpu + 1);
	cpu_set_t *cpus = calloc(1, size);
	pthread_attr_t attr;
	pthread_t thread;

	if (!cpus)
		return;
	CPU_SET_S(cpu, size, cpus);
	pthread_attr_init(&attr);
	if (!pthread_attr_setaffinity_np(&attr, size, cpus) &&
	    !pthread_create(&thread, &attr, serve, rally))
		pthread_join(thread, NULL);
	pthread_attr_destroy(&attr);
	free(cpus);
}

u64 branch_calibration__switch_ns(const struct perf_event_attr *like, u64 period_ns,
				  unsigned int nr_dummies, unsigned int nr_off)
{
	struct rally rally = {
		.nr_events = min(1 + nr_off + nr_dummies, (unsigned int)MOST_EVENTS),
		.period_ns = period_ns,
	};

	for (unsigned int i = 0; i < rally.nr_events; i++) {
		struct perf_event_attr *attr = &rally.attrs[i];

		*attr = i <= nr_off ? imitate(like) : timer;
		attr->sample_period = period_ns;
		attr->disabled = i && i <= nr_off;
		if (i > nr_off)
			attr->config = PERF_COUNT_SW_DUMMY;
	}
	sem_init(&rally.ping, 0, 0);
	sem_init(&rally.pong, 0, 0);
	play_on_this_cpu(&rally);
	sem_destroy(&rally.ping);
	sem_destroy(&rally.pong);
	return rally.result_ns;
}
