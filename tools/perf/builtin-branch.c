// SPDX-License-Identifier: GPL-2.0-only
/* perf branch: finds the subcommand and runs it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include "builtin.h"
#include "branch/base/compat.h"
#include "branch/base/memory.h"
#include "branch/bpf/features.h"
#include "branch/cmd/commands.h"
#include "util/debug.h"

struct subcommand {
	const char *name;
	int (*run)(int argc, const char **argv);	/* NULL if this build lacks it */
	const char *summary;
};

static const struct subcommand subcommands[] = {
	{ "probe", branch_cmd_probe, "Show what this machine can record, and why not the rest" },
	{ "record", branch_cmd_record, "Record branch stacks to perf.data" },
	{ "report", branch_cmd_report, "Show where the code went" },
	{ "top", branch_cmd_top, "Show the hottest branches as they happen" },
	{ "diff", branch_cmd_diff, "Show what differs between two profiles" },
	{ "export", branch_cmd_export, "Write a profile for BOLT, LLVM, gcc or Go" },
	{ "optimize", branch_cmd_optimize, "Record a program, and make it faster" },
	{ "snapshot", BRANCH_WITH_BPF ? branch_cmd_snapshot : NULL,
	  "Show the branches at each hit of a probe" },
	{ "why", BRANCH_WITH_BPF ? branch_cmd_why : NULL,
	  "Show which condition made a function fail" },
	{ "work", BRANCH_WITH_BPF ? branch_cmd_work : NULL,
	  "Time irq, softirq and workqueue handlers" },
	{ }
};

static void print_usage(FILE *out)
{
	fputs("\n Usage: perf branch <command> [<options>]\n\n", out);
	for (const struct subcommand *cmd = subcommands; cmd->name; cmd++)
		fprintf(out, "    %-10s %s\n", cmd->name, cmd->summary);
	fputs("\n 'perf branch <command> -h' gives examples and options.\n"
	      " 'man perf-branch-<command>' is the reference.\n\n", out);
}

int cmd_branch(int argc, const char **argv)
{
	if (argc < 2) {
		print_usage(stderr);
		return EXIT_FAILURE;
	}
	if (!strcmp(argv[1], "-h") || !strcmp(argv[1], "--help")) {
		print_usage(stdout);
		return EXIT_SUCCESS;
	}
	if (!strcmp(argv[1], "--list-cmds")) {
		for (const struct subcommand *cmd = subcommands; cmd->name; cmd++)
			printf("%s ", cmd->name);
		putchar('\n');
		return EXIT_SUCCESS;
	}
	if (branch_host__init(argc, argv)) {
		branch_memory__exhausted();
		return EXIT_FAILURE;
	}

	for (const struct subcommand *cmd = subcommands; cmd->name; cmd++) {
		if (strcmp(argv[1], cmd->name) != 0)
			continue;
		if (cmd->run)
			return cmd->run(argc - 1, argv + 1);
		branch_bpf__absent();
		return EXIT_FAILURE;
	}
	pr_err("Error: unknown command 'perf branch %s'. 'perf branch -h' lists the commands.\n",
	       argv[1]);
	return EXIT_FAILURE;
}
