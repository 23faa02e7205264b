// SPDX-License-Identifier: GPL-2.0-only
/* perf branch probe: what this machine can record, why not the rest, and what to do about it. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <linux/capability.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include <linux/string.h>
#include <subcmd/parse-options.h>
#include "branch/capture/bpf-features.h"
#include "branch/capture/bpf.h"
#include "branch/capture/hw.h"
#include "branch/cmd/commands.h"
#include "branch/view/json.h"
#include "util/cap.h"
#include "util/debug.h"
#include "util/event.h"
#include "util/pmus.h"

#ifndef CAP_BPF
#define CAP_BPF		39
#endif

#define TITLE_WIDTH	26

/* The answer to one question. It is yes unless there is a reason. */
struct finding {
	char text[256];		/* what there is, or why there is not */
	const char *reason;	/* the same for programs, if the answer is no */
	char remedy[256];
};

/* What several questions build on. */
struct survey {
	struct utsname uts;
	struct branch_pmus pmus;
	struct branch_hw_plan plan;
	struct finding bpf;
};

static void refuse(struct finding *finding, const char *reason, const char *cause,
		   const char *remedy)
{
	scnprintf(finding->text, sizeof(finding->text), "%s", cause);
	finding->reason = reason;
	scnprintf(finding->remedy, sizeof(finding->remedy), "%s", remedy);
}

static bool try_hardware(struct finding *finding, struct branch_hw_plan *plan,
			 const struct branch_hw_wishes *wishes)
{
	struct branch_hw_reason reason;

	if (branch_hw__plan(plan, wishes) == BRANCH_HW_OK)
		return true;
	branch_hw__explain(plan, &reason);
	refuse(finding, reason.key, reason.cause, reason.remedy);
	return false;
}

static void ask_hw(struct survey *survey, struct finding *finding)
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

static bool need_bpf(const struct survey *survey, struct finding *finding)
{
	if (survey->bpf.reason)
		*finding = survey->bpf;
	return !survey->bpf.reason;
}

/* Loads what a recording would load. If that fails, its "Error: CAUSE.\nREMEDY" is the answer. */
static bool try_programs(struct finding *finding, u32 programs)
{
	const struct branch_bpf_options options = { .programs = programs, .depth = 1, .pages = 1 };
	char message[sizeof(finding->text) + sizeof(finding->remedy)] = "";
	FILE *log = fmemopen(message, sizeof(message) - 1, "w"), *usual = debug_file();
	int err, verbosity = verbose;
	struct branch_bpf *bpf;
	char *remedy;

	debug_set_file(log ?: usual);
	verbose = 0;
	err = branch_bpf__load(&bpf, &options);
	verbose = verbosity;
	debug_set_file(usual);
	if (log)
		fclose(log);
	if (!err) {
		branch_bpf__delete(bpf);
		return true;
	}
	remedy = strstr(message, ".\n");
	if (remedy)
		*remedy++ = '\0';
	refuse(finding, err == -EPERM ? "no_permission" : "unsupported",
	       remedy ? message + strlen("Error: ") : strerror(-err), remedy ? strim(remedy) : "");
	return false;
}

static void ask_soft(struct survey *survey, struct finding *finding)
{
	char events[BRANCH_HW_EVENTS_SIZE];

	if (need_bpf(survey, finding) && try_programs(finding, BRANCH_PROGRAM_SOFT))
		scnprintf(finding->text, sizeof(finding->text), "user code, on %s",
			  branch_hw__counter(events) ? events : "cpu-clock");
}

static void ask_wishes(struct finding *finding, const struct branch_hw_wishes *wishes)
{
	struct branch_hw_plan plan;

	try_hardware(finding, &plan, wishes);
}

static void ask_kernel_branches(struct survey *survey __maybe_unused, struct finding *finding)
{
	ask_wishes(finding, &(struct branch_hw_wishes){ .branch_type = PERF_SAMPLE_BRANCH_KERNEL });
}

static void ask_branch_filters(struct survey *survey __maybe_unused, struct finding *finding)
{
	ask_wishes(finding,
		   &(struct branch_hw_wishes){ .branch_type = PERF_SAMPLE_BRANCH_ANY_CALL });
}

static void ask_call_stacks(struct survey *survey __maybe_unused, struct finding *finding)
{
	ask_wishes(finding, &(struct branch_hw_wishes){ .call_stack = true });
}

static void ask_precise(struct survey *survey __maybe_unused, struct finding *finding)
{
	ask_wishes(finding, &(struct branch_hw_wishes){ .events = "cycles:pp" });
}

static void ask_snapshots(struct survey *survey, struct finding *finding)
{
	if (need_bpf(survey, finding) && branch_bpf__try_snapshot())
		refuse(finding, "no_snapshots", "the PMU's driver does not offer them",
		       "They take Intel LBR, or AMD LbrExtV2 with Linux 6.10 or later.");
}

static void ask_bpf(struct survey *survey, struct finding *finding)
{
	try_programs(&survey->bpf, BRANCH_PROGRAM_HW);
	*finding = survey->bpf;
}

static void ask_sample_fields(struct survey *survey, struct finding *finding)
{
	/* It came with the change that fills in a sample before its program runs. */
	if (need_bpf(survey, finding) && branch_bpf__try_btf("perf_prepare_header"))
		refuse(finding, "old_kernel", "this kernel runs BPF before it fills in a sample",
		       "Filters on physical addresses and page sizes need Linux 6.3 or later.");
}

static void ask_fentry(struct survey *survey, struct finding *finding)
{
	if (need_bpf(survey, finding) && branch_bpf__try_fentry())
		refuse(finding, "no_fentry", "the kernel does not attach such programs",
		       "Use a kernel built with CONFIG_FUNCTION_TRACER and CONFIG_BPF_JIT.");
}

static void ask_kprobes(struct survey *survey __maybe_unused, struct finding *finding)
{
	if (!perf_pmus__find("kprobe"))
		refuse(finding, "no_kprobes", "the kernel has no kprobe events",
		       "Use a kernel built with CONFIG_KPROBE_EVENTS.");
}

static void ask_uprobes(struct survey *survey __maybe_unused, struct finding *finding)
{
	if (!perf_pmus__find("uprobe"))
		refuse(finding, "no_uprobes", "the kernel has no uprobe events",
		       "Use a kernel built with CONFIG_UPROBE_EVENTS.");
}

enum { HW, BPF, SOFT };

/* In the order of asking, which lets an answer build on those before it. */
static const struct question {
	const char *section, *key, *title;
	void (*ask)(struct survey *survey, struct finding *finding);
} questions[] = {
	[HW] = { "sources", "hw", "hw", ask_hw },
	[BPF] = { "bpf", "programs", "filters in the kernel", ask_bpf },
	[SOFT] = { "sources", "soft", "soft", ask_soft },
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

static const struct {
	const char *key, *title;
} sections[] = {
	{ "sources", "Sources" },
	{ "hardware", "Hardware" },
	{ "bpf", "BPF" },
};

#define for_each_question(i, section_key)					\
	for (size_t i = 0; (i) < ARRAY_SIZE(questions); (i)++)			\
		if (!strcmp(questions[i].section, section_key))

static void ask_all(struct survey *survey, struct finding *findings)
{
	uname(&survey->uts);
	branch_pmus__read(&survey->pmus);
	for (size_t i = 0; i < ARRAY_SIZE(questions); i++) {
		if (findings[HW].reason && !strcmp(questions[i].section, "hardware"))
			findings[i] = findings[HW];
		else
			questions[i].ask(survey, &findings[i]);
	}
}

static const char *default_source(const struct finding *findings)
{
	if (!findings[HW].reason)
		return "hw";
	return findings[SOFT].reason ? NULL : "soft";
}

/* CAP_SYS_ADMIN includes the two that were split off from it. */
static bool is_capable(int capability)
{
	bool used_root;

	return perf_cap__capable(capability, &used_root) ||
	       perf_cap__capable(CAP_SYS_ADMIN, &used_root);
}

static void print_line(const char *title, bool yes, const char *text)
{
	printf("  %-*s %s%s%s\n", TITLE_WIDTH, title, yes ? "yes" : "no",
	       !*text ? "" : yes ? "  " : "   ", text);
}

static void print_text(const struct survey *survey, const struct finding *findings)
{
	const char *remedies[ARRAY_SIZE(questions)];
	size_t nr_remedies = 0;

	printf("Linux %s on %s\n", survey->uts.release, survey->uts.machine);
	for (size_t s = 0; s < ARRAY_SIZE(sections); s++) {
		printf("\n%s\n", sections[s].title);
		for_each_question(i, sections[s].key) {
			const struct finding *finding = &findings[i];
			size_t said = 0;

			print_line(questions[i].title, !finding->reason, finding->text);
			while (said < nr_remedies && strcmp(remedies[said], finding->remedy) != 0)
				said++;
			if (finding->reason && said == nr_remedies) {
				remedies[nr_remedies++] = finding->remedy;
				printf("  %*s      %s\n", TITLE_WIDTH, "", finding->remedy);
			}
		}
	}
	puts("\nPrivileges");
	print_line("CAP_PERFMON", is_capable(CAP_PERFMON), "");
	print_line("CAP_BPF", is_capable(CAP_BPF), "");
	printf("  %-*s %d\n", TITLE_WIDTH, "kernel.perf_event_paranoid", perf_event_paranoid());

	if (default_source(findings))
		printf("\n'perf branch record' will use %s.\n", default_source(findings));
	else
		puts("\n'perf branch record' has no source here. Recordings can still be read.");
}

static void write_plan(const struct branch_hw_plan *plan, struct branch_json *json)
{
	branch_json__string(json, "kind", branch_hw_kind__name(plan->kind));
	if (plan->depth)
		branch_json__u64(json, "depth", plan->depth);
	else
		branch_json__null(json, "depth");
	branch_json__string(json, "event", branch_hw_plan__events(plan));
	branch_json__u64(json, plan->period ? "period" : "frequency", plan->period ?: plan->freq);
	branch_json__bool(json, "types", plan->has_types);
	branch_json__bool(json, "prediction", plan->has_prediction);
	branch_json__bool(json, "cycles", plan->has_cycles);
}

static void write_pmus(const struct branch_pmus *pmus, struct branch_json *json)
{
	branch_json__begin_array(json, "pmus");
	for (const struct branch_pmu *pmu = pmus->pmu; pmu < pmus->pmu + pmus->nr; pmu++) {
		branch_json__begin_object(json, NULL);
		branch_json__string(json, "name", pmu->name);
		branch_json__string(json, "model", *pmu->model ? pmu->model : NULL);
		branch_json__u64(json, "max_precise", pmu->max_precise);
		branch_json__end_object(json);
	}
	branch_json__end_array(json);
}

static void print_json(const struct survey *survey, const struct finding *findings)
{
	struct branch_json json = { .out = stdout, .wrap_depth = 2 };

	branch_json__begin_object(&json, NULL);
	branch_json__string(&json, "kernel", survey->uts.release);
	branch_json__string(&json, "source", default_source(findings));
	write_pmus(&survey->pmus, &json);
	for (size_t s = 0; s < ARRAY_SIZE(sections); s++) {
		branch_json__begin_object(&json, sections[s].key);
		for_each_question(i, sections[s].key) {
			const struct finding *finding = &findings[i];

			branch_json__begin_object(&json, questions[i].key);
			branch_json__bool(&json, "available", !finding->reason);
			if (finding->reason) {
				branch_json__string(&json, "reason", finding->reason);
				branch_json__string(&json, "cause", finding->text);
				branch_json__string(&json, "remedy", finding->remedy);
			} else if (i == HW) {
				write_plan(&survey->plan, &json);
			}
			branch_json__end_object(&json);
		}
		branch_json__end_object(&json);
	}
	branch_json__begin_object(&json, "privileges");
	branch_json__bool(&json, "cap_perfmon", is_capable(CAP_PERFMON));
	branch_json__bool(&json, "cap_bpf", is_capable(CAP_BPF));
	branch_json__s64(&json, "perf_event_paranoid", perf_event_paranoid());
	branch_json__end_object(&json);
	branch_json__end_object(&json);
}

int branch_cmd_probe(int argc, const char **argv)
{
	static const char * const usage[] = { "perf branch probe [<options>]", NULL };
	struct finding findings[ARRAY_SIZE(questions)] = {};
	struct survey survey = {};
	bool json = false;
	const struct option options[] = {
		OPT_BOOLEAN(0, "json", &json, "print JSON"),
		OPT_INCR('v', "verbose", &verbose, "show each event that is tried"),
		OPT_END()
	};

	if (parse_options(argc, argv, options, usage, 0))
		usage_with_options(usage, options);
	ask_all(&survey, findings);
	if (json)
		print_json(&survey, findings);
	else
		print_text(&survey, findings);
	return EXIT_SUCCESS;
}
