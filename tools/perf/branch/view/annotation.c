// SPDX-License-Identifier: GPL-2.0-only
/* Finds the lines of a function's branches, and reads each of their files once, forwards. */
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include "branch/base/array.h"
#include "branch/binary/binary.h"
#include "branch/view/annotation.h"

#define CONTEXT_LINES	2UL

struct walk {
	void (*visit)(void *arg, const struct branch_annotated_line *line);
	void *arg;
	struct branch_source_file file;
	const char *file_name;
	/* The last line of this file that was visited, or 0. */
	unsigned long last;
};

static int compare_marks(const void *left, const void *right, void *own_file)
{
	const struct branch_mark *a = left, *b = right;

	if (a->line->file != b->line->file)
		return (b->line->file == own_file) - (a->line->file == own_file) ?:
		       strcmp(a->line->file, b->line->file);
	return branch_compare(a->line->number, b->line->number) ?:
	       branch_compare(a->site->location, b->site->location) ?: a->side - b->side;
}

static int add_marks(struct branch_annotation *annotation, const struct branch_analysis *analysis,
		     int side, u64 start)
{
	u64 size = branch_symbols__find(analysis->symbols, start).size ?: 1;
	double total = branch_profile__total(analysis->profile, branches);
	const struct branch_sites *sites = &analysis->sites;

	for (size_t i = branch_sites__first(sites, start);
	     i < sites->nr && sites->sites[i].location - start < size; i++) {
		const struct branch_site *site = &sites->sites[i];
		const struct branch_line *line;

		line = branch_lines__find(analysis->lines, site->location);
		if (!line || (!site->tally.count && !site->passed))
			continue;
		if (!branch_array__grow(&annotation->marks, annotation->nr_marks))
			return branch_memory__exhausted();
		annotation->marks[annotation->nr_marks++] = (struct branch_mark){
			line, site, side, total ? site->tally.weight / total : 0,
		};
	}
	return 0;
}

int branch_annotation__init(struct branch_annotation *annotation,
			    const struct branch_analysis * const *sides, int nr_sides, u64 start)
{
	const struct branch_line *own = branch_analysis__definition(sides[0], start);
	int err = 0;

	*annotation = (struct branch_annotation){
		.binary = branch_binaries__resolve(sides[0]->profile->binaries, start, NULL),
	};
	for (int side = 0; side < nr_sides && !err; side++)
		err = add_marks(annotation, sides[side], side, start);
	if (annotation->nr_marks)
		qsort_r(annotation->marks, annotation->nr_marks, sizeof(*annotation->marks),
			compare_marks, own ? (void *)own->file : NULL);
	return err;
}

void branch_annotation__exit(struct branch_annotation *annotation)
{
	zfree(&annotation->marks);
	annotation->nr_marks = 0;
}

bool branch_annotation__has_source(const struct branch_annotation *annotation)
{
	for (size_t i = 0; i < annotation->nr_marks; i++) {
		const char *name = annotation->marks[i].line->file;
		struct branch_source_file source;

		if (i && name == annotation->marks[i - 1].line->file)
			continue;
		branch_source_file__open(&source, annotation->binary, name);
		if (source.file) {
			branch_source_file__close(&source);
			return true;
		}
	}
	return false;
}

static void visit_line(struct walk *walk, unsigned long number, const struct branch_mark *marks,
		       size_t nr)
{
	struct branch_annotated_line line = {
		.file_name = walk->file_name,
		.file = &walk->file,
		.number = number,
		.begins_file = !walk->last,
		.follows_gap = walk->last && number > walk->last + 1,
		.marks = marks,
		.nr_marks = nr,
	};

	if (!branch_source_file__read(&walk->file, number) && !nr)
		return;
	for (size_t i = 0; i < nr; i++)
		line.shares[marks[i].side] += marks[i].share;
	walk->last = number;
	walk->visit(walk->arg, &line);
}

/* Visits the lines from @first up to @end, less those that have been. */
static void visit_context(struct walk *walk, unsigned long first, unsigned long end)
{
	for (unsigned long number = max(first, walk->last + 1); number < end; number++)
		visit_line(walk, number, NULL, 0);
}

/* Returns the first mark of the next file. */
static const struct branch_mark *walk_file(struct walk *walk, const struct branch_mark *mark,
					   const struct branch_mark *end)
{
	while (mark < end && mark->line->file == walk->file_name) {
		unsigned long number = mark->line->number, until = number + 1 + CONTEXT_LINES;
		const struct branch_mark *next = mark;

		for (; next < end && next->line->file == walk->file_name; next++) {
			if (next->line->number != number) {
				until = min(until, next->line->number);
				break;
			}
		}
		visit_context(walk, number - min(number, CONTEXT_LINES), number);
		visit_line(walk, number, mark, next - mark);
		visit_context(walk, number + 1, until);
		mark = next;
	}
	return mark;
}

void branch_annotation__walk(const struct branch_annotation *annotation,
			     void (*visit)(void *arg, const struct branch_annotated_line *line),
			     void *arg)
{
	const struct branch_mark *mark = annotation->marks;

	for (size_t done = 0; done < annotation->nr_marks; done = mark - annotation->marks) {
		struct walk walk = { .visit = visit, .arg = arg, .file_name = mark->line->file };

		branch_source_file__open(&walk.file, annotation->binary, walk.file_name);
		mark = walk_file(&walk, mark, annotation->marks + annotation->nr_marks);
		branch_source_file__close(&walk.file);
	}
}
