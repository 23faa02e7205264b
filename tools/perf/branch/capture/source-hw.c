// SPDX-License-Identifier: GPL-2.0-only
/* The hardware source: the PMU's branch records, in samples that the kernel writes. */
#include <errno.h>
#include <limits.h>
#include <string.h>
#include "branch/capture/capture.h"
#include "branch/capture/events.h"
#include "branch/capture/hw.h"
#include "branch/capture/source.h"
#include "util/branch.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/evsel_config.h"
#include "util/sample.h"

static int hw__prepare(struct branch_capture *capture)
{
	struct branch_capture_options *options = capture->options;
	const struct branch_hw_plan *plan = &capture->plan;

	if (plan->status != BRANCH_HW_OK)
		return branch_hw__error(plan);
	if (plan->depth && options->depth > plan->depth) {
		pr_err("Error: the hardware keeps only %u branches, not %u.\nLower --depth, or use --source soft.\n",
		       plan->depth, options->depth);
		return -EINVAL;
	}

	capture->depth = options->depth ?: plan->depth;
	options->record.freq = plan->freq;
	options->record.default_interval = plan->period;
	options->record.all_user = plan->user_only;
	snprintf(capture->description, sizeof(capture->description), "%s",
		 branch_hw_kind__name(plan->kind));
	return branch_events__add(capture->evlist, branch_hw_plan__events(plan));
}

/* perf's named events come with a period of their own, which would beat -F and our defaults. */
static bool has_stock_period(struct branch_capture *capture, struct evsel *evsel)
{
	const struct branch_capture_options *options = capture->options;
	struct evsel_config_term *term;

	list_for_each_entry(term, &evsel->config_terms, list) {
		if (!term->weak && (term->type == EVSEL__CONFIG_TERM_PERIOD ||
				    term->type == EVSEL__CONFIG_TERM_FREQ))
			return false;
	}
	return evsel->core.attr.sample_period &&
	       (!options->events || options->record.user_freq != UINT_MAX);
}

static int hw__configure(struct branch_capture *capture, struct evsel *evsel)
{
	const struct record_opts *record = &capture->options->record;
	struct perf_event_attr *attr = &evsel->core.attr;

	if (has_stock_period(capture, evsel)) {
		attr->freq = !!record->freq;
		attr->sample_period = record->freq ?: record->default_interval;
	}
	/* The kernel counts the hypervisor's branches as privileged too. */
	attr->exclude_hv |= capture->plan.user_only;
	evsel__set_sample_bit(evsel, PERIOD);
	/* An event's own branch_type= beats -j, as in perf record. */
	if (!evsel__get_config_term(evsel, BRANCH)) {
		evsel__set_sample_bit(evsel, BRANCH_STACK);
		attr->branch_sample_type = capture->plan.branch_type;
	}
	return 0;
}

static int hw__declare(struct branch_capture *capture __maybe_unused,
		       struct evsel *evsel __maybe_unused)
{
	return 0;
}

/* Takes the bytes from @start up to @end out of a record. */
static void cut(union perf_event *event, void *start, void *end)
{
	memmove(start, end, (void *)event + event->header.size - end);
	event->header.size -= end - start;
}

/* BPF cannot shorten a stack, so --depth is applied here. */
static void hw__trim(struct branch_capture *capture, union perf_event *event)
{
	u64 depth = capture->options->depth;
	struct perf_sample sample;

	if (!depth)
		return;
	perf_sample__init(&sample, /*all=*/true);
	if (!evlist__parse_sample(capture->evlist, event, &sample) && sample.branch_stack &&
	    sample.branch_stack->nr > depth) {
		struct branch_entry *entries = perf_sample__branch_entries(&sample);
		u64 *counters = sample.branch_stack_cntr, nr = sample.branch_stack->nr;

		/* With -j counter, a word for each entry follows the entries. */
		if (counters)
			cut(event, counters + depth, counters + nr);
		cut(event, entries + depth, entries + nr);
		sample.branch_stack->nr = depth;
	}
	perf_sample__exit(&sample);
}

const struct branch_source branch_source__hw = {
	.name		= "hw",
	.kernel_writes	= true,
	.prepare	= hw__prepare,
	.configure	= hw__configure,
	.declare	= hw__declare,
	.trim		= hw__trim,
};
