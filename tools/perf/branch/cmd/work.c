// SPDX-License-Identifier: GPL-2.0-only
/* perf branch work: times irq, softirq and workqueue handlers. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <linux/bits.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include <linux/time64.h>
#include <perf/cpumap.h>
#include <subcmd/parse-options.h>
#include "branch/base/compat.h"
#include "branch/base/memory.h"
#include "branch/binary/ksyms.h"
#include "branch/bpf/features.h"
#include "branch/bpf/kernel.h"
#include "branch/capture/capture.h"
#include "branch/capture/source/hw.h"
#include "branch/capture/source/source.h"
#include "branch/cmd/capture-options.h"
#include "branch/cmd/commands.h"
#include "branch/work/bursts.h"
#include "branch/work/view.h"
#include "branch/work/work.h"
#include "util/cpumap.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/time-utils.h"

/* Handlers take a small part of all branches, so they need samples more often than programs. */
#define SAMPLE_PERIOD		50021
#define TIMER_PERIOD_NS		250007
#define DEFAULT_TOP_BRANCHES	10

struct work_command {
	const char *classes, *sort, *source;
	u64 duration_ns, period;
	bool branches;
	struct branch_hw_plan plan;
	struct branch_work_options options;
	struct branch_work_view view;
	struct branch_workload workload;
};

static int parse_classes(const char *list, unsigned int *classes)
{
	do {
		int length = strcspn(list, ","), class;

		for (class = 0; class < BRANCH_WORK_NR_CLASSES; class++) {
			const char *name = branch_work_class_names[class];

			if (!strncmp(list, name, length) && !name[length])
				break;
		}
		if (class == BRANCH_WORK_NR_CLASSES) {
			pr_err("Error: unknown class of work '%.*s'.\n%s\n", length, list,
			       "The classes are irq, softirq and workqueue.");
			return -EINVAL;
		}
		*classes |= BIT(class);
		list += length;
	} while (*list++);
	return 0;
}

static int parse_cpus(const char *list, struct perf_cpu_map **cpus)
{
	struct perf_cpu_map *online = perf_cpu_map__new_online_cpus();
	struct perf_cpu cpu;
	bool valid;
	int index;

	*cpus = list ? perf_cpu_map__new(list) : perf_cpu_map__get(online);
	valid = *cpus && online;
	if (valid) {
		perf_cpu_map__for_each_cpu(cpu, index, *cpus)
			valid &= perf_cpu_map__has(online, cpu);
	}
	perf_cpu_map__put(online);
	if (valid)
		return 0;
	pr_err("Error: '%s' is not a list of online CPUs.\n%s\n", list ?: "",
	       "/sys/devices/system/cpu/online shows them, in the form that -C takes.");
	return -EINVAL;
}

static int check_name(const char *name)
{
	const char *star = name ? strchr(name, '*') : NULL;

	if (!name || (*name && strlen(name) < BRANCH_WORK_NAME_LEN && (!star || !star[1])))
		return 0;
	pr_err("Error: no handler can be named '%s'.\n%s\n", name,
	       "Give a name as the table shows it, or the start of one and then '*'.");
	return -EINVAL;
}

static int plan_bursts(struct work_command *command, const char *cause)
{
	if (!BRANCH_HAS_KERNEL_BURSTS) {
		pr_err("Error: --branches needs branch records, or else x86-64 and a perf that is built with Zydis 4.\nLeave it out to get the times alone.\n");
		return -EOPNOTSUPP;
	}
	command->options.timer_ns = command->period ?: TIMER_PERIOD_NS;
	command->view.source = "soft";
	if (!quiet)
		pr_info("Source: look-ahead emulator%s%s\n", cause ? ", since " : "", cause ?: "");
	return 0;
}

static int plan_branches(struct work_command *command)
{
	const struct branch_hw_wishes wishes = {
		.period = command->period ?: SAMPLE_PERIOD,
		.branch_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_KERNEL,
	};
	const char *source = command->source ?: "auto";
	struct branch_hw_reason reason;

	if (branch_source__check_name(source))
		return -EINVAL;
	if (!strcmp(source, "soft"))
		return plan_bursts(command, NULL);
	if (branch_hw__plan(&command->plan, &wishes)) {
		branch_hw__explain(&command->plan, &reason);
		if (!strcmp(source, "auto"))
			return plan_bursts(command, reason.cause);
		pr_err("Error: --source hw needs hardware branch records, but %s.\n%s\n",
		       reason.cause, "Leave it out to look ahead. 'perf branch probe' says more.");
		return -EOPNOTSUPP;
	}
	command->view.source = "hw";
	if (command->plan.records_interrupt)
		pr_warning("Warning: %s, so the hottest branches may be those of the sampling itself.\nThe snapshots are not affected.\n",
			   BRANCH_HW_NO_FREEZE);
	command->options.plan = &command->plan;
	command->options.snapshots = branch_bpf__try_snapshot() != -ENOENT;
	if (!command->options.snapshots)
		pr_warning("Warning: %s has no snapshots, so the slowest runs come without one.\n",
			   branch_hw_kind__name(command->plan.kind));
	return 0;
}

static int prepare(struct work_command *command)
{
	int err;

	if (command->period && !command->branches) {
		pr_err("Error: -c sets the period of --branches.\nGive both, or neither.\n");
		return -EINVAL;
	}
	if (command->source && !command->branches) {
		pr_err("Error: --source says where --branches come from.\nGive both, or neither.\n");
		return -EINVAL;
	}
	err = parse_classes(command->classes, &command->options.classes) ?:
	      parse_cpus(command->options.cpu_list, &command->options.cpus) ?:
	      check_name(command->options.name) ?:
	      branch_work_view__set_sort(&command->view, command->sort);
	return err || !command->branches ? err : plan_branches(command);
}

static void wait_for_end(struct branch_workload *workload, u64 duration_ns)
{
	struct pollfd news = { .fd = workload->signal_fd, .events = POLLIN };
	u64 end = rdclock() + duration_ns;

	while (!branch_workload__is_over(workload)) {
		s64 left = (s64)(end - rdclock());
		struct timespec timeout = { left / NSEC_PER_SEC, left % NSEC_PER_SEC };

		if (duration_ns && left <= 0)
			break;
		ppoll(&news, 1, duration_ns ? &timeout : NULL, NULL);
	}
}

static int count(struct work_command *command, struct branch_work *work,
		 struct branch_work_result *result)
{
	int err;

	branch_work__start(work);
	err = branch_workload__start(&command->workload);
	if (err)
		return err;
	if (!command->workload.command && !command->duration_ns && !quiet)
		pr_info("Timing handlers. Ctrl-C stops and reports.\n");
	wait_for_end(&command->workload, command->duration_ns);
	return branch_work__finish(work, result);
}

static int run(struct work_command *command)
{
	struct branch_work_result result = {};
	struct branch_ksyms ksyms = {};
	struct branch_work *work;
	int err;

	err = branch_work__new(&work, &command->options);
	if (err)
		return err;
	err = count(command, work, &result);
	if (!err && command->branches) {
		err = branch_ksyms__load(&ksyms);
		command->view.ksyms = &ksyms;
	}
	branch_work__delete(work);

	err = err ?: branch_work_view__print(&command->view, &result);
	if (!err && !result.nr_rows && command->options.name)
		pr_warning("Warning: no handler named '%s' ran. Without -n, the table has the names.\n",
			   command->options.name);
	command->view.ksyms = NULL;
	branch_ksyms__exit(&ksyms);
	branch_work_result__exit(&result);
	return err;
}

/* Returns the exit status. */
static int run_with(struct work_command *command, const char **argv)
{
	struct target target = { .system_wide = true };
	struct evlist *evlist = evlist__new();
	int err, status;

	if (!evlist)
		err = branch_memory__exhausted();
	else
		err = branch_workload__prepare(&command->workload, evlist, &target, argv,
					       command->view.json) ?: run(command);
	status = command->workload.status;
	branch_workload__exit(&command->workload);
	evlist__put(evlist);
	if (!err && (fflush(stdout) || ferror(stdout))) {
		pr_err("Error: cannot write the results.\n");
		err = -EIO;
	}
	return err ? EXIT_FAILURE : status;
}

int branch_cmd_work(int argc, const char **argv)
{
	static const char * const usage[] = {
		"perf branch work [<options>] [-- <command>]",
		"",
		"Examples:",
		"  perf branch work --duration 5s",
		"  perf branch work -k softirq -s max -- ./app",
		NULL
	};
	struct work_command command = {
		.classes = "irq,softirq,workqueue",
		.sort = "runtime,max,count",
		.view.top_branches = DEFAULT_TOP_BRANCHES,
	};
	const struct option options[] = {
		OPT_GROUP("What to show"),
		OPT_STRING('k', "kwork", &command.classes, "classes",
			   "classes to show: irq, softirq, workqueue (default: all)"),
		OPT_BRANCH_CPUS(&command.options.cpu_list, "list of CPUs to show"),
		OPT_STRING('n', "name", &command.options.name, "name",
			   "handler to show; may end in '*'"),
		OPT_STRING('s', "sort", &command.sort, "key[,key...]",
			   "runtime, max, count, p50, p99, class, name, irq, cpu"),
		OPT_BOOLEAN('S', "with-summary", &command.view.summary,
			    "show the total count, runtime and time span"),
		OPT_BRANCH_UINT(0, "top", &command.view.top, "show only the first <n> rows"),
		OPT_BOOLEAN(0, "json", &command.view.json, "print JSON"),
		OPT_GROUP("When to stop"),
		OPT_CALLBACK(0, "duration", &command.duration_ns, "time",
			     "stop after, say, 10s or 500ms",
			     branch_capture_options__parse_duration),
		OPT_GROUP("Branches"),
		OPT_BOOLEAN(0, "branches", &command.branches,
			    "show each handler's hottest branches, and its slowest run's last"),
		OPT_STRING(0, "source", &command.source, "auto|hw|soft",
			   "where the branches come from (default: auto)"),
		OPT_BRANCH_UINT(0, "top-branches", &command.view.top_branches,
				"hottest branches to show for each handler (0: all)"),
		OPT_BRANCH_U64('c', "count", &command.period,
			       "taken branches between two samples, or the timer's nanoseconds"),
		OPT_GROUP("Messages"),
		OPT_BOOLEAN('q', "quiet", &quiet, "print no progress and no account"),
		OPT_INCR('v', "verbose", &verbose, "be more verbose"),
		OPT_END()
	};
	int status;

	argc = parse_options(argc, argv, options, usage, PARSE_OPT_STOP_AT_NON_OPTION);
	status = prepare(&command) ? EXIT_FAILURE : run_with(&command, argc ? argv : NULL);
	perf_cpu_map__put(command.options.cpus);
	free(command.view.sort);
	return status;
}
