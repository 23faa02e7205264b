// SPDX-License-Identifier: GPL-2.0-only
/* Describes the machine's PMUs, and tries a plan on them to learn what they refuse. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "branch/base/compat.h"
#include "perf-sys.h"
#include "branch/capture/source/hw.h"
#include "util/cloexec.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/parse-events.h"
#include "util/pmu.h"
#include "util/pmus.h"

/* AMD's event codes have 12 bits, and their top four lie above the lower 32. */
#define AMD_EVENT_FORMAT	"config:0-7,32-35"
/* Retired taken branches, on every AMD core. */
#define AMD_TAKEN_EVENT		"event=0xc4,name=taken-branches"
/* Any period that every PMU takes. */
#define TRIAL_PERIOD		1000003

static const char *find_taken_event(struct perf_pmu *pmu)
{
	static const char * const names[] = {
		"branch-brs", "pc_write_retired",
		"br_inst_retired.near_taken", "br_inst_retired.all_taken_branches",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (perf_pmu__have_event(pmu, names[i]))
			return names[i];
	}
	return NULL;
}

static void describe(struct branch_pmu *out, struct perf_pmu *pmu)
{
	char format[32] = "";
	bool amd, intel;

	*out = (struct branch_pmu){ .name = pmu->name };
	perf_pmu__scan_file(pmu, "format/event", "%31s", format);
	amd = !strcmp(format, AMD_EVENT_FORMAT);
	intel = perf_pmu__scan_file(pmu, "caps/pmu_name", "%31s", out->model) == 1;
	perf_pmu__scan_file(pmu, "caps/branches", "%u", &out->depth);
	perf_pmu__scan_file(pmu, "caps/max_precise", "%u", &out->max_precise);

	if (perf_pmu__file_exists(pmu, "events/branch-brs"))
		out->kind = BRANCH_HW_AMD_BRS;
	else if (out->depth && amd)
		out->kind = BRANCH_HW_AMD_LBR;
	else if (out->depth && intel)
		out->kind = BRANCH_HW_INTEL_LBR;
	/* Arm's PMUs have many names, and all have this file. */
	else if (out->depth && perf_pmu__file_exists(pmu, "caps/bus_slots"))
		out->kind = BRANCH_HW_ARM_BRBE;

	if (amd && out->kind != BRANCH_HW_AMD_BRS)
		out->taken_event = AMD_TAKEN_EVENT;
	else
		out->taken_event = find_taken_event(pmu);
}

static void read_cpu_flags(struct branch_pmus *pmus)
{
	FILE *file = fopen("/proc/cpuinfo", "re");
	char *line = NULL, *flags = NULL;
	size_t size = 0;

	if (!file)
		return;
	while (!flags && getline(&line, &size, file) > 0)
		flags = strstarts(line, "flags") ? line : NULL;
	while (flags) {
		const char *flag = strsep(&flags, "\n ");

		pmus->cpu_has_brs |= !strcmp(flag, "brs");
		pmus->cpu_freezes |= !strcmp(flag, "amd_lbr_pmc_freeze");
	}
	free(line);
	fclose(file);
}

void branch_pmus__read(struct branch_pmus *pmus)
{
	struct perf_pmu *pmu = NULL;

	*pmus = (struct branch_pmus){};
	read_cpu_flags(pmus);
	while (pmus->nr < BRANCH_HW_MAX_PMUS && (pmu = perf_pmus__scan_core(pmu))) {
		/* Where there is none, perf makes one up. */
		if (perf_pmu__file_exists(pmu, "type"))
			describe(&pmus->pmu[pmus->nr++], pmu);
	}
}

static struct evlist *parse_quietly(const char *events)
{
	struct evlist *evlist = evlist__new();
	struct parse_events_error error;

	parse_events_error__init(&error);
	if (evlist && parse_events(evlist, events, &error)) {
		evlist__put(evlist);
		evlist = NULL;
	}
	parse_events_error__exit(&error);
	return evlist;
}

/* Opens an event on this thread, with a branch stack unless @branch_type is 0. Returns errno. */
static int try_open(struct perf_event_attr attr, u64 branch_type)
{
	int fd, err;

	attr.size = sizeof(attr);
	attr.disabled = 1;
	/* Not every PMU can tell hosts from guests. perf gives way on that when it opens. */
	attr.exclude_guest = 0;
	attr.sample_type = PERF_SAMPLE_IP | (branch_type ? PERF_SAMPLE_BRANCH_STACK : 0);
	attr.branch_sample_type = branch_type;

	fd = sys_perf_event_open(&attr, 0, -1, -1, perf_event_open_cloexec_flag());
	err = fd < 0 ? errno : 0;
	if (fd >= 0)
		close(fd);
	pr_debug("trying type %u, config %#llx, branch type %#llx: %s\n", attr.type, attr.config,
		 attr.branch_sample_type, strerror(err));
	return err;
}

static bool is_forbidden(int err)
{
	return err == EACCES || err == EPERM;
}

static struct perf_event_attr user_attr(struct perf_event_attr attr)
{
	attr.exclude_user = 0;
	attr.exclude_kernel = 1;
	attr.exclude_hv = 1;
	return attr;
}

/* Takes parts of a refused event away until the kernel accepts it. The last was the cause. */
static enum branch_hw_status find_cause(const struct branch_hw_plan *plan,
					struct perf_event_attr attr, int err)
{
	if (is_forbidden(err))
		return try_open(user_attr(attr), 0) == err ? BRANCH_HW_NO_PERMISSION :
							     BRANCH_HW_NO_KERNEL_PERMISSION;
	if (err == EBUSY)
		return BRANCH_HW_BUSY;
	if (!try_open(attr, PERF_SAMPLE_BRANCH_ANY))
		return plan->branch_type & PERF_SAMPLE_BRANCH_CALL_STACK &&
		       try_open(attr, PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK) ?
		       BRANCH_HW_NO_CALL_STACK : BRANCH_HW_REFUSED_FILTER;
	attr.precise_ip = 0;
	if (!try_open(attr, PERF_SAMPLE_BRANCH_ANY))
		return BRANCH_HW_REFUSED_PRECISE;
	attr.freq = 0;
	attr.sample_period = TRIAL_PERIOD;
	if (!try_open(attr, PERF_SAMPLE_BRANCH_ANY))
		return BRANCH_HW_REFUSED_PERIOD;
	if (plan->user_events)
		return BRANCH_HW_REFUSED_EVENT;
	return try_open(attr, 0) ? BRANCH_HW_NO_PMU : BRANCH_HW_NO_BRANCH_STACK;
}

static enum branch_hw_status try_event(struct branch_hw_plan *plan, struct evsel *evsel)
{
	struct perf_event_attr attr = evsel->core.attr;
	bool wants_kernel = attr.exclude_user || plan->branch_type & PERF_SAMPLE_BRANCH_KERNEL;
	int err;

	/* A frequency over the kernel's limit is lowered later, so any will do here. */
	attr.freq = !plan->period;
	attr.sample_period = plan->period ?: 1;
	if (evsel->precise_max)
		attr.precise_ip = 0;

	err = try_open(attr, plan->branch_type);
	if (is_forbidden(err) && !wants_kernel && !attr.exclude_kernel) {
		plan->user_only = true;
		attr = user_attr(attr);
		err = try_open(attr, plan->branch_type);
	}
	if (err && plan->optional_type &&
	    !try_open(attr, plan->branch_type & ~plan->optional_type)) {
		plan->branch_type &= ~plan->optional_type;
		plan->optional_type = 0;
		plan->has_types = plan->branch_type & PERF_SAMPLE_BRANCH_TYPE_SAVE;
		err = 0;
	}
	if (!err)
		return BRANCH_HW_OK;
	plan->refused_errno = err;
	scnprintf(plan->refused_event, sizeof(plan->refused_event), "%s", evsel__name(evsel));
	return find_cause(plan, attr, err);
}

static enum branch_hw_status try_plan(struct branch_hw_plan *plan, const struct branch_pmus *pmus,
				      const struct branch_hw_wishes *wishes)
{
	struct evlist *evlist;
	struct evsel *evsel;

	if (branch_hw_plan__choose(plan, pmus, wishes))
		return plan->status;
	evlist = parse_quietly(branch_hw_plan__events(plan));
	if (!evlist) {
		plan->status = BRANCH_HW_BAD_EVENT;
		return plan->status;
	}
	evlist__for_each_entry(evlist, evsel) {
		if (!plan->status && !evsel__is_dummy_event(evsel))
			plan->status = try_event(plan, evsel);
	}
	evlist__put(evlist);
	return plan->status;
}

enum branch_hw_status branch_hw__plan(struct branch_hw_plan *plan,
				      const struct branch_hw_wishes *wishes)
{
	const struct branch_hw_wishes defaults = {};
	struct branch_hw_plan plain;
	struct branch_pmus pmus;

	branch_pmus__read(&pmus);
	/* A wish is not to blame if nothing works without it either. */
	if (try_plan(plan, &pmus, wishes) && try_plan(&plain, &pmus, &defaults))
		*plan = plain;
	return plan->status;
}

bool branch_hw__counter(const char *modifiers, char events[BRANCH_HW_EVENTS_SIZE])
{
	struct branch_pmus pmus;
	struct evlist *evlist;
	struct evsel *evsel;
	bool works;

	branch_pmus__read(&pmus);
	if (!pmus.nr)
		return false;
	branch_pmus__branch_events(&pmus, modifiers, events);
	evlist = parse_quietly(events);
	if (!evlist)
		return false;
	works = true;
	evlist__for_each_entry(evlist, evsel) {
		evsel->core.attr.sample_period = TRIAL_PERIOD;
		works &= !try_open(evsel->core.attr, 0);
	}
	evlist__put(evlist);
	return works;
}

int branch_hw__read(struct evsel *evsel, int cpu_index, int thread,
		    struct perf_counts_values *count)
{
	/* Such an event reads as an empty file, for which libperf returns whatever errno was. */
	errno = EBUSY;
	return perf_evsel__read(&evsel->core, cpu_index, thread, count);
}
