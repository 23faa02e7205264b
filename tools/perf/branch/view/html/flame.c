// SPDX-License-Identifier: GPL-2.0-only
/* Draws the stack view's rows as a flame graph. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include "branch/base/array.h"
#include "branch/view/html/sections.h"
#include "branch/view/views.h"
#include "util/hashmap.h"

/* A frame with less than this share is not drawn, nor one above this height. */
#define LEAST_SHARE	0.0005
#define MAX_DEPTH	256
/* Characters across a window of 1,280 pixels. A thin frame keeps some for when it is zoomed. */
#define GRAPH_COLUMNS	165
#define LEAST_COLUMNS	24

#define HINT	"Callers are on top. A click or Enter zooms, and Esc goes back; arrow keys move; " \
		"a double click or S opens the source. Grey code is in a binary with no source here."

struct flame {
	struct branch_sheet *sheet;
	struct branch_cell **rows;
	int share_column, count_column, stack_column;
	u32 height;
};

/* Counting from the outermost caller. NULL past the innermost frame. */
static const struct branch_place *frame(const struct flame *flame, const struct branch_cell *row,
					u32 depth)
{
	const struct branch_cell *stack = &row[flame->stack_column];

	return depth < stack->nr_places ? &stack->places[stack->nr_places - 1 - depth] : NULL;
}

static int compare_frames(const struct branch_place *a, const struct branch_place *b)
{
	if (!a || !b)
		return !!a - !!b;
	return branch_place__compare(a, b) ?: branch_compare(a->location, b->location);
}

static int compare_stacks(const void *left, const void *right, void *flame)
{
	const struct branch_cell * const *a = left, * const *b = right;

	for (u32 depth = 0;; depth++) {
		const struct branch_place *place = frame(flame, *a, depth);
		int order = compare_frames(place, frame(flame, *b, depth));

		if (order || !place)
			return order;
	}
}

static void draw_frame(struct flame *flame, const struct branch_place *place, u32 depth,
		       double left, double share, u64 count)
{
	struct branch_sheet *sheet = flame->sheet;
	struct branch_html *html = &sheet->html;
	size_t listing = html->find_listing(html, place);
	double x = 100 * left, width = 100 * share;
	FILE *out = html->out;

	fprintf(out, "<div data-x=\"%.5f\" data-w=\"%.5f\" data-d=\"%u\"", x, width, depth);
	if (listing)
		fprintf(out, " data-f=\"%zu\"", listing);
	else if (sheet->listings.nr && !branch_sheet__lists_binary(sheet, place->location))
		fputs(" class=\"foreign\"", out);
	fprintf(out, " style=\"left:%.3f%%;width:%.3f%%;--d:%u;--h:%zu\" title=\"", x, width, depth,
		place->symbol ? str_hash(place->symbol) % 35 + 10 : 0);
	branch_html__place(html, place);
	fprintf(out, ": %" PRIu64 " samples, %.2f%%\">", count, width);
	branch_html__short_place(html, place, max((int)(share * GRAPH_COLUMNS), LEAST_COLUMNS));
	fputs("</div>\n", out);
	flame->height = max(flame->height, depth + 1);
}

/* The rows from @first up to @end have the same frames below @depth. */
static void draw_level(struct flame *flame, size_t first, size_t end, u32 depth, double left)
{
	while (first < end && depth < MAX_DEPTH) {
		const struct branch_place *place = frame(flame, flame->rows[first], depth);
		size_t next = first;
		double share = 0;
		u64 count = 0;

		for (; next < end; next++) {
			const struct branch_cell *row = flame->rows[next];

			if (compare_frames(place, frame(flame, row, depth)))
				break;
			share += row[flame->share_column].real;
			count += row[flame->count_column].count;
		}
		if (place && share >= LEAST_SHARE) {
			draw_frame(flame, place, depth, left, share, count);
			draw_level(flame, first, next, depth + 1, left);
		}
		left += share;
		first = next;
	}
}

void branch_sheet__flame_graph(struct branch_sheet *sheet, int side)
{
	const struct branch_analysis *analysis = sheet->page->sides[side];
	struct branch_html *html = &sheet->html;
	struct flame flame = { .sheet = sheet };
	struct branch_table *table;

	if (!analysis->profile->nr_stacks)
		return;
	table = branch_view__table(&branch_view_stack, analysis, NULL);
	if (!table) {
		branch_html__fail(html, -ENOMEM);
		return;
	}
	flame.rows = table->rows;
	flame.share_column = branch_table__column(table, "share");
	flame.count_column = branch_table__column(table, "count");
	flame.stack_column = branch_table__column(table, "stack");
	if (table->nr_rows) {
		qsort_r(table->rows, table->nr_rows, sizeof(void *), compare_stacks, &flame);
		branch_html__section(html, "Flame graph", branch_sheet__side(sheet, side));
		fputs("<div class=\"flame\">\n", html->out);
		draw_level(&flame, 0, table->nr_rows, 0, 0);
		fprintf(html->out, "<p style=\"--d:%u\"></p></div>\n", flame.height);
		fputs("<p class=\"note\">" HINT "</p>\n", html->out);
	}
	branch_table__delete(table);
}
