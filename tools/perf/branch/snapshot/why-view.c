// SPDX-License-Identifier: GPL-2.0-only
/* Prints the causes of a function's failures, the commonest first, as text or as JSON. */
#include <inttypes.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "branch/base/array.h"
#include "branch/base/text.h"
#include "branch/binary/binary.h"
#include "branch/binary/lines.h"
#include "branch/snapshot/why.h"
#include "branch/view/json.h"
#include "branch/view/source-file.h"
#include "branch/view/table.h"
#include "util/strbuf.h"

#define MARGIN		4
#define INDENT		2
#define TEXT_SIZE	(BRANCH_MAX_LINE_BYTES + BRANCH_TAB_WIDTH)
/* The statement that a condition guards begins within this many lines of it. */
#define GUARDED_LINES	2

/* All that is shown of a location. */
struct spot {
	struct branch_place place;
	const struct branch_line *line;
	/* The line's text if its file is here, or else the instructions. */
	char text[TEXT_SIZE];
	bool has_source, is_stale;
};

static bool read_source(const struct branch_why *why, u64 location, const struct branch_line *line,
			unsigned int offset, struct spot *spot)
{
	struct branch_binary *binary =
		branch_binaries__resolve(why->view->binaries, location, NULL);
	struct branch_source_file source;
	bool found;

	branch_source_file__open(&source, binary, line->file);
	found = branch_source_file__read(&source, line->number + offset);
	strlcpy(spot->text, strim(source.text), sizeof(spot->text));
	spot->is_stale = source.is_newer;
	branch_source_file__close(&source);
	return found;
}

static void disassemble(struct branch_why *why, struct branch_why_test test, char text[TEXT_SIZE])
{
	size_t length = 0;

	*text = '\0';
	if (test.comparison &&
	    branch_listing__format(&why->listing, test.comparison, text, TEXT_SIZE / 2))
		length = strlen(strcat(text, "; "));
	branch_listing__format(&why->listing, test.location, text + length, TEXT_SIZE - length);
}

static void find_spot(struct branch_why *why, struct branch_why_test test, struct spot *spot)
{
	*spot = (struct spot){};
	spot->line = branch_snapshot_view__describe(why->view, test.location, &spot->place);
	spot->has_source = spot->line && read_source(why, test.location, spot->line, 0, spot);
	if (!spot->has_source)
		disassemble(why, test, spot->text);
}

static bool has_word(const char *text, const char *word)
{
	for (const char *at = text; (at = strstr(at, word)); at++) {
		char after = at[strlen(word)];

		if ((at == text || (!isalnum(at[-1]) && at[-1] != '_')) && !isalnum(after) &&
		    after != '_')
			return true;
	}
	return false;
}

static bool source_names(struct branch_why *why, u64 location, const char *name)
{
	const struct branch_line *line = location ? branch_lines__find(why->view->lines, location) :
						    NULL;
	struct spot spot;

	for (int offset = 0; line && offset <= GUARDED_LINES; offset++) {
		if (read_source(why, location, line, offset, &spot) && has_word(spot.text, name))
			return true;
	}
	return false;
}

/* Libraries number their errors as they like. Only the kernel or the source says it is an errno. */
static const char *errno_of(struct branch_why *why, const struct branch_why_row *row)
{
	const char *name = row->retval.name ? branch_errno__name(llabs((s64)row->value)) : NULL;
	bool is_kernels = strstarts(row->probe, "kernel:") && (s64)row->value < 0;

	if (!name || row->is_errno || is_kernels || source_names(why, row->origin, name) ||
	    source_names(why, row->last_test.location, name))
		return name;
	return NULL;
}

static void print_place(FILE *out, const struct branch_place *place)
{
	struct strbuf text = STRBUF_INIT;

	if (!branch_place__format(place, &text))
		fputs(text.buf, out);
	strbuf_release(&text);
}

static void print_where(FILE *out, const struct spot *spot)
{
	if (!spot->line) {
		print_place(out, &spot->place);
		return;
	}
	branch_text__print(out, branch_path__file_name(spot->line->file));
	fprintf(out, ":%lu", spot->line->number);
}

static void print_function(struct branch_why *why, u64 location)
{
	struct branch_place place;

	branch_snapshot_view__describe(why->view, location, &place);
	if (place.symbol)
		place.offset = 0;
	print_place(why->view->out, &place);
}

static void print_spot(FILE *out, const struct spot *spot, bool names_function)
{
	const char *function = spot->line ? spot->line->function ?: spot->place.symbol : NULL;

	print_where(out, spot);
	if (names_function && function) {
		fputs(" in ", out);
		branch_text__print(out, function);
	}
	if (*spot->text) {
		fputs(names_function ? ":  " : "  ", out);
		branch_text__print(out, spot->text);
	}
}

static void print_count(FILE *out, u64 count, const char *one, const char *many)
{
	fprintf(out, "%" PRIu64 " %s", count, count == 1 ? one : many);
}

static void print_call(struct branch_why *why, const struct branch_outline_item *item,
		       const struct spot *spot)
{
	FILE *out = why->view->out;

	print_where(out, spot);
	fputs("  calls ", out);
	print_function(why, item->other);
	if (item->kind == BRANCH_OUTLINE_DESCENT)
		return;
	if (item->gap.gap) {
		fputs(", with a gap: ", out);
		branch_snapshot_view__print_gap(why->view, &item->gap);
	} else if (item->count) {
		fputs(" (", out);
		print_count(out, item->count, "branch)", "branches)");
	}
}

static void print_item(struct branch_why *why, const struct branch_outline_item *item)
{
	bool is_test = item->kind == BRANCH_OUTLINE_TEST;
	FILE *out = why->view->out;
	struct spot spot = {};

	if (item->location)
		find_spot(why,
			  (struct branch_why_test){ item->location, is_test ? item->other : 0 },
			  &spot);
	switch (item->kind) {
	case BRANCH_OUTLINE_FRAME:
		print_function(why, item->location);
		break;
	case BRANCH_OUTLINE_TEST:
		print_spot(out, &spot, false);
		if (!spot.has_source && item->is_taken)
			fputs(", taken", out);
		break;
	case BRANCH_OUTLINE_SYSCALL:
		print_where(out, &spot);
		fputs("  system call", out);
		break;
	case BRANCH_OUTLINE_GAP:
		fputs("gap: ", out);
		branch_snapshot_view__print_gap(why->view, &item->gap);
		break;
	case BRANCH_OUTLINE_LOOP:
		print_where(out, &spot);
		fputs("  loop: ", out);
		print_count(out, item->count, "lap, then", "laps, then");
		break;
	case BRANCH_OUTLINE_EARLIER:
		fprintf(out, "... %u tests and calls", item->count);
		break;
	case BRANCH_OUTLINE_DEEPER:
		fputs("... ", out);
		print_count(out, item->count, "frame", "frames");
		break;
	default:
		print_call(why, item, &spot);
	}
	fputc('\n', out);
}

static bool is_verified(const struct branch_why_row *row)
{
	return row->decision.location;
}

/* A line of source says the same for each of the jumps that it was compiled to. */
static bool repeats_line(struct branch_why *why, const struct branch_outline_item *item)
{
	struct spot spot;

	if (item[0].kind != BRANCH_OUTLINE_TEST || item[1].kind != BRANCH_OUTLINE_TEST)
		return false;
	find_spot(why, (struct branch_why_test){ item->location, 0 }, &spot);
	return spot.has_source &&
	       spot.line == branch_lines__find(why->view->lines, item[1].location);
}

static void print_outline(struct branch_why *why, const struct branch_why_row *row)
{
	bool is_decided = is_verified(row) && row->basis != BRANCH_BASIS_UNTESTED;
	const struct branch_outline *outline = &row->outline;

	for (size_t i = 0; i < outline->nr; i++) {
		const struct branch_outline_item *item = &outline->items[i];
		bool is_last = i + 1 == outline->nr;
		int depth = item->depth + (item->kind != BRANCH_OUTLINE_FRAME);

		/* The name of a callee is in the line that calls it. */
		if ((!is_last && repeats_line(why, item)) ||
		    (item->kind == BRANCH_OUTLINE_FRAME && i &&
		     item[-1].kind == BRANCH_OUTLINE_DESCENT))
			continue;
		fprintf(why->view->out, "%-*s", MARGIN + INDENT * depth,
			is_last && is_decided ? " =>" : "");
		print_item(why, item);
	}
}

static void print_labelled(struct branch_why *why, const char *label, struct branch_why_test test)
{
	struct spot spot;

	find_spot(why, test, &spot);
	fprintf(why->view->out, "  %-7s", label);
	print_spot(why->view->out, &spot, true);
	fputs(spot.has_source && spot.is_stale ? "  (changed since the build)\n" : "\n",
	      why->view->out);
}

static void print_jumps(struct branch_why *why, const struct branch_why_row *row)
{
	FILE *out = why->view->out;
	struct spot spot;

	if (!row->jumps[1].count)
		return;
	for (int i = 0; i < BRANCH_WHY_MAX_JUMPS && row->jumps[i].count; i++) {
		branch_snapshot_view__describe(why->view, row->jumps[i].test.location, &spot.place);
		disassemble(why, row->jumps[i].test, spot.text);
		fprintf(out, "         %" PRIu64 " at ", row->jumps[i].count);
		print_place(out, &spot.place);
		fprintf(out, ":  %s\n", spot.text);
	}
}

static void print_cause(struct branch_why *why, const struct branch_why_row *row)
{
	FILE *out = why->view->out;

	print_labelled(why, "Cause:", row->decision);
	print_jumps(why, row);
	if (row->basis == BRANCH_BASIS_UNTESTED)
		fputs("         The value is made or read here, and no test decided it.\n", out);
	else if (row->departure.location)
		print_labelled(why, "Since:", row->departure);
	else if (row->basis == BRANCH_BASIS_LEADS)
		fputs("         This led to the value. No call that succeeded shows the other way.\n",
		      out);
	if (row->syscall)
		fputs("         It tests what came of a system call.\n", out);
	if (row->gap.gap) {
		fputs("         It tests a value from a gap: ", out);
		branch_snapshot_view__print_gap(why->view, &row->gap);
		fputs(".\n", out);
	}
}

static void print_sequel(struct branch_why *why, const struct branch_why_row *row)
{
	u64 last = row->nr_links ? row->links[row->nr_links - 1].location : row->decision.location;

	for (unsigned int i = 0; i < row->nr_links; i++)
		print_labelled(why, i ? "" : "Then:", row->links[i]);
	if (row->last_test.location && row->last_test.location != last)
		print_labelled(why, row->nr_links ? "" : "Then:", row->last_test);
}

static bool has_many_probes(const struct branch_why *why)
{
	struct branch_why_row **rows = (void *)why->rows.items;

	for (size_t i = 1; i < why->rows.nr; i++) {
		if (rows[i]->probe != rows[0]->probe)
			return true;
	}
	return false;
}

void branch_why__print_result(struct branch_why *why, const struct branch_why_row *row)
{
	struct branch_value retval = row->retval;
	const char *name = errno_of(why, row);
	FILE *out = why->view->out;

	print_count(out, row->count, "call", "calls");
	if (has_many_probes(why)) {
		fputs(" of ", out);
		branch_text__print(out, row->probe);
	}
	fputs(retval.name ? " returned " : " matched", out);
	retval.text = NULL;
	if (retval.name)
		branch_value__print(&retval, out);
	if (name)
		fprintf(out, " (%s%s)", (s64)row->value < 0 ? "-" : "", name);
}

void branch_why__print_decision(struct branch_why *why, const struct branch_why_row *row)
{
	struct spot spot;

	if (!is_verified(row)) {
		fputs("Not verified", why->view->out);
		return;
	}
	find_spot(why, row->decision, &spot);
	print_spot(why->view->out, &spot, true);
}

void branch_why__print_explanation(struct branch_why *why, const struct branch_why_row *row)
{
	FILE *out = why->view->out;

	if (is_verified(row)) {
		print_cause(why, row);
	} else if (row->gap.gap && row->basis != BRANCH_BASIS_AMBIGUOUS) {
		fputs("  Not verified: the cause lies in a gap: ", out);
		branch_snapshot_view__print_gap(why->view, &row->gap);
		fputs(".\n", out);
	} else {
		fprintf(out, "  Not verified: %s.\n", row->basis == BRANCH_BASIS_AMBIGUOUS ?
			"the path does not show which conditional move chose the value" :
			"the path does not show where the value came from");
	}
	print_outline(why, row);
	print_sequel(why, row);
}

static void print_others(const struct branch_why *why)
{
	FILE *out = why->view->out;

	for (int i = 0; i < BRANCH_WHY_MAX_VALUES && why->others[i].count; i++) {
		fputs(i ? ", " : "They returned ", out);
		branch_value__print(&why->others[i].value, out);
		fputs(" (", out);
		print_count(out, why->others[i].count, "call)", "calls)");
	}
	if (why->others[0].count)
		fprintf(out, "%s.\nSay which are failures, as in: --filter 'retval != 0'\n",
			why->nr_other_values ? " and more" : "");
}

void branch_why__print_totals(struct branch_why *why, const struct branch_why_totals *totals)
{
	FILE *out = why->view->out;

	branch_text__print(out, totals->function);
	fputs(": ", out);
	print_count(out, totals->calls, "call", "calls");
	fprintf(out, ", %" PRIu64 " failed\n", totals->matched);
	if (!totals->matched)
		print_others(why);
}

static void print_text(struct branch_why *why, const struct branch_why_totals *totals)
{
	FILE *out = why->view->out;

	branch_why__print_totals(why, totals);
	for (size_t i = 0; i < why->rows.nr; i++) {
		fputc('\n', out);
		branch_why__print_result(why, why->rows.items[i]);
		fputc('\n', out);
		branch_why__print_explanation(why, why->rows.items[i]);
	}
	if (why->nr_unlisted)
		fprintf(out, "\nNot listed, as lost or beyond %d rows: %" PRIu64 "\n",
			BRANCH_WHY_MAX_ROWS, why->nr_unlisted);
}

static void spot_json(struct branch_why *why, struct branch_json *json, const char *key,
		      struct branch_why_test test)
{
	char line[NAME_MAX + BRANCH_DIGITS_SIZE + 1];
	struct spot spot;
	u64 offset;

	if (!test.location) {
		branch_json__null(json, key);
		return;
	}
	find_spot(why, test, &spot);
	if (spot.line)
		scnprintf(line, sizeof(line), "%s:%lu", branch_path__file_name(spot.line->file),
			  spot.line->number);
	branch_json__begin_object(json, key);
	branch_json__string(json, "dso", spot.place.dso);
	branch_json__string(json, "symbol", spot.place.symbol);
	branch_json__u64(json, "offset", spot.place.offset);
	branch_binaries__resolve(why->view->binaries, test.location, &offset);
	branch_json__u64(json, "file_offset", offset);
	branch_json__string(json, "line", spot.line ? line : NULL);
	branch_json__string(json, "file", spot.line ? spot.line->file : NULL);
	branch_json__string(json, "function", spot.line ? spot.line->function : NULL);
	branch_json__string(json, "text", spot.has_source ? spot.text : NULL);
	branch_json__end_object(json);
}

/* The calls that lead to the cause, innermost first. */
static void stack_json(struct branch_why *why, struct branch_json *json,
		       const struct branch_why_row *row)
{
	branch_json__begin_array(json, "stack");
	if (is_verified(row))
		spot_json(why, json, NULL, row->decision);
	for (size_t i = row->outline.nr; i-- && is_verified(row);) {
		if (row->outline.items[i].kind == BRANCH_OUTLINE_DESCENT)
			spot_json(why, json, NULL,
				  (struct branch_why_test){ row->outline.items[i].location, 0 });
	}
	branch_json__end_array(json);
}

static void jumps_json(struct branch_why *why, struct branch_json *json,
		       const struct branch_why_row *row)
{
	branch_json__begin_array(json, "jumps");
	for (int i = 0; i < BRANCH_WHY_MAX_JUMPS && row->jumps[i].count && is_verified(row); i++) {
		branch_json__begin_object(json, NULL);
		branch_json__u64(json, "count", row->jumps[i].count);
		spot_json(why, json, "place", row->jumps[i].test);
		branch_json__end_object(json);
	}
	branch_json__end_array(json);
}

static int row_json(struct branch_why *why, struct branch_json *json,
		    const struct branch_why_row *row)
{
	static const char * const bases[] = {
		[BRANCH_BASIS_UNKNOWN] = NULL, [BRANCH_BASIS_AMBIGUOUS] = NULL,
		[BRANCH_BASIS_DIVERGES] = "diverges", [BRANCH_BASIS_LEADS] = "leads",
		[BRANCH_BASIS_UNTESTED] = "untested",
	};
	struct branch_value retval = row->retval;
	struct branch_snapshot first = row->first;
	int err;

	branch_json__begin_object(json, NULL);
	branch_json__u64(json, "count", row->count);
	branch_json__string(json, "probe", row->probe);
	retval.text = errno_of(why, row);
	branch_value__result_json(retval.name ? &retval : NULL, json);
	branch_json__bool(json, "verified", is_verified(row));
	spot_json(why, json, "cause", row->decision);
	jumps_json(why, json, row);
	branch_json__string(json, "basis", bases[row->basis]);
	branch_json__string(json, "gap", row->gap.gap ? branch_gap__name(row->gap.gap) : NULL);
	branch_json__begin_array(json, "then");
	for (unsigned int i = 0; i < row->nr_links; i++)
		spot_json(why, json, NULL, row->links[i]);
	branch_json__end_array(json);
	spot_json(why, json, "since", row->departure);
	spot_json(why, json, "guard", row->last_test);
	stack_json(why, json, row);
	branch_json__u64(json, "pid", first.pid);
	branch_json__u64(json, "tid", first.tid);
	branch_json__u64(json, "branches_before", row->branches_before);
	branch_json__u64(json, "branches_after", row->branches_after);
	first.route = &row->route;
	err = branch_snapshot_view__branches_json(why->view, &first, json);
	branch_json__end_object(json);
	return err;
}

static int print_json(struct branch_why *why, const struct branch_why_totals *totals)
{
	struct branch_json json = { .out = why->view->out, .wrap_depth = 2 };
	int err = 0;

	branch_json__begin_object(&json, NULL);
	branch_json__string(&json, "function", totals->function);
	branch_json__string(&json, "source", totals->source);
	branch_json__u64(&json, "calls", totals->calls);
	branch_json__u64(&json, "matched", totals->matched);
	branch_json__u64(&json, "unlisted", why->nr_unlisted);
	branch_json__begin_array(&json, "rows");
	for (size_t i = 0; i < why->rows.nr && !err; i++)
		err = row_json(why, &json, why->rows.items[i]);
	branch_json__end_array(&json);
	branch_json__end_object(&json);
	return err;
}

static int compare_rows(const void *left, const void *right)
{
	const struct branch_why_row *a = *(void * const *)left, *b = *(void * const *)right;

	return branch_compare(b->count, a->count) ?: branch_compare(a->first.time, b->first.time);
}

void branch_why__sort(struct branch_why *why)
{
	if (why->rows.nr)
		qsort(why->rows.items, why->rows.nr, sizeof(*why->rows.items), compare_rows);
}

int branch_why__print(struct branch_why *why, const struct branch_why_totals *totals)
{
	int err = 0;

	if (why->view->json)
		err = print_json(why, totals);
	else
		print_text(why, totals);
	return err ?: branch_snapshot_view__flush(why->view);
}
