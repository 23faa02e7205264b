// SPDX-License-Identifier: GPL-2.0-only
/* Indexes a unit's functions in one pass, since libdw would search them all for each address. */
#include <stdlib.h>
#include <linux/kernel.h>
#include "branch/base/array.h"
#include "branch/base/compat.h"

#ifdef HAVE_LIBDW_SUPPORT
#include <dwarf.h>
#include "branch/binary/scopes.h"

#define MAX_NESTING		1000
/* DW_AT_GNU_discriminator, which older headers lack. */
#define AT_DISCRIMINATOR	0x2136

struct branch_scope_span {
	u64 start, end;
	struct branch_scope *scope;
	size_t order;	/* of reading, in which a function precedes those inlined into it */
	/* The last span before this one that reaches its start, or NULL. */
	const struct branch_scope_span *outer;
};

/* Makes *@scope the function @die, which the old *@scope holds, if it has any code. */
static bool add_scope(struct branch_scopes *scopes, Dwarf_Die *die, struct branch_scope **scope)
{
	struct branch_scope *added = NULL;
	Dwarf_Addr base, start, end;
	ptrdiff_t next = 0;

	while ((next = dwarf_ranges(die, next, &base, &start, &end)) > 0) {
		/* The linker leaves the code that it discarded at address 0. */
		if (!start || start >= end)
			continue;
		if (!added) {
			added = malloc(sizeof(*added));
			if (!added)
				return false;
			*added = (struct branch_scope){
				.die = *die, .caller = *scope, .next = scopes->list,
			};
			*scope = scopes->list = added;
		}
		if (!branch_array__grow(&scopes->spans, scopes->nr_spans))
			return false;
		scopes->spans[scopes->nr_spans] =
			(struct branch_scope_span){ start, end, added, scopes->nr_spans, NULL };
		scopes->nr_spans++;
	}
	return !next;
}

static bool add_children(struct branch_scopes *scopes, Dwarf_Die *parent,
			 struct branch_scope *caller, int nesting)
{
	bool is_whole = true;
	Dwarf_Die die;
	int end;

	if (nesting > MAX_NESTING)
		return false;
	for (end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);
		struct branch_scope *scope = tag == DW_TAG_subprogram ? NULL : caller;

		if (tag == DW_TAG_subprogram || (tag == DW_TAG_inlined_subroutine && caller))
			is_whole &= add_scope(scopes, &die, &scope);
		is_whole &= add_children(scopes, &die, scope, nesting + 1);
	}
	return is_whole && end > 0;
}

static int compare_spans(const void *left, const void *right)
{
	const struct branch_scope_span *a = left, *b = right;

	return branch_array__compare(a, b) ?: branch_compare(a->order, b->order);
}

static const struct branch_scope_span *around(const struct branch_scope_span *span, u64 address)
{
	while (span && span->end <= address)
		span = span->outer;
	return span;
}

bool branch_scopes__read(struct branch_scopes *scopes, Dwarf_Die *unit)
{
	bool is_whole = add_children(scopes, unit, NULL, 0);
	struct branch_scope_span *spans = scopes->spans;

	if (spans)
		qsort(spans, scopes->nr_spans, sizeof(*spans), compare_spans);
	for (size_t i = 1; spans && i < scopes->nr_spans; i++)
		spans[i].outer = around(&spans[i - 1], spans[i].start);
	return is_whole;
}

void branch_scopes__exit(struct branch_scopes *scopes)
{
	while (scopes->list) {
		struct branch_scope *scope = scopes->list;

		scopes->list = scope->next;
		free(scope);
	}
	free(scopes->spans);
}

struct branch_scope *branch_scopes__find(const struct branch_scopes *scopes, Dwarf_Addr address)
{
	size_t nr = branch_array__count_to(scopes->spans, scopes->nr_spans, start, address);
	const struct branch_scope_span *span = nr ? around(&scopes->spans[nr - 1], address) : NULL;

	return span ? span->scope : NULL;
}

static const char *inherited_text(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static unsigned int own_number(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) ? 0 : number;
}

static const struct branch_source_frame *function_of(struct branch_scope *scope)
{
	struct branch_source_frame *function = &scope->function;

	if (scope->is_described)
		return function;
	scope->is_described = true;
	function->symbol = inherited_text(&scope->die, DW_AT_linkage_name) ?:
			   inherited_text(&scope->die, DW_AT_MIPS_linkage_name) ?:
			   inherited_text(&scope->die, DW_AT_name) ?: "";
	function->file = dwarf_decl_file(&scope->die) ?: "";
	dwarf_decl_line(&scope->die, &function->first_line);
	return function;
}

bool branch_scopes__describe(const struct branch_scopes *scopes, Dwarf_Addr address,
			     Dwarf_Line *line, struct branch_line_row *row)
{
	struct branch_scope *scope = branch_scopes__find(scopes, address);
	unsigned int discriminator = 0;
	int number = 0;

	/* Older libdws refuse a line table that has pseudo-probes for discriminators. */
	dwarf_lineno(line, &number);
	dwarf_linediscriminator(line, &discriminator);
	for (row->depth = 0; scope && row->depth < BRANCH_MAX_INLINED; scope = scope->caller) {
		struct branch_source_frame *frame = &row->frames[row->depth++];

		*frame = *function_of(scope);
		frame->line = number;
		frame->discriminator = discriminator;
		number = own_number(&scope->die, DW_AT_call_line);
		discriminator = own_number(&scope->die, AT_DISCRIMINATOR);
	}
	return row->depth && !scope;
}
#endif /* HAVE_LIBDW_SUPPORT */
