// SPDX-License-Identifier: GPL-2.0-only
/* The views that add branches up by where they are: function, line, binary and type. */
#include <errno.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include <linux/string.h>
#include "branch/base/array.h"
#include "branch/binary/binary.h"
#include "branch/view/namesakes.h"
#include "branch/view/source-file.h"
#include "branch/view/views.h"
#include "util/debug.h"

struct function_sum {
	u64 start;

	struct branch_tally tally;
	u64 calls;
	/* The weight of the samples that were taken in it. */
	double time;
	struct branch_place *place;
};

struct line_sum {
	/* One or the other: a branch with no line has a row to itself. */
	const struct branch_line *line;
	const struct branch_site *site;

	struct branch_tally tally;
	const struct branch_site *hottest, *condition;
};

struct binary_sum {
	const struct branch_binary *binary;

	struct branch_tally tally;
};

static struct branch_cell *begin_row(struct branch_table *table,
				     const struct branch_profile *profile,
				     const struct branch_tally *tally)
{
	return branch_row__begin(table, tally->count, tally->weight,
				 branch_profile__total(profile, branches));
}

static const struct branch_column function_columns[] = {
	BRANCH_COLUMN("share", "Share", SHARE, BRANCH_COLUMN_HEAT),
	BRANCH_COLUMN("time_share", "Time", SHARE, BRANCH_COLUMN_HEAT),
	BRANCH_COLUMN("count", "Branches", COUNT),
	BRANCH_COLUMN("calls", "Calls", COUNT),
	BRANCH_COST_COLUMNS,
	BRANCH_COLUMN("function", "Function", PLACE),
	BRANCH_COLUMN("which", NULL, TEXT),
	BRANCH_OBJECT_COLUMN,
	{ }
};

static struct function_sum *function_at(struct branch_groups *sums,
					const struct branch_analysis *analysis, u64 location)
{
	u64 start = branch_analysis__function(analysis, location);

	return branch_groups__get(sums, &start);
}

static int sum_functions(const struct branch_analysis *analysis, struct branch_groups *sums)
{
	const struct branch_profile *profile = analysis->profile;

	for (u32 i = 0; i < profile->nr_edges; i++) {
		struct function_sum *sum = function_at(sums, analysis, profile->edges[i].from);
		struct branch_tally tally = branch_tally__of_edge(profile, i);

		if (!sum)
			return -ENOMEM;
		branch_tally__add(&sum->tally, &tally);
		if (!branch_analysis__is_call(analysis, i))
			continue;
		sum = function_at(sums, analysis, profile->edges[i].to);
		if (!sum)
			return -ENOMEM;
		sum->calls += tally.count;
	}
	return 0;
}

/* Leaves *@total at 0 unless the samples show where time went. */
static int sum_time(const struct branch_analysis *analysis, struct branch_groups *sums,
		    double *total)
{
	const struct branch_profile *profile = analysis->profile;

	/* All that is known of a burst with no head is where it ended. */
	if (!profile->follows_time || profile->ignores_time || profile->has_headless)
		return 0;
	for (u32 i = 0; i < profile->nr_ips; i++) {
		struct function_sum *sum = function_at(sums, analysis, profile->ips[i].location);

		if (!sum)
			return -ENOMEM;
		sum->time += branch_profile__weight(profile, ips, i);
		*total += branch_profile__weight(profile, ips, i);
	}
	return 0;
}

static int name_functions(const struct branch_analysis *analysis, struct branch_table *table,
			  const struct branch_groups *sums)
{
	struct branch_place **places = branch_table__alloc(table, sums->nr * sizeof(void *));

	for (size_t i = 0; places && i < sums->nr; i++) {
		struct function_sum *sum = sums->items[i];

		sum->place = branch_table__alloc(table, sizeof(*sum->place));
		if (!sum->place)
			return -ENOMEM;
		*sum->place = branch_analysis__place(analysis, sum->start);
		places[i] = sum->place;
	}
	return places ? branch_places__tell_apart(places, sums->nr, table, analysis) : -ENOMEM;
}

static int add_functions(const struct branch_analysis *analysis, struct branch_table *table)
{
	double branches = branch_profile__total(analysis->profile, branches), time = 0;
	struct branch_groups sums = BRANCH_GROUPS(struct function_sum, tally);
	int err = sum_functions(analysis, &sums) ?: sum_time(analysis, &sums, &time) ?:
		  name_functions(analysis, table, &sums);

	for (size_t i = 0; i < sums.nr && !err; i++) {
		const struct function_sum *sum = sums.items[i];
		bool bounded = branch_symbols__find(analysis->symbols, sum->start).size;
		struct branch_cell *cell = branch_table__add_row(table);

		cell = branch_row__put(cell, branch_cell__ratio(sum->tally.weight, branches));
		cell = branch_row__put(cell, branch_cell__ratio(sum->time, time));
		cell = branch_row__put(cell, branch_cell__count(sum->tally.count));
		cell = branch_row__put(cell,
				       branch_cell__count_if(bounded || sum->calls, sum->calls));
		cell = branch_row__cost(cell, &sum->tally);
		cell = branch_row__put(cell, branch_cell__places(sum->place, 1));
		cell = branch_row__put(cell, branch_cell__text(sum->place->which));
		err = branch_row__object(cell, analysis, sum->start) ? 0 : -ENOMEM;
	}
	branch_groups__clear(&sums);
	return err;
}

const struct branch_view branch_view_function = {
	.name = "function",
	.title = "Hot functions",
	.needs = BRANCH_NEED_TIME,
	.columns = function_columns,
	.order = "share,count,time_share,function",
	.add_rows = add_functions,
};

static const struct branch_column line_columns[] = {
	BRANCH_COUNT_COLUMNS("count", "Count"),
	BRANCH_DIRECTION_COLUMNS,
	BRANCH_COST_COLUMNS,
	BRANCH_COLUMN("source", "Source", SOURCE),
	BRANCH_COLUMN("from", "Branch", PLACE),
	BRANCH_COLUMN(NULL, "Code", CODE, BRANCH_COLUMN_OPTIONAL),
	{ }
};

static double executions_weight(const struct branch_site *site)
{
	return site && branch_site__executions(site) ? site->taken_weight + site->passed_weight : 0;
}

static double weight(const struct branch_site *site)
{
	return fmax(site->tally.weight, executions_weight(site));
}

static int sum_lines(const struct branch_analysis *analysis, struct branch_groups *sums)
{
	bool any_line = false;

	for (size_t i = 0; i < analysis->sites.nr; i++) {
		const struct branch_site *site = &analysis->sites.sites[i];
		struct line_sum key = { }, *sum;

		key.line = branch_lines__find(analysis->lines, site->location);
		key.site = key.line ? NULL : site;
		any_line |= key.line != NULL;
		sum = branch_groups__get(sums, &key);
		if (!sum)
			return -ENOMEM;
		branch_tally__add(&sum->tally, &site->tally);
		if (!sum->hottest || weight(site) > weight(sum->hottest))
			sum->hottest = site;
		if (executions_weight(site) > executions_weight(sum->condition))
			sum->condition = site;
	}
	if (!any_line && analysis->sites.nr && !branch_lines__has_explained(analysis->lines))
		pr_warning("Warning: no source lines were found. %s\n",
			   "Build with -g, or install the debug files.");
	return 0;
}

static int add_lines(const struct branch_analysis *analysis, struct branch_table *table)
{
	struct branch_groups sums = BRANCH_GROUPS(struct line_sum, tally);
	int err = sum_lines(analysis, &sums);

	for (size_t i = 0; i < sums.nr && !err; i++) {
		const struct line_sum *sum = sums.items[i];
		const struct branch_site *shown = sum->condition ?: sum->hottest;
		struct branch_cell *cell;

		cell = begin_row(table, analysis->profile, &sum->tally);
		cell = branch_row__direction(cell, sum->condition);
		cell = branch_row__cost(cell, &sum->tally);
		cell = branch_row__put(cell, branch_cell__source(sum->line));
		err = branch_row__places(cell, table, analysis, &shown->location, 1) ? 0 : -ENOMEM;
	}
	branch_groups__clear(&sums);
	return err;
}

/* The last cells of a row of lines. */
struct quote {
	struct branch_cell source, branch, code;
};

static int compare_quotes(const void *left, const void *right)
{
	const struct branch_line *a = (*(struct quote * const *)left)->source.source;
	const struct branch_line *b = (*(struct quote * const *)right)->source.source;

	return strcmp(a->file, b->file) ?: branch_compare(a->number, b->number);
}

/* The @nr @quotes are of one file, and in its order. */
static int quote_file(const struct branch_analysis *analysis, struct branch_table *table,
		      struct quote **quotes, size_t nr)
{
	struct branch_binary *binary;
	struct branch_source_file file;
	char *code = NULL;
	int err = 0;

	binary = branch_binaries__resolve(analysis->profile->binaries,
					  quotes[0]->branch.places->location, NULL);
	branch_source_file__open(&file, binary, quotes[0]->source.source->file);
	/* A file that has changed would put other code beside the odds. */
	for (size_t i = 0; i < nr && !file.is_newer && !err; i++) {
		unsigned long number = quotes[i]->source.source->number;

		if (number != file.number) {
			if (!branch_source_file__read(&file, number))
				break;
			code = branch_table__copy(table, strim(file.text));
			err = code ? 0 : -ENOMEM;
		}
		quotes[i]->code = branch_cell__text(code);
	}
	branch_source_file__close(&file);
	return err;
}

static int quote_lines(const struct branch_analysis *analysis, struct branch_table *table,
		       size_t first, size_t nr_rows)
{
	struct quote **quotes = calloc(nr_rows + 1, sizeof(void *));
	int column = branch_table__column(table, "source"), err = 0;
	size_t nr = 0;

	if (!quotes)
		return branch_memory__exhausted();
	for (size_t row = first; row < first + nr_rows; row++) {
		quotes[nr] = (struct quote *)&table->rows[row][column];
		nr += quotes[nr]->source.known && !quotes[nr]->code.known;
	}
	qsort(quotes, nr, sizeof(void *), compare_quotes);
	for (size_t start = 0, end = 0; start < nr && !err; start = end) {
		const char *file = quotes[start]->source.source->file;

		while (end < nr && quotes[end]->source.source->file == file)
			end++;
		err = quote_file(analysis, table, quotes + start, end - start);
	}
	free(quotes);
	return err;
}

const struct branch_view branch_view_line = {
	.name = "line",
	.title = "Hot lines",
	.needs = BRANCH_NEED_UNTAKEN,
	.columns = line_columns,
	.order = "share,count,executions,from",
	.add_rows = add_lines,
	.finish_rows = quote_lines,
};

static const struct branch_column binary_columns[] = {
	BRANCH_COUNT_COLUMNS("count", "Branches"),
	BRANCH_COST_COLUMNS,
	BRANCH_COLUMN("dso", "Object", TEXT),
	{ }
};

static int add_binaries(const struct branch_analysis *analysis, struct branch_table *table)
{
	const struct branch_profile *profile = analysis->profile;
	const struct branch_sites *sites = &analysis->sites;
	struct branch_groups sums = BRANCH_GROUPS(struct binary_sum, tally);
	int err = 0;

	for (size_t i = 0; i < sites->nr && !err; i++) {
		struct binary_sum key = { }, *sum;

		key.binary = branch_binaries__resolve(profile->binaries, sites->sites[i].location,
						      NULL);
		sum = branch_groups__get(&sums, &key);
		if (sum)
			branch_tally__add(&sum->tally, &sites->sites[i].tally);
		else
			err = -ENOMEM;
	}
	for (size_t i = 0; i < sums.nr && !err; i++) {
		const struct binary_sum *sum = sums.items[i];
		struct branch_cell *cell = begin_row(table, profile, &sum->tally);

		cell = branch_row__cost(cell, &sum->tally);
		err = branch_row__put(cell, branch_cell__text(sum->binary->path)) ? 0 : -ENOMEM;
	}
	branch_groups__clear(&sums);
	return err;
}

const struct branch_view branch_view_binary = {
	.name = "binaries",
	.title = "Binaries",
	.columns = binary_columns,
	.order = "share,count,dso",
	.add_rows = add_binaries,
};

static const struct branch_column type_columns[] = {
	BRANCH_COUNT_COLUMNS("count", "Branches"),
	BRANCH_COST_COLUMNS,
	BRANCH_COLUMN("type", "Type", TEXT),
	{ }
};

static int add_types(const struct branch_analysis *analysis, struct branch_table *table)
{
	const struct branch_profile *profile = analysis->profile;
	struct branch_tally sums[PERF_BR_MAX] = { };

	for (u32 i = 0; i < profile->nr_edges; i++) {
		struct branch_tally tally = branch_tally__of_edge(profile, i);
		u8 type = analysis->sites.edge_types[i];

		branch_tally__add(&sums[type < PERF_BR_MAX ? type : PERF_BR_UNKNOWN], &tally);
	}
	for (int type = 0; type < PERF_BR_MAX; type++) {
		struct branch_cell *cell;

		if (!sums[type].count)
			continue;
		cell = begin_row(table, profile, &sums[type]);
		cell = branch_row__cost(cell, &sums[type]);
		if (!branch_row__put(cell, branch_cell__text(branch_type__name(type))))
			return -ENOMEM;
	}
	return 0;
}

const struct branch_view branch_view_type = {
	.name = "types",
	.title = "Branch types",
	.columns = type_columns,
	.order = "share,count,type",
	.add_rows = add_types,
};
