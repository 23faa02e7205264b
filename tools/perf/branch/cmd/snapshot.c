// SPDX-License-Identifier: GPL-2.0-only
/* perf branch snapshot: the branches at each hit of a probe. */
#include <stdlib.h>
#include <string.h>
#include "branch/base/memory.h"
#include "branch/binary/binary.h"
#include "branch/capture/lifecycle.h"
#include "branch/capture/outlet.h"
#include "branch/capture/sink/writer.h"
#include "branch/cmd/commands.h"
#include "branch/cmd/probe-options.h"
#include "branch/cmd/request-options.h"
#include "branch/request/requests.h"
#include "branch/snapshot/snapshot.h"
#include "branch/snapshot/view.h"

struct snapshot_command {
	struct branch_capture_options capture;
	struct branch_snapshot_options snapshots;
	struct branch_request_options requests;
	struct branch_binaries_options search;
	struct branch_snapshot_view view;
	struct branch_writer writer;
	const char *output;
};

static int show(void *view, const struct branch_snapshot *snapshot)
{
	return branch_snapshot_view__print(view, snapshot);
}

/* Returns the exit status. */
static int capture_snapshots(struct snapshot_command *command, struct branch_sink *sink)
{
	struct branch_capture capture;
	struct branch_outlet outlet;
	int status, err;

	sink->owns_stdout |= command->view.json;
	sink->owns_terminal = command->snapshots.show;
	command->view.out = branch_outlet__open_stdout(&outlet, &capture);
	branch_capture__init(&capture, &command->capture, sink);
	err = branch_requests__plug(&capture, &command->requests);
	err = err ?: branch_snapshots__plug(&capture, &command->snapshots, command->view.binaries);
	err = err ?: branch_capture__open(&capture);
	err = err ?: branch_capture__run(&capture);
	err = branch_writer__finish(&command->writer) ?: err;
	branch_outlet__close_stdout(command->view.out);
	branch_capture__print_account(&capture);
	branch_writer__print_summary(&command->writer);
	status = branch_capture__close(&capture);
	return err ? EXIT_FAILURE : status;
}

static int run(struct snapshot_command *command)
{
	struct branch_snapshot_options *snapshots = &command->snapshots;
	bool to_pipe = command->output && !strcmp(command->output, "-");
	int status = EXIT_FAILURE;

	if (to_pipe && command->view.json) {
		pr_err("Error: --json and '-o -' both write to standard output.\nGive -o a file.\n");
		return EXIT_FAILURE;
	}
	if (!to_pipe && (command->view.json || !(command->output && quiet))) {
		snapshots->show = show;
		snapshots->arg = &command->view;
	}
	command->view.binaries = branch_binaries__new(&command->search);
	if (!command->view.binaries) {
		branch_memory__exhausted();
	} else if (!command->output) {
		status = capture_snapshots(command, &(struct branch_sink){});
	} else {
		if (!branch_writer__init(&command->writer, command->output))
			status = capture_snapshots(command, &command->writer.sink);
		branch_writer__exit(&command->writer);
	}
	branch_snapshot_view__exit(&command->view);
	branch_binaries__delete(command->view.binaries);
	return status;
}

int branch_cmd_snapshot(int argc, const char **argv)
{
	static const char * const usage[] = {
		"perf branch snapshot <probe>... [<options>] [-- <command>]",
		"",
		"Probes: [BINARY:]FUNC[%return], usdt:BINARY:PROVIDER:NAME,",
		"        kernel:FUNC[%return], tracepoint:SYSTEM:EVENT",
		"",
		"Examples:",
		"  perf branch snapshot parse -n 3 -- ./app",
		"  perf branch snapshot 'parse%return' --before --filter 'retval < 0' -- ./app",
		NULL
	};
	static const char * const hidden[] = { BRANCH_EVENT_OPTION_NAMES, NULL };
	struct snapshot_command command = { .search.live = true };
	struct option options[] = {
		OPT_GROUP("The snapshots"),
		OPT_CALLBACK('n', "snapshots", &command.snapshots.count, "count",
			     "stop after this many snapshots", branch_probe_options__parse_count),
		OPT_BOOLEAN(0, "before", &command.snapshots.before,
			    "show the branches that led to a return, on either source"),
		OPT_STRING('o', "output", &command.output, "file", "also write a perf.data"),
		OPT_BOOLEAN(0, "json", &command.view.json, "print one JSON object a line"),
		OPT_BOOLEAN(0, "kprobes", &command.snapshots.only_kprobes,
			    "use kprobes even where fentry and fexit would do"),
		OPT_STRING(0, "vmlinux", &command.search.vmlinux, "file",
			   "the kernel's image, for its source lines"),
		BRANCH_CACHE_OPTION(&command.capture),
		BRANCH_CAPTURE_OPTIONS(&command.capture),
		BRANCH_CAPTURE_SHARED_OPTIONS(&command.capture),
		BRANCH_REQUEST_OPTIONS(&command.requests),
		BRANCH_MESSAGE_OPTIONS,
		OPT_END()
	};
	int status = EXIT_FAILURE;

	command.snapshots.nr_probes =
		branch_probe_options__parse(&command.capture, argc, argv, options, usage, hidden);
	command.snapshots.probes = argv;
	command.snapshots.return_probes = command.requests.return_probes;
	command.requests.return_probes &= command.requests.function || command.requests.begin;

	if (command.snapshots.nr_probes)
		status = run(&command);
	else
		pr_err("Error: no probe was given.\nName one, as in: perf branch snapshot 'parse%%return' -- ./app\n");
	branch_capture_options__exit(&command.capture);
	return status;
}
