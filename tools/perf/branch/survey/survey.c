// SPDX-License-Identifier: GPL-2.0-only
/* Asks the questions of perf branch probe, by trying what a capture would do. */
#include <errno.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include <linux/string.h>
#include "branch/bpf/features.h"
#include "branch/bpf/loader.h"
#include "branch/capture/source/hw.h"
#include "branch/probe/tracefs.h"
#include "branch/survey/survey.h"
#include "util/debug.h"
#include "util/pmus.h"

static void refuse(struct branch_finding *finding, const char *reason, const char *cause,
		   const char *remedy)
{
	scnprintf(finding->text, sizeof(finding->text), "%s", cause);
	finding->reason = reason;
	scnprintf(finding->remedy, sizeof(finding->remedy), "%s", remedy);
}

static bool try_hardware(struct branch_finding *finding, struct branch_hw_plan *plan,
			 const struct branch_hw_wishes *wishes)
{
	struct branch_hw_reason reason;

	if (branch_hw__plan(plan, wishes) == BRANCH_HW_OK)
		return true;
	branch_hw__explain(plan, &reason);
	refuse(finding, reason.key, reason.cause, reason.remedy);
	return false;
}

static void ask_hw(struct branch_survey *survey, struct branch_finding *finding)
{
	const struct branch_hw_wishes wishes = {};
	struct branch_hw_plan *plan = &survey->plan;
	int length;

	if (!try_hardware(finding, plan, &wishes))
		return;
	length = scnprintf(finding->text, sizeof(finding->text), "%s",
			   branch_hw_kind__name(plan->kind));
	if (plan->depth)
		length += scnprintf(finding->text + length, sizeof(finding->text) - length,
				    ", %u entries", plan->depth);
	scnprintf(finding->text + length, sizeof(finding->text) - length, ", on %s",
		  branch_hw_plan__events(plan));
}

/* Returns whether @base is a yes, and otherwise gives @finding the same no. */
static bool builds_on(struct branch_finding *finding, const struct branch_finding *base)
{
	if (base->reason)
		refuse(finding, base->reason, base->text, base->remedy);
	return !base->reason;
}

static bool need_bpf(const struct branch_survey *survey, struct branch_finding *finding)
{
	return builds_on(finding, &survey->findings[BRANCH_SURVEY_BPF]);
}

/* Loads what a recording would load. If that fails, its "Error: CAUSE.\nREMEDY" is the answer. */
static bool try_programs(struct branch_finding *finding, u32 programs)
{
	const struct branch_bpf_options options = { .programs = programs, .depth = 1, .pages = 1 };
	char message[sizeof(finding->text) + sizeof(finding->remedy)] = "";
	FILE *log = fmemopen(message, sizeof(message) - 1, "w"), *usual = debug_file();
	int err, verbosity = verbose;
	struct branch_bpf *bpf = NULL;
	char *remedy;

	debug_set_file(log ?: usual);
	verbose = 0;
	if (BRANCH_WITH_BPF) {
		err = branch_bpf__open(&bpf, &options) ?: branch_bpf__load(bpf) ?:
		      branch_bpf__map(bpf);
		branch_bpf__delete(bpf);
	} else {
		err = branch_bpf__absent();
	}
	verbose = verbosity;
	debug_set_file(usual);
	if (log)
		fclose(log);
	if (!err)
		return true;
	remedy = strstr(message, ".\n");
	if (remedy)
		*remedy++ = '\0';
	refuse(finding, err == -EPERM ? "no_permission" : "unsupported",
	       remedy ? message + strlen("Error: ") : strerror(-err), remedy ? strim(remedy) : "");
	return false;
}

static void ask_soft(struct branch_survey *survey, struct branch_finding *finding)
{
	char events[BRANCH_HW_EVENTS_SIZE];

	if (need_bpf(survey, finding) && try_programs(finding, BRANCH_PROGRAM_SOFT))
		scnprintf(finding->text, sizeof(finding->text), "user code, on %s",
			  branch_hw__counter("u", events) ? events : "cpu-clock");
}

static void ask_wishes(struct branch_finding *finding, const struct branch_hw_wishes *wishes)
{
	struct branch_hw_plan plan;

	try_hardware(finding, &plan, wishes);
}

static void ask_kernel_branches(struct branch_survey *survey __maybe_unused,
				struct branch_finding *finding)
{
	const struct branch_hw_wishes wishes = { .branch_type = PERF_SAMPLE_BRANCH_KERNEL };
	struct branch_hw_plan plan;

	if (try_hardware(finding, &plan, &wishes) && plan.records_interrupt)
		refuse(finding, "no_freeze", BRANCH_HW_NO_FREEZE,
		       "Record user space alone with -j any,u. Snapshots are not affected.");
}

static void ask_branch_filters(struct branch_survey *survey __maybe_unused,
			       struct branch_finding *finding)
{
	ask_wishes(finding,
		   &(struct branch_hw_wishes){ .branch_type = PERF_SAMPLE_BRANCH_ANY_CALL });
}

static void ask_call_stacks(struct branch_survey *survey __maybe_unused,
			    struct branch_finding *finding)
{
	ask_wishes(finding, &(struct branch_hw_wishes){ .call_stack = true });
}

static void ask_precise(struct branch_survey *survey __maybe_unused, struct branch_finding *finding)
{
	ask_wishes(finding, &(struct branch_hw_wishes){ .events = "cycles:pp" });
}

static void ask_snapshots(struct branch_survey *survey, struct branch_finding *finding)
{
	if (need_bpf(survey, finding) && branch_bpf__try_snapshot())
		refuse(finding, "no_snapshots", "the PMU's driver does not offer them",
		       "They take Intel LBR, or AMD LbrExtV2 with Linux 6.10 or later.");
}

static void ask_bpf(struct branch_survey *survey __maybe_unused, struct branch_finding *finding)
{
	try_programs(finding, BRANCH_PROGRAM_HW);
}

static void ask_sample_fields(struct branch_survey *survey, struct branch_finding *finding)
{
	/* It came with the change that fills in a sample before its program runs. */
	if (need_bpf(survey, finding) && branch_bpf__try_btf("perf_prepare_header"))
		refuse(finding, "old_kernel", "this kernel runs BPF before it fills in a sample",
		       "Filters on physical addresses and page sizes need Linux 6.3 or later.");
}

static void ask_fentry(struct branch_survey *survey, struct branch_finding *finding)
{
	int err = need_bpf(survey, finding) ? branch_bpf__try_fentry() : 0;
	char cause[sizeof(finding->text)];

	if (err == -EOPNOTSUPP) {
		refuse(finding, "no_fentry", "the kernel has no function tracer",
		       "Use a kernel built with CONFIG_FUNCTION_TRACER and CONFIG_BPF_JIT.");
	} else if (err == -EPERM || err == -EACCES) {
		/* Other programs do load, so no capability is missing. */
		refuse(finding, "no_fentry", "the kernel forbids them, though it loads other BPF",
		       "A security module or the kernel's own policy does that. Ask its administrator.");
	} else if (err) {
		scnprintf(cause, sizeof(cause), "a trial program fails: %s", strerror(-err));
		refuse(finding, "no_fentry", cause,
		       "Use a kernel built with CONFIG_BPF_JIT, CONFIG_BPF_EVENTS and CONFIG_NET.");
	}
}

static void ask_kprobes(struct branch_survey *survey __maybe_unused, struct branch_finding *finding)
{
	if (!perf_pmus__find("kprobe"))
		refuse(finding, "no_kprobes", "the kernel has no kprobe events",
		       "Use a kernel built with CONFIG_KPROBE_EVENTS.");
}

static void ask_uprobes(struct branch_survey *survey __maybe_unused, struct branch_finding *finding)
{
	struct branch_tracefs tracefs;
	int err = branch_tracefs__open(&tracefs);

	if (err)
		refuse(finding, err == -EPERM || err == -EACCES ? "no_permission" : "no_uprobes",
		       tracefs.cause, tracefs.remedy);
	else
		branch_tracefs__close(&tracefs);
}

/* In the order of asking, which lets an answer build on those before it. */
static const struct question {
	const char *section, *key, *title;
	void (*ask)(struct branch_survey *survey, struct branch_finding *finding);
} questions[] = {
	[BRANCH_SURVEY_HW] = { "sources", "hw", "hw", ask_hw },
	[BRANCH_SURVEY_BPF] = { "bpf", "programs", "filters in the kernel", ask_bpf },
	[BRANCH_SURVEY_SOFT] = { "sources", "soft", "soft", ask_soft },
	{ "hardware", "kernel_branches", "kernel branches", ask_kernel_branches },
	{ "hardware", "branch_filters", "branch filters (-j)", ask_branch_filters },
	{ "hardware", "call_stacks", "--call-graph lbr", ask_call_stacks },
	{ "hardware", "precise_events", "precise events", ask_precise },
	{ "hardware", "snapshots", "snapshots", ask_snapshots },
	{ "bpf", "sample_fields", "every sample field", ask_sample_fields },
	{ "bpf", "fentry", "fentry and fexit", ask_fentry },
	{ "bpf", "kprobes", "kprobes", ask_kprobes },
	{ "bpf", "uprobes", "uprobes", ask_uprobes },
};

_Static_assert(ARRAY_SIZE(questions) == BRANCH_SURVEY_NR_QUESTIONS, "each has a finding");

void branch_survey__take(struct branch_survey *survey)
{
	memset(survey, 0, sizeof(*survey));
	uname(&survey->uts);
	branch_pmus__read(&survey->pmus);
	for (size_t i = 0; i < ARRAY_SIZE(questions); i++) {
		const struct question *question = &questions[i];
		struct branch_finding *finding = &survey->findings[i];

		finding->section = question->section;
		finding->key = question->key;
		finding->title = question->title;
		if (strcmp(question->section, "hardware") != 0 ||
		    builds_on(finding, &survey->findings[BRANCH_SURVEY_HW]))
			question->ask(survey, finding);
	}
}
