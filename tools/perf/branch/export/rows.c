// SPDX-License-Identifier: GPL-2.0-only
/* Picks a target's rows out of the count table, sorts them, adds up equal ones and prints them. */
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include "branch/analysis/code.h"
#include "branch/base/array.h"
#include "branch/binary/image.h"
#include "branch/export/rows.h"
#include "branch/profile/weights.h"

#define RADIX		256
#define SMALL_SORT	48

/* Each half of the key is a place: 0 outside the target, else 1 more than the way into its code. */
struct line {
	u64 key;
	u32 row;
};

static u32 place(const struct branch_target *target, u64 location)
{
	u64 address;

	if (!branch_target__address(target, location, &address))
		return 0;
	return address - target->image->code->address + 1;
}

static u64 place_address(const struct branch_target *target, u32 place)
{
	return target->image->code->address + place - 1;
}

static bool begins_locally(const struct branch_target *target, const struct branch_range *range,
			   u32 start, struct branch_code *code)
{
	const struct branch_extent *function;
	const struct branch_edge *edge;
	u32 source;
	u8 type;

	/* Nothing shows that a call returned to where a burst began. */
	if (range->edge == BRANCH_NO_EDGE)
		return true;
	edge = &target->shares->profile->edges[range->edge];
	source = place(target, edge->from);
	/* After an interrupt the function goes on: no call has returned. */
	if (!source)
		return branch_target__is_interrupted(target, edge);
	function = branch_image__function(target->image, place_address(target, start));
	if (function)
		return place_address(target, source) - function->address < function->size;
	/* In code with no size, such as _init, a jump must not pass for a return. */
	branch_code__decode(code, edge->from, &type);
	return type == PERF_BR_COND || type == PERF_BR_UNCOND || type == PERF_BR_IND;
}

static bool is_edges(enum branch_rows rows)
{
	return rows <= BRANCH_ROWS_EDGES;
}

/* The key of a row, or 0 if it does not belong among the @rows. */
static u64 row_key(const struct branch_target *target, const struct branch_section *section,
		   u32 row, struct branch_code *code)
{
	enum branch_rows rows = section->rows;
	const struct branch_profile *profile = target->shares->profile;
	u32 first, second;

	if (rows == BRANCH_ROWS_IPS)
		return (u64)place(target, profile->ips[row].location) << 32;
	if (is_edges(rows)) {
		first = place(target, profile->edges[row].from);
		second = place(target, profile->edges[row].to);
		if ((!first && rows == BRANCH_ROWS_INNER_EDGES) ||
		    (!second && rows != BRANCH_ROWS_EDGES))
			return 0;
		if (!first != !second &&
		    branch_target__is_interrupted(target, &profile->edges[row]))
			return 0;
		return (u64)first << 32 | second;
	}
	first = place(target, profile->ranges[row].start);
	second = first ? place(target, profile->ranges[row].end) : 0;
	if (!second || second < first)
		return 0;
	if (section->skips_plt &&
	    branch_build__in_plt(&target->build, place_address(target, first)))
		return 0;
	if (rows != BRANCH_ROWS_RANGES &&
	    (rows == BRANCH_ROWS_LOCAL_RANGES) !=
	    begins_locally(target, &profile->ranges[row], first, code))
		return 0;
	return (u64)first << 32 | second;
}

static void insertion_sort(struct line *lines, u32 nr)
{
	for (u32 i = 1; i < nr; i++) {
		struct line line = lines[i];
		u32 at = i;

		for (; at && lines[at - 1].key > line.key; at--)
			lines[at] = lines[at - 1];
		lines[at] = line;
	}
}

/* A radix sort in place: qsort() is slower, and takes a copy of the array. */
static void sort_lines(struct line *lines, u32 nr)
{
	u32 next[RADIX], end[RADIX] = {};
	u64 differ = 0;
	int shift;

	if (nr <= SMALL_SORT) {
		insertion_sort(lines, nr);
		return;
	}
	for (u32 i = 1; i < nr; i++)
		differ |= lines[i].key ^ lines->key;
	if (!differ)
		return;
	shift = max(56 - __builtin_clzll(differ), 0);
	for (u32 i = 0; i < nr; i++)
		end[(u8)(lines[i].key >> shift)]++;
	for (u32 digit = 0, total = 0; digit < RADIX; digit++) {
		next[digit] = total;
		total += end[digit];
		end[digit] = total;
	}
	for (u32 digit = 0, start = 0; digit < RADIX; start = end[digit++]) {
		while (next[digit] < end[digit]) {
			struct line line = lines[next[digit]];
			u32 home = next[(u8)(line.key >> shift)]++;

			if ((u8)(line.key >> shift) != digit) {
				lines[next[digit]] = lines[home];
				lines[home] = line;
			}
		}
		sort_lines(lines + start, end[digit] - start);
	}
}

/* printf() would take longer than all the rest of an export. */
static __always_inline char *put_number(char *to, u64 value, unsigned int base)
{
	char digits[20], *first = digits + sizeof(digits);

	do {
		*--first = "0123456789abcdef"[value % base];
		value /= base;
	} while (value);
	while (first < digits + sizeof(digits))
		*to++ = *first++;
	return to;
}

static void print_line(const struct branch_section *section, const struct branch_target *target,
		       u64 key, u64 count, u64 mispredicted, FILE *out)
{
	char text[128], *end = section->prefix ? stpcpy(text, section->prefix) : text;

	for (const char *c = section->layout; *c; c++) {
		u32 at = *c == 'F' ? key >> 32 : key;

		if (*c == 'F' || *c == 'S')
			end = put_number(end, (at ? place_address(target, at) : section->outside) -
					      section->base, 16);
		else if (*c == 'C' || *c == 'M')
			end = put_number(end, *c == 'C' ? count : mispredicted, 10);
		else
			*end++ = *c;
	}
	*end++ = '\n';
	fwrite(text, 1, end - text, out);
}

static void print_lines(const struct branch_section *section, const struct branch_target *target,
			const struct line *lines, u32 nr, FILE *out)
{
	const struct branch_profile *profile = target->shares->profile;
	double scale = section->rows == BRANCH_ROWS_IPS ? branch_profile__scale(profile, samples) :
							  branch_profile__scale(profile, branches);
	double count = 0, mispredicted = 0;

	for (u32 i = 0; i < nr; i++) {
		u32 row = lines[i].row, ahead = lines[min(i + 16, nr - 1)].row;

		if (is_edges(section->rows)) {
			const struct branch_edge *edge = &profile->edges[row];
			double weight = branch_profile__weight(profile, edges, row);

			__builtin_prefetch(&profile->edges[ahead].count);
			count += weight;
			if (edge->mispredicted)
				mispredicted += weight / edge->count * edge->mispredicted;
		} else if (section->rows == BRANCH_ROWS_IPS) {
			count += branch_profile__weight(profile, ips, row);
		} else {
			__builtin_prefetch(&profile->ranges[ahead].count);
			count += branch_profile__weight(profile, ranges, row);
		}
		if (i + 1 < nr && lines[i + 1].key == lines[i].key)
			continue;
		print_line(section, target, lines[i].key, branch_weight__round(scale * count),
			   branch_weight__round(scale * mispredicted), out);
		count = 0;
		mispredicted = 0;
	}
}

int branch_section__write(const struct branch_section *section, const struct branch_target *target,
			  FILE *out)
{
	const struct branch_profile *profile = target->shares->profile;
	u32 nr_rows = is_edges(section->rows) ? profile->nr_edges :
		      section->rows == BRANCH_ROWS_IPS ? profile->nr_ips : profile->nr_ranges;
	struct line *lines = calloc(nr_rows + 1, sizeof(*lines));
	struct branch_code code = { .binaries = profile->binaries };
	u32 nr = 0, distinct = 0;

	if (!lines)
		return branch_memory__exhausted();
	for (u32 row = 0; row < nr_rows; row++) {
		lines[nr] = (struct line){ row_key(target, section, row, &code), row };
		nr += lines[nr].key != 0;
	}
	sort_lines(lines, nr);
	for (u32 i = 0; i < nr; i++)
		distinct += !i || lines[i].key != lines[i - 1].key;
	if (section->has_length)
		fprintf(out, "%u\n", distinct);
	print_lines(section, target, lines, nr, out);
	free(lines);
	return 0;
}
