// SPDX-License-Identifier: GPL-2.0-only
/* perf branch report: shows where the code went. */
#include <errno.h>
#include <stdlib.h>
#include <subcmd/pager.h>
#include "branch/cmd/commands.h"
#include "branch/cmd/input-options.h"
#include "branch/cmd/view-options.h"
#include "util/debug.h"

static int report(struct branch_input *input, struct branch_report_options *options)
{
	u32 needs = branch_report__needs(options);
	struct branch_profile *profile = branch_input__new_profile(input, branch_needs__want(needs));
	struct branch_analysis *analysis = NULL;
	int err;

	if (profile)
		analysis = branch_analysis__new(profile, needs, options->path_length, NULL);
	err = analysis ? branch_input__read(input, NULL, profile) : -ENOMEM;
	if (!err) {
		if (input->paths.nr == 1)
			options->name = branch_path__file_name(input->paths.items[0]);
		if (!options->json && !options->html)
			setup_pager();
		err = branch_report__show(analysis, options, stdout);
	}
	if (!err)
		branch_profile__print_account(profile, stderr);
	branch_analysis__delete(analysis);
	branch_profile__delete(profile);
	return err;
}

int branch_cmd_report(int argc, const char **argv)
{
	static const char * const usage[] = { "perf branch report [<options>]", NULL };
	struct branch_view_options view = { };
	struct branch_input input = { };
	const struct option options[] = {
		BRANCH_VIEW_OPTIONS(&view),
		BRANCH_INPUT_OPTIONS(&input),
		OPT_INCR('v', "verbose", &verbose, "be more verbose"),
		OPT_END()
	};
	int err = -EINVAL;

	argc = parse_options(argc, argv, options, usage, 0);
	if (argc)
		pr_err("Error: unexpected argument '%s'.\nName a recording with -i.\n", argv[0]);
	else
		err = branch_view_options__check(&view) ?: report(&input, &view.report);
	branch_input__exit(&input);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
