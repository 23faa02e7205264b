// SPDX-License-Identifier: GPL-2.0-only
/* perf branch why: the conditions that made a function's calls fail. */
#include <stdlib.h>
#include <string.h>
#include <linux/string.h>
#include "branch/base/memory.h"
#include "branch/base/output.h"
#include "branch/binary/binary.h"
#include "branch/capture/cost.h"
#include "branch/capture/lifecycle.h"
#include "branch/capture/source/source.h"
#include "branch/cmd/commands.h"
#include "branch/cmd/probe-options.h"
#include "branch/snapshot/snapshot.h"
#include "branch/snapshot/why.h"
#include "util/string2.h"

#define RETURN_SUFFIX	"%return"

struct why_command {
	struct branch_capture_options capture;
	struct branch_snapshot_options snapshots;
	struct branch_binaries_options search;
	struct branch_snapshot_view view;
	struct branch_why why;
	struct branch_provenance provenance;
	const char *function, *html;
};

static int explain(struct why_command *command, struct branch_capture *capture)
{
	struct branch_account account = branch_capture__account(capture);
	u64 lost = account.counters.dropped[BRANCH_DROP_BUFFER];
	const struct branch_why_totals totals = {
		.function = command->function,
		.source = capture->source->name,
		.calls = account.counters.seen - branch_snapshots__surplus(capture),
		.matched = account.kept + lost,
	};
	struct branch_why *why = &command->why;
	int err;

	why->nr_unlisted += lost;
	err = branch_why__judge(why);
	branch_why__sort(why);
	if (!err && command->html) {
		branch_meter__describe(capture, &command->provenance);
		err = branch_why__write_page(why, &totals, &command->provenance, command->html);
	}
	if (err || (command->html && !command->view.json))
		return err;
	return branch_why__print(why, &totals);
}

/* Returns the exit status. */
static int watch_calls(struct why_command *command)
{
	struct branch_sink sink = { .owns_stdout = command->view.json };
	struct branch_capture capture;
	int status, err;

	branch_provenance__of_self(&command->provenance);
	branch_capture__init(&capture, &command->capture, &sink);
	err = branch_snapshots__plug(&capture, &command->snapshots, command->view.binaries);
	err = err ?: branch_capture__open(&capture);
	err = err ?: branch_capture__run(&capture);
	err = err ?: explain(command, &capture);
	branch_capture__print_account(&capture);
	status = branch_capture__close(&capture);
	return err ? EXIT_FAILURE : status;
}

static int run(struct why_command *command)
{
	bool has_suffix = strglobmatch(command->function, "*" RETURN_SUFFIX);
	int status = EXIT_FAILURE;
	char *probe;

	if (asprintf(&probe, "%s%s", command->function, has_suffix ? "" : RETURN_SUFFIX) < 0) {
		branch_memory__exhausted();
		return EXIT_FAILURE;
	}
	command->snapshots.probes = (const char **)&probe;
	command->snapshots.nr_probes = 1;
	command->view.binaries = branch_binaries__new(&command->search);
	if (!command->view.binaries) {
		branch_memory__exhausted();
	} else {
		if (!branch_why__init(&command->why, &command->view))
			status = watch_calls(command);
		branch_why__exit(&command->why);
	}
	branch_snapshot_view__exit(&command->view);
	branch_binaries__delete(command->view.binaries);
	free(probe);
	return status;
}

static bool check(struct why_command *command, int nr_functions)
{
	struct branch_capture_options *capture = &command->capture;

	if (nr_functions != 1) {
		pr_err("Error: %s.\nName one, and put -- before a command: perf branch why parse -- ./app\n",
		       nr_functions ? "more than one function was given" : "no function was given");
		return false;
	}
	if (strstarts(command->function, "usdt:") || strstarts(command->function, "tracepoint:")) {
		pr_err("Error: '%s' is no function of a program, a library or the kernel.\n'perf branch snapshot' shows the branches at such a probe.\n",
		       command->function);
		return false;
	}
	if (capture->record.branch_stack || callchain_param.enabled) {
		pr_err("Error: a cause is found from every kind of branch, and comes with its own calls.\nLeave out -j and -g.\n");
		return false;
	}
	/* Hardware keeps the last few branches, and a look-ahead has the whole call. */
	if (!capture->source || !strcmp(capture->source, "auto"))
		capture->source = "soft";
	return !command->html || !branch_output__check(command->html, BRANCH_OUTPUT_PAGE);
}

int branch_cmd_why(int argc, const char **argv)
{
	static const char * const usage[] = {
		"perf branch why [<binary>:]<function> [<options>] [-- <command>]",
		"",
		"Examples:",
		"  perf branch why parse -- ./app",
		"  perf branch why parse --filter 'retval == -EINVAL' -n 10 -p PID",
		NULL
	};
	static const char * const hidden[] = {
		BRANCH_EVENT_OPTION_NAMES, "branch-filter", "g", "call-graph", NULL
	};
	struct why_command command = {
		.search.live = true,
		.view.out = stdout,
		.snapshots = {
			.before = true,
			.show = branch_why__take_failure,
			.compare = branch_why__take_success,
			.arg = &command.why,
		},
	};
	struct option options[] = {
		OPT_GROUP("What to show"),
		OPT_CALLBACK('n', "failures", &command.snapshots.count, "count",
			     "stop after this many failing calls",
			     branch_probe_options__parse_count),
		OPT_BOOLEAN(0, "json", &command.view.json, "print JSON"),
		OPT_STRING(0, "html", &command.html, "file", "write a page in place of the text"),
		OPT_STRING(0, "vmlinux", &command.search.vmlinux, "file",
			   "the kernel's image, for its source lines"),
		BRANCH_CAPTURE_OPTIONS(&command.capture),
		BRANCH_CAPTURE_SHARED_OPTIONS(&command.capture),
		BRANCH_MESSAGE_OPTIONS,
		OPT_END()
	};
	int nr = branch_probe_options__parse(&command.capture, argc, argv, options, usage, hidden);
	int status;

	command.function = argv[0];
	status = check(&command, nr) ? run(&command) : EXIT_FAILURE;
	branch_capture_options__exit(&command.capture);
	return status;
}
