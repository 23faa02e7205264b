// SPDX-License-Identifier: GPL-2.0-only
/* Lists the slowest requests, each of which opens to its times and its stacks. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "branch/base/array.h"
#include "branch/view/html/sections.h"
#include "branch/view/request.h"

#define DEFAULT_REQUESTS	50U
#define MOST_STACKS		8

static void write_bar(FILE *out, const struct branch_request_row *request, u64 longest)
{
	const struct {
		const char *kind;
		u64 ns;
	} parts[] = {
		{ request->has_waits ? "ran" : "either", request->latency - request->waiting },
		{ "slept", request->waiting - request->queued },
		{ "queued", request->queued },
	};

	fputs("<span class=\"times\">", out);
	for (size_t i = 0; i < (request->has_waits ? ARRAY_SIZE(parts) : 1); i++)
		fprintf(out, "<i class=\"%s\" style=\"width:%.2f%%\"></i>", parts[i].kind,
			100.0 * (request->has_waits ? parts[i].ns : request->latency) / longest);
	fputs("</span>", out);
}

static void write_stacks(struct branch_html *html, struct branch_table *table, size_t most)
{
	if (!table) {
		branch_html__fail(html, -ENOMEM);
		return;
	}
	if (table->nr_rows) {
		fputs("<div>", html->out);
		branch_html__table(html, table, NULL, most);
		fputs("</div>", html->out);
	}
	branch_table__delete(table);
}

static void write_request(struct branch_html *html, const struct branch_analysis *analysis,
			  const struct branch_request_row *request, u64 longest)
{
	FILE *out = html->out;
	char latency[32];

	fprintf(out, "<details class=\"request\"><summary><b>%s</b>",
		branch_duration__format(request->latency, latency, sizeof(latency)));
	write_bar(out, request, longest);
	fputs("<span class=\"label\">", out);
	if (request->label)
		branch_html__text(html, request->label);
	else
		fprintf(out, "thread %u", request->tid);
	fputs("</span></summary>\n", out);

	branch_request_row__print_times(request, html->draft);
	if (!request->nr_samples)
		fputs("No sample fell in it.", html->draft);
	branch_html__draft(html, "<p>", "</p>\n");
	fputs("<div class=\"stacks\">", out);
	write_stacks(html, branch_request_row__ran_in(request, analysis), MOST_STACKS);
	write_stacks(html, branch_request_row__blocked_in(request, analysis), SIZE_MAX);
	fputs("</div></details>\n", out);
}

static int compare_latencies(const void *left, const void *right)
{
	const struct branch_request_row *a = *(void * const *)left, *b = *(void * const *)right;

	return branch_compare(b->latency, a->latency) ?: branch_compare(a->start, b->start);
}

void branch_sheet__requests(struct branch_sheet *sheet, int side)
{
	const struct branch_analysis *analysis = sheet->page->sides[side];
	const struct branch_timings *timings = analysis->profile->timings;
	struct branch_html *html = &sheet->html;
	struct branch_request_row **rows;
	size_t nr;

	if (!timings || !timings->rows.nr)
		return;
	rows = memdup(timings->rows.items, timings->rows.nr * sizeof(void *));
	if (!rows) {
		branch_html__fail(html, branch_memory__exhausted());
		return;
	}
	qsort(rows, timings->rows.nr, sizeof(void *), compare_latencies);
	nr = min_t(size_t, timings->rows.nr, (sheet->page->top ?: DEFAULT_REQUESTS));

	branch_html__section(html, "Slowest requests", branch_sheet__side(sheet, side));
	fputs("<div class=\"list\">\n", html->out);
	for (size_t i = 0; i < nr; i++)
		write_request(html, analysis, rows[i], rows[0]->latency ?: 1);
	fprintf(html->out, "</div>\n<p class=\"note\">The slowest %zu of the %" PRIu64
		" that were kept. <i class=\"ran\"></i> running <i class=\"slept\"></i> asleep\n"
		"<i class=\"queued\"></i> waiting for a CPU</p>\n", nr, timings->kept);
	free(rows);
}
