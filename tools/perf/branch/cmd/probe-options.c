// SPDX-License-Identifier: GPL-2.0-only
/* Parses a command line in which probes and options mix freely. */
#include <stdlib.h>
#include <string.h>
#include "branch/cmd/probe-options.h"

int branch_probe_options__parse_count(const struct option *opt, const char *text, int unset)
{
	char *end;
	long long count = unset ? 0 : strtoll(text, &end, 10);

	if (!unset && (*end || count < 1)) {
		pr_err("Error: bad count '%s'.\nGive -n a number from 1 up.\n", text);
		exit(EXIT_FAILURE);
	}
	*(u64 *)opt->value = count;
	return 0;
}

static bool is_named(const struct option *option, const char * const *names)
{
	const char letter[] = { option->short_name, '\0' };

	while (*names && strcmp(*names, option->long_name ?: letter))
		names++;
	return *names;
}

int branch_probe_options__parse(struct branch_capture_options *capture, int argc, const char **argv,
				struct option *options, const char * const *usage,
				const char * const *hidden)
{
	int nr_ours = 1;

	/* They are still parsed, so that the error can say why there is no use for them. */
	for (struct option *option = options; option->type != OPTION_END; option++) {
		if (is_named(option, hidden))
			option->flags |= PARSE_OPT_HIDDEN;
	}
	while (nr_ours < argc && strcmp(argv[nr_ours], "--"))
		nr_ours++;
	branch_capture_options__init(capture);
	branch_capture_options__set_command(capture, argc - nr_ours - (nr_ours < argc),
					    argv + nr_ours + 1);
	return parse_options(nr_ours, argv, options, usage, 0);
}
