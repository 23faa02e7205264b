// SPDX-License-Identifier: GPL-2.0-only
/* Runs a capture: starts it, moves records from the buffers to the sink, and stops it. */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>
#include <linux/time64.h>
#include <perf/mmap.h>
#include "branch/base/compat.h"
#include "branch/capture/cost.h"
#include "branch/capture/events.h"
#include "branch/capture/gaps.h"
#include "branch/capture/lifecycle.h"
#include "branch/capture/sieve.h"
#include "branch/capture/source/source.h"
#include "branch/capture/stacks.h"
#include "branch/capture/tracking.h"
#include "util/debug.h"
#include "util/event.h"
#include "util/mmap.h"
#include "util/time-utils.h"

/* The most that a recorder which is killed can lose. */
#define ROUND_NS		(200 * NSEC_PER_MSEC)
/* The kernel is waiting for a file's symbols, which vanish with a container. */
#define SIEVE_ROUND_NS		(20 * NSEC_PER_MSEC)
#define STATUS_AFTER_NS		(2 * NSEC_PER_SEC)
/* How long BPF may take over a sample, on a virtual CPU that is made to wait. */
#define LATE_SAMPLE_NS		NSEC_PER_SEC

struct loop {
	struct branch_capture *capture;
	struct branch_gaps gaps;
	u64 enable_ns;		/* when -D is up, or 0 */
	u64 end_ns;		/* when --duration is up, or 0 */
	u64 marked_ns;		/* when the last round began that held nothing back */
	bool kernel_lost;	/* a buffer of the kernel's may have overflowed */
	bool has_status;	/* the terminal shows a status line */
};

/* With -t, a new task has no events. Its exit is never reported, so it would never be forgotten. */
static bool is_unfollowed_fork(const struct branch_capture *capture, const union perf_event *event)
{
	return event->header.type == PERF_RECORD_FORK && capture->options->record.no_inherit &&
	       !evlist__first(capture->evlist)->core.attr.inherit;
}

static void take_kernel_record(struct branch_capture *capture, union perf_event *event)
{
	struct branch_account *account = &capture->account;

	if (event->header.type == PERF_RECORD_THROTTLE)
		account->throttles++;
	if (is_unfollowed_fork(capture, event))
		return;
	/* It counts no samples, and a gap has said the same. */
	if (event->header.type == PERF_RECORD_LOST && !capture->trigger->kernel_writes)
		return;
	if (event->header.type == PERF_RECORD_SAMPLE &&
	    (!capture->trigger->kernel_writes || branch_capture__adds_to_samples(capture))) {
		/* BPF never saw it, and it lacks what BPF adds. */
		account->counters.seen++;
		account->counters.dropped[BRANCH_DROP_UNATTACHED]++;
		return;
	}
	if (event->header.type == PERF_RECORD_SAMPLE && capture->trigger->trim) {
		event = memcpy(capture->scratch, event, event->header.size);
		capture->trigger->trim(capture, event);
	}
	if (event->header.type == PERF_RECORD_SAMPLE && capture->stacks)
		branch_stacks__take_sample(capture, event);
	else
		branch_capture__emit(capture, event);
}

static void drain_buffer(struct loop *loop, struct perf_mmap *map, u64 began)
{
	struct branch_capture *capture = loop->capture;
	u64 start = map->start, end = map->end;
	/* If it has room now, it lost nothing before this round, however it fills meanwhile. */
	u64 whole_until = branch_gaps__is_tight(map, end - start) ? 0 : began;
	union perf_event *event;

	/* Stop at what was there, or one busy CPU would starve the rest. */
	while (map->start < end && (event = perf_mmap__read_event(map))) {
		u64 used = map->start - start;

		/* Nothing was lost before the first record that left too little room. */
		if (branch_gaps__is_tight(map, used) &&
		    !branch_gaps__is_tight(map, used - event->header.size))
			evlist__parse_sample_timestamp(capture->evlist, event, &whole_until);
		loop->kernel_lost |= event->header.type == PERF_RECORD_LOST;
		take_kernel_record(capture, event);
		perf_mmap__consume(map);
	}
	/* A buffer whose tasks are gone is unmapped with its last record. */
	end = map->base ? perf_mmap__read_head(map) : map->end;
	if (!branch_gaps__is_tight(map, end - start))
		return;
	branch_gaps__suspect(&loop->gaps, whole_until);
	loop->kernel_lost = true;
}

/* A feature's error ends the capture as the sink's does, once the account is whole. */
static void note_error(struct branch_capture *capture, int err)
{
	if (!capture->sink_err)
		capture->sink_err = err;
}

static void take_verdict(void *capture, const union perf_event *sample, enum branch_verdict verdict)
{
	branch_capture__conclude(capture, sample, verdict);
}

/* Decides the samples older than @time that were waiting for their mappings. */
static void settle(struct branch_capture *capture, u64 time)
{
	capture->settled_ns = time;
	if (capture->sieve)
		branch_sieve__settle(capture->sieve, time, take_verdict, capture);
	note_error(capture, branch_features__call(&capture->features, round));
}

/* Reads every buffer to its end, even after an error, so that the account is whole. */
static void drain(struct loop *loop)
{
	struct branch_capture *capture = loop->capture;
	struct evlist *evlist = capture->evlist;
	u64 began = rdclock();

	for (int i = 0; i < evlist__core(evlist)->nr_mmaps; i++) {
		struct perf_mmap *map = &evlist__mmap(evlist)[i].core;

		if (map->base && perf_mmap__read_init(map) >= 0)
			drain_buffer(loop, map, began);
	}
	branch_gaps__check(&loop->gaps, began);
	capture->mapped_ns = began;
	note_error(capture, branch_features__call(&capture->features, mapped));
	if (BRANCH_WITH_BPF && capture->bpf)
		branch_bpf__drain(capture->bpf);
	settle(capture, began);
	note_error(capture, branch_tracking__losses(capture, loop->kernel_lost));
	loop->kernel_lost = false;
}

static int dump_if_due(struct branch_capture *capture)
{
	if (!capture->dump_ns || capture->settled_ns < capture->dump_ns)
		return 0;
	capture->dump_ns = 0;
	capture->dumped_ns = capture->settled_ns;
	return capture->sink->dump(capture->sink);
}

static int finish_round(struct branch_capture *capture)
{
	struct branch_sink *sink = capture->sink;
	int result = capture->sink_err;

	if (!result && sink->round)
		result = sink->round(sink);
	/* The last file has whatever is left. */
	if (!result && capture->settled_ns != ~0ULL)
		result = dump_if_due(capture);
	if (result < 0)
		capture->sink_err = result;
	return result ?: capture->is_done;
}

/* By the promise of a round: see sink.h. */
static void move_horizon(struct loop *loop)
{
	struct branch_capture *capture = loop->capture;

	if (capture->holds_back)
		return;
	capture->horizon_ns = loop->marked_ns - min_t(u64, loop->marked_ns, LATE_SAMPLE_NS);
	loop->marked_ns = capture->settled_ns;
	if (capture->sieve)
		branch_sieve__forget(capture->sieve, capture->horizon_ns);
}

static void announce(const struct branch_capture *capture)
{
	struct evsel *evsel = evlist__first(capture->evlist);
	const struct perf_event_attr *attr = &evsel->core.attr;

	if (quiet)
		return;
	fprintf(stderr, "Source: %s (%s", capture->source->name, capture->description);
	if (capture->depth)
		fprintf(stderr, ", %u deep", capture->depth);
	if (capture->trigger->announce)
		capture->trigger->announce(capture);
	else if (capture->options->overhead)
		fprintf(stderr, ", %s within %g%%", evsel__name(evsel),
			100 * capture->options->overhead);
	else
		fprintf(stderr, attr->freq ? ", %s at %" PRIu64 " Hz" : ", %s every %" PRIu64,
			evsel__name(evsel), (u64)attr->sample_period);
	fprintf(stderr, ")%s%s\n", *capture->fallback ? ", as " : "", capture->fallback);
}

static void show_status(struct loop *loop, u64 now)
{
	struct branch_capture *capture = loop->capture;
	struct branch_account account;

	if (quiet || capture->sink->owns_terminal || now - capture->start_ns < STATUS_AFTER_NS ||
	    !isatty(STDERR_FILENO))
		return;
	account = branch_capture__account(capture);
	fprintf(stderr,
		"\r%" PRIu64 " s: %" PRIu64 " samples kept, %" PRIu64 " dropped. Ctrl-C ends.\033[K\r",
		(u64)((now - capture->start_ns) / NSEC_PER_SEC), account.kept,
		branch_counters__dropped(&account.counters));
	loop->has_status = true;
}

static void enable(struct loop *loop, u64 now)
{
	struct branch_capture *capture = loop->capture;

	loop->enable_ns = 0;
	if (capture->options->duration_ns)
		loop->end_ns = now + capture->options->duration_ns;
	event_enable_timer__start(evlist__event_enable_timer(capture->evlist));
}

static int start(struct loop *loop)
{
	struct branch_capture *capture = loop->capture;
	struct target *target = &capture->options->record.target;
	struct branch_sink *sink = capture->sink;
	int err = branch_capture__watch(capture, capture->workload.signal_fd);

	if (BRANCH_WITH_BPF && !err && capture->bpf)
		err = branch_capture__watch(capture, branch_bpf__poll_fd(capture->bpf));
	if (err)
		return err;

	branch_gaps__init(&loop->gaps, capture);
	/* Before /proc is read, so that no mapping falls in between. exec enables a command's. */
	if (!target__none(target) && !target->initial_delay)
		evlist__enable(capture->evlist);
	err = branch_tracking__describe(capture);
	if (err)
		return err;
	announce(capture);
	err = branch_workload__start(&capture->workload);
	if (!err && sink->started)
		err = sink->started(sink);
	if (err)
		return err;

	branch_meter__start(capture);
	capture->start_ns = rdclock();
	if (target->initial_delay > 0)
		loop->enable_ns = capture->start_ns + target->initial_delay * NSEC_PER_MSEC;
	else
		enable(loop, capture->start_ns);
	return 0;
}

/* Returns whether the capture should end. */
static bool take_signals(struct branch_capture *capture)
{
	bool is_over = branch_workload__is_over(&capture->workload);

	if (capture->workload.had_usr2 && capture->sink->dump)
		capture->dump_ns = rdclock();
	else if (capture->workload.had_usr2)
		pr_warning("Warning: SIGUSR2 does nothing without 'record --switch-output=signal' or --overwrite.\n");
	capture->workload.had_usr2 = false;
	return is_over;
}

/* Returns how many events are left. An event hangs up when its tasks are gone. */
static int drop_hung_up(struct evlist *evlist)
{
	struct fdarray *polled = &evlist__core(evlist)->pollfd;
	int left = evlist__filter_pollfd(evlist, POLLERR | POLLHUP);

	/* perf only stops asking about them, and poll() would go on returning at once. */
	for (int i = 0; i < polled->nr; i++) {
		if (!polled->entries[i].events)
			polled->entries[i].fd = -1;
	}
	return left;
}

/* Waits for work, and returns whether the capture should go on. */
static bool wait_for_records(struct loop *loop)
{
	struct branch_capture *capture = loop->capture;
	u64 now = rdclock(), next = loop->enable_ns ?: loop->end_ns;
	u64 wait = capture->sieve && branch_sieve__has_work(capture->sieve) ? SIEVE_ROUND_NS :
									     ROUND_NS;

	/* SIGUSR2 just before the end still has its file. */
	if (take_signals(capture))
		return capture->dump_ns && capture->dump_ns <= rdclock();
	if (capture->dump_ns)
		wait = capture->dump_ns > now ? min(wait, capture->dump_ns - now) : 0;
	if (next)
		wait = next > now ? min_t(u64, wait, next - now) : 0;
	evlist__poll(capture->evlist, DIV_ROUND_UP(wait, NSEC_PER_MSEC));

	now = rdclock();
	if (loop->enable_ns && now >= loop->enable_ns) {
		evlist__enable(capture->evlist);
		enable(loop, now);
	}
	if ((loop->end_ns && now >= loop->end_ns) ||
	    event_enable_timer__process(evlist__event_enable_timer(capture->evlist)))
		return false;
	show_status(loop, now);
	/* A command's own status is still to come. */
	return drop_hung_up(capture->evlist) ||
	       (capture->workload.running && target__none(&capture->options->record.target));
}

/*
 * A task that starts between the opening of its parent's event and the attaching of BPF
 * gets a copy with no program. Opening again mends that for a thread, but not for a child
 * process. Its samples look like any others, and show only as more than BPF has passed on.
 */
static void count_unattached(struct branch_capture *capture)
{
	struct branch_account account = branch_capture__account(capture);
	u64 total = account.kept + branch_counters__dropped(&account.counters);

	if (!capture->trigger->kernel_writes || total <= account.counters.seen)
		return;
	capture->account.counters.seen += total - account.counters.seen;
	/* The kernel's count of lost samples takes in other records too. */
	if (capture->bpf_options.filter && !account.counters.dropped[BRANCH_DROP_BUFFER])
		capture->account.unfiltered = total - account.counters.seen;
}

int branch_capture__run(struct branch_capture *capture)
{
	struct loop loop = { .capture = capture };
	struct evsel *evsel;
	int err = start(&loop);

	if (err)
		return err;
	do {
		note_error(capture, branch_features__call(&capture->features, begin_round));
		drain(&loop);
		branch_gaps__recover(&loop.gaps);
		if (finish_round(capture))
			break;
		move_horizon(&loop);
	} while (wait_for_records(&loop));

	if (BRANCH_WITH_BPF && capture->bpf)
		branch_bpf__stop_samples(capture->bpf);
	/* perf does not know of the events that exec enabled. */
	evlist__for_each_entry(capture->evlist, evsel)
		evsel__disable(evsel);
	if (capture->trigger->stopped)
		capture->trigger->stopped(capture);
	note_error(capture, branch_features__call(&capture->features, stop));
	if (loop.has_status)
		fputs("\033[K", stderr);
	drain(&loop);
	settle(capture, ~0ULL);
	branch_meter__stop(capture);
	note_error(capture, branch_meter__record(capture));
	note_error(capture, branch_tracking__end_file(capture));
	finish_round(capture);
	count_unattached(capture);
	return capture->sink_err;
}
