// SPDX-License-Identifier: GPL-2.0-only
/* Checks a view's options before any time is spent on samples. */
#include <errno.h>
#include <stdio.h>
#include "branch/cmd/view-options.h"
#include "branch/link.h"
#include "util/debug.h"
#include "util/header.h"
#include "util/path.h"

/* "--html perf.data" is an easy slip, for an option that looks as if it took no value. */
int branch_view_options__check_page(const char *path)
{
	bool recording;
	FILE *file;
	u64 magic;

	if (!path)
		return 0;
	if (branch_path__check_link(path))
		return -EACCES;
	file = is_regular_file(path) ? fopen(path, "re") : NULL;
	if (!file)
		return 0;
	recording = fread(&magic, sizeof(magic), 1, file) == 1 && is_perf_magic(magic);
	fclose(file);
	if (!recording)
		return 0;
	pr_err("Error: --html would overwrite the recording %s.\n"
	       "Name the page, as in --html report.html.\n", path);
	return -EEXIST;
}

int branch_view_options__check(struct branch_view_options *options)
{
	struct branch_report_options *report = &options->report;

	report->view = branch_view__find(options->by);
	if (!report->view)
		return -EINVAL;
	if (report->path_length &&
	    (report->path_length < BRANCH_MIN_PATH || report->path_length > BRANCH_MAX_PATH)) {
		pr_err("Error: a path cannot be %u branches long.\nGive --path-length %d to %d.\n",
		       report->path_length, BRANCH_MIN_PATH, BRANCH_MAX_PATH);
		return -EINVAL;
	}
	if (report->sort && branch_columns__check_sort(report->view->columns, report->sort))
		return -EINVAL;
	return branch_view_options__check_page(report->html);
}
