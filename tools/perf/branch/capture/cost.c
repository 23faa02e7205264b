// SPDX-License-Identifier: GPL-2.0-only
/* Adds up what a capture costs, and states it as a share of the target's CPU time. */
#include <inttypes.h>
#include <stdarg.h>
#include <unistd.h>
#include <internal/xyarray.h>
#include <linux/time64.h>
#include <perf/cpumap.h>
#include "branch/base/compat.h"
#include "branch/capture/calibration.h"
#include "branch/capture/capture.h"
#include "branch/capture/cost.h"
#include "branch/capture/events.h"
#include "branch/capture/source/hw.h"
#include "branch/capture/source/source.h"
#include "branch/space/provenance.h"
#include "util/debug.h"

/* A short capture ends before the regulator has made up for a dear start. */
#define TOLERATED_EXCESS	1.25
#define TOLERATED_NS		(5 * NSEC_PER_MSEC)
/* Fewer context switches than this cost a few hundredths of a percent. */
#define LEAST_SWITCHES		200
#define LEAST_SWITCHES_A_SECOND	100

u64 branch_cpu_clock__ns(clockid_t clock)
{
	struct timespec now;

	return clock_gettime(clock, &now) ? 0 : now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

/* An event on a whole CPU is never switched, even for idling. One in a cgroup is. */
static bool counts_idle_time(const struct branch_capture *capture)
{
	return target__has_cpu(&capture->options->record.target) && !capture->options->cgroups;
}

static u64 busy_since_boot(const struct branch_capture *capture)
{
	const struct perf_cpu_map *cpus = evlist__core(capture->evlist)->user_requested_cpus;
	FILE *file = fopen("/proc/stat", "re");
	u64 ticks = 0, user, nice, kernel, irq, softirq;
	char line[256];
	int cpu;

	/* The first line is the sum of the others. */
	for (int i = 0; file && fgets(line, sizeof(line), file) && strstarts(line, "cpu"); i++) {
		if (i && sscanf(line, "cpu%d %" SCNu64 " %" SCNu64 " %" SCNu64 " %*u %*u %" SCNu64
				" %" SCNu64, &cpu, &user, &nice, &kernel, &irq, &softirq) == 6 &&
		    perf_cpu_map__has(cpus, (struct perf_cpu){ cpu }))
			ticks += user + nice + kernel + irq + softirq;
	}
	if (file)
		fclose(file);
	return ticks * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK));
}

u64 branch_meter__busy_ns(const struct branch_capture *capture)
{
	if (!counts_idle_time(capture))
		return ~0ULL;
	return max(busy_since_boot(capture), capture->meter.busy_ns) - capture->meter.busy_ns;
}

u64 branch_meter__target_ns(const struct branch_capture *capture)
{
	struct evsel *evsel;
	u64 running = 0;

	evlist__for_each_sampler(capture->evlist, evsel) {
		for (int cpu = 0; cpu < xyarray__max_x(evsel->core.fd); cpu++) {
			if (!branch_events__is_first_on(evsel, cpu))
				continue;
			for (int thread = 0; thread < xyarray__max_y(evsel->core.fd); thread++) {
				struct perf_counts_values count = {};

				if (!branch_hw__read(evsel, cpu, thread, &count))
					running += count.run;
			}
		}
	}
	return min(running, branch_meter__busy_ns(capture));
}

struct branch_cost branch_meter__glance(const struct branch_capture *capture)
{
	struct branch_counters counters = branch_capture__account(capture).counters;
	struct branch_cost cost = {
		/* The programs at probes time only their bursts. */
		.program_ns = counters.program_ns ?: counters.burst_ns,
		.switches = counts_idle_time(capture) ? 0 : counters.switches,
		.late_setup_ns = capture->meter.calibration_ns,
		.recorder_ns = branch_cpu_clock__ns(CLOCK_PROCESS_CPUTIME_ID) -
			       capture->meter.setup_ns,
	};
	struct branch_feature *feature;

	/* Before a burst is run again, another interrupt wakes the thread that switches it out. */
	if (capture->trigger == &capture->source->events)
		cost.interrupts = counters.seen + counters.reruns;
	list_for_each_entry(feature, &capture->features, node) {
		if (feature->hooks->cost)
			feature->hooks->cost(feature, &cost);
	}
	return cost;
}

void branch_meter__start(struct branch_capture *capture)
{
	capture->meter.setup_ns = branch_cpu_clock__ns(CLOCK_PROCESS_CPUTIME_ID);
	if (counts_idle_time(capture))
		capture->meter.busy_ns = busy_since_boot(capture);
}

/*
 * A clock interrupts kernel code too, though no sample comes of that if it is for user code.
 * One that is due again before a sample has ended skips ticks, and then only its samples count.
 */
static u64 unseen_ticks(struct branch_capture *capture, const struct branch_cost *cost)
{
	u64 ticks = 0, seen = branch_capture__account(capture).counters.seen;
	u64 program_ns = cost->program_ns / (seen ?: 1);
	struct evsel *evsel;

	evlist__for_each_sampler(capture->evlist, evsel) {
		const struct perf_event_attr *attr = &evsel->core.attr;
		u64 period_ns;

		if (!branch_events__is_clock(attr) || !attr->sample_period)
			continue;
		period_ns = attr->freq ? NSEC_PER_SEC / attr->sample_freq : attr->sample_period;
		if (period_ns > branch_meter__interrupt_ns(capture) + program_ns)
			ticks += cost->target_ns / period_ns;
	}
	return max(ticks, seen) - seen;
}

void branch_meter__stop(struct branch_capture *capture)
{
	struct target *target = &capture->options->record.target;
	struct branch_cost *total = &capture->meter.total;

	*total = branch_meter__glance(capture);
	/* BPF sees only those between samples, but a command that ran whole has its own count. */
	if (capture->bpf && target__none(target) && !target->initial_delay)
		total->switches = max_t(u64, total->switches, capture->workload.switches);
	/* A feature that changes the period has kept count itself. */
	if (total->target_ns)
		return;
	total->target_ns = branch_meter__target_ns(capture);
	total->interrupts += unseen_ticks(capture, total);
}

u64 branch_meter__interrupt_ns(struct branch_capture *capture)
{
	const struct perf_event_attr *attr = &evlist__first(capture->evlist)->core.attr;
	struct branch_meter *meter = &capture->meter;

	if (!meter->interrupt_ns)
		meter->interrupt_ns = branch_calibration__interrupt_ns(attr);
	return meter->interrupt_ns;
}

u64 branch_meter__switch_ns(struct branch_capture *capture, const struct branch_cost *cost,
			    unsigned int nr_off)
{
	const struct perf_event_attr *attr = &evlist__first(capture->evlist)->core.attr;
	/* Where events are off, perf's own is a stand-in for them. */
	unsigned int nr_dummies = evlist__nr_entries(capture->evlist) - !nr_off;
	struct branch_meter *meter = &capture->meter;
	u64 began_ns;

	if (meter->knows_switch || cost->switches < LEAST_SWITCHES || !cost->interrupts ||
	    cost->switches < LEAST_SWITCHES_A_SECOND * cost->target_ns / NSEC_PER_SEC)
		return meter->switch_ns;
	began_ns = branch_cpu_clock__ns(CLOCK_PROCESS_CPUTIME_ID);
	meter->switch_ns = branch_calibration__switch_ns(attr, cost->target_ns / cost->interrupts,
							 nr_dummies, nr_off);
	meter->calibration_ns = branch_cpu_clock__ns(CLOCK_PROCESS_CPUTIME_ID) - began_ns;
	meter->knows_switch = true;
	return meter->switch_ns;
}

/* The parts of the cost, in nanoseconds. */
struct bill {
	u64 interrupts, switches, recorder;
	u64 all;
	u64 own;	/* the target's time without the cost */
};

static struct bill make_bill(struct branch_capture *capture)
{
	const struct branch_cost *cost = &capture->meter.total;
	struct bill bill = {
		.switches = cost->switches * branch_meter__switch_ns(capture, cost, 0),
		.recorder = cost->recorder_ns - min(cost->late_setup_ns, cost->recorder_ns),
	};
	u64 inside;

	if (cost->interrupts)
		bill.interrupts = cost->interrupts * branch_meter__interrupt_ns(capture);
	inside = bill.interrupts + cost->program_ns + cost->probe_ns;
	bill.all = inside + bill.switches + bill.recorder;
	/* The events' own clock starts and stops in the middle of a switch's work on them. */
	bill.own = cost->target_ns - min(cost->target_ns, inside + bill.switches / 2);
	return bill;
}

static bool lacks_interrupts(const struct branch_capture *capture, const struct bill *bill)
{
	return capture->meter.total.interrupts && !bill->interrupts;
}

static bool lacks_switches(const struct branch_capture *capture)
{
	return !capture->bpf && !counts_idle_time(capture);
}

static bool lacks_traps(const struct branch_capture *capture)
{
	return capture->trigger != &capture->source->events && !capture->meter.total.probe_ns;
}

void branch_meter__describe(struct branch_capture *capture, struct branch_provenance *provenance)
{
	struct bill bill = make_bill(capture);

	provenance->cost_ns = bill.all;
	provenance->target_ns = bill.own;
	provenance->cost_is_partial = lacks_interrupts(capture, &bill) || lacks_switches(capture) ||
				      lacks_traps(capture);
}

int branch_meter__record(struct branch_capture *capture)
{
	struct branch_cost_update *update = (void *)capture->scratch;
	struct branch_provenance provenance;

	if (!capture->sink->keeps_names || capture->sink_err || !capture->account.kept)
		return 0;
	branch_meter__describe(capture, &provenance);
	update->cost_ns = provenance.cost_ns;
	update->target_ns = provenance.target_ns;
	update->is_partial = provenance.cost_is_partial;
	return branch_capture__emit_update(capture, BRANCH_UPDATE_COST, sizeof(*update));
}

static void print_total(const struct branch_capture *capture, const struct bill *bill, FILE *out)
{
	fprintf(out, "Cost: %.2f%% of the target's %.3f s of CPU time",
		100.0 * bill->all / bill->own, (double)bill->own / NSEC_PER_SEC);
	if (capture->options->overhead)
		fprintf(out, ", for a budget of %g%%", 100 * capture->options->overhead);
	if (lacks_interrupts(capture, bill))
		fputs(", without the interrupts, which could not be timed", out);
	if (lacks_switches(capture))
		fputs(", without context switches", out);
	if (lacks_traps(capture))
		fputs(", without the probes' traps", out);
	fputc('\n', out);
}

static __printf(4, 5) void print_part(FILE *out, const struct bill *bill, u64 ns,
				      const char *format, ...)
{
	va_list args;

	if (!ns)
		return;
	fprintf(out, "  %7.1f ms %5.2f%%  ", (double)ns / NSEC_PER_MSEC, 100.0 * ns / bill->own);
	va_start(args, format);
	vfprintf(out, format, args);
	va_end(args);
	fputc('\n', out);
}

static void warn_of_excess(const struct bill *bill)
{
	u64 rest = bill->all - bill->switches - bill->recorder;

	if (bill->switches > max(bill->recorder, rest))
		pr_warning("Warning: the cost was above the budget, as the kernel stops and starts a task's events at each context switch, whatever the rate.\n"
			   "Events on whole CPUs have no such cost: give -a or -C, and choose the tasks with --filter.\n");
	else if (bill->recorder > rest)
		pr_warning("Warning: the cost was above the budget, as the recorder has work however little the target runs: it wakes five times a second, and follows each new process.\n");
	else
		pr_warning("Warning: the cost was above the budget. It takes some seconds of the target's CPU time to make up for dear samples.\n");
}

void branch_meter__fprintf(struct branch_capture *capture, FILE *out)
{
	const struct branch_meter *meter = &capture->meter;
	const struct branch_cost *cost = &meter->total;
	struct bill bill = make_bill(capture);
	double budget = capture->options->overhead;

	if (!bill.own) {
		fprintf(out, "Cost: %.1f ms, and the target had no CPU time beyond that\n",
			(double)bill.all / NSEC_PER_MSEC);
		return;
	}
	print_total(capture, &bill, out);
	print_part(out, &bill, bill.interrupts, "in %" PRIu64 " interrupts, of about %.1f us each",
		   cost->interrupts, (double)meter->interrupt_ns / NSEC_PER_USEC);
	print_part(out, &bill, cost->program_ns, "in BPF");
	print_part(out, &bill, cost->probe_ns, "at probes");
	print_part(out, &bill, bill.switches, "in %" PRIu64 " context switches, about %.1f us each",
		   cost->switches, (double)meter->switch_ns / NSEC_PER_USEC);
	print_part(out, &bill, bill.recorder, "in the recorder, besides %.2f s to start",
		   (double)(meter->setup_ns + cost->late_setup_ns) / NSEC_PER_SEC);
	if (budget && bill.all > TOLERATED_EXCESS * budget * bill.own + TOLERATED_NS)
		warn_of_excess(&bill);
}
