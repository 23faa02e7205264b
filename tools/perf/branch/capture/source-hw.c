// SPDX-License-Identifier: GPL-2.0-only
/* The hardware source: the PMU's branch records, in samples that the kernel writes. */
#include <errno.h>
#include <string.h>
#include "branch/capture/capture.h"
#include "branch/capture/events.h"
#include "branch/capture/hw.h"
#include "branch/capture/source.h"
#include "util/branch.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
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

static int hw__configure(struct branch_capture *capture, struct evsel *evsel)
{
	evsel__set_sample_bit(evsel, PERIOD);
	evsel__set_sample_bit(evsel, BRANCH_STACK);
	evsel->core.attr.branch_sample_type = capture->plan.branch_type;
	return 0;
}

static int hw__declare(struct branch_capture *capture __maybe_unused,
		       struct evsel *evsel __maybe_unused)
{
	return 0;
}

/* BPF cannot shorten a stack, so --depth is applied here. */
static void hw__trim(struct branch_capture *capture, union perf_event *event)
{
	struct perf_sample sample;
	struct branch_entry *entries;
	u64 depth = capture->options->depth;

	if (!depth)
		return;
	perf_sample__init(&sample, false);
	if (!evlist__parse_sample(capture->evlist, event, &sample) && sample.branch_stack &&
	    sample.branch_stack->nr > depth) {
		void *rest;

		entries = perf_sample__branch_entries(&sample);
		rest = entries + sample.branch_stack->nr;
		memmove(entries + depth, rest, (void *)event + event->header.size - rest);
		event->header.size -= rest - (void *)(entries + depth);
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
