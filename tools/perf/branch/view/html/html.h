/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One HTML page that needs no other file, and the parts that any page has. Every name and line
 * of source goes through branch_html__text().
 */
#ifndef PERF_BRANCH_VIEW_HTML_HTML_H
#define PERF_BRANCH_VIEW_HTML_HTML_H

#include "branch/space/provenance.h"
#include "branch/view/table.h"
#include "util/strbuf.h"

struct branch_html {
	FILE *out;
	/* For plain text, which branch_html__draft() then puts on the page. */
	FILE *draft;
	/* The first failure, after its message. Writing may go on, and is thrown away. */
	int err;
	/* If set, gives the number from 1 of the listing that a place is in, or 0. */
	size_t (*find_listing)(struct branch_html *html, const struct branch_place *place);

	struct strbuf scratch, escaped;
	char *draft_text;
	size_t draft_size;
};

/* Has @write_body fill the page of @command on @subject, which may be NULL. @html starts zeroed. */
int branch_html__write(struct branch_html *html, const char *path, const char *command,
		       const char *subject, void (*write_body)(struct branch_html *html));
void branch_html__fail(struct branch_html *html, int err);

/* These are safe between tags and inside a quoted attribute. */
void branch_html__text(struct branch_html *html, const char *text);
void branch_html__place(struct branch_html *html, const struct branch_place *place);
void branch_html__short_place(struct branch_html *html, const struct branch_place *place,
			      int width);

/* Moves the draft to the page, with each of its lines between those two. */
void branch_html__draft(struct branch_html *html, const char *before, const char *after);
/* Its first @most rows. With an @id it can be sorted and searched, and shows a few at first. */
void branch_html__table(struct branch_html *html, const struct branch_table *table, const char *id,
			size_t most);
/* Ends the section before it. @side is 0 for A, 1 for B, or -1. */
void branch_html__section(struct branch_html *html, const char *title, int side);
void branch_html__side(struct branch_html *html, int side);

/* A card at the top of the page. It holds a list of kind @tag, and ends with that. */
void branch_html__begin_card(struct branch_html *html, const char *title, int side,
			     const char *tag);
void branch_html__end_card(struct branch_html *html, const char *tag);
/* Makes the draft, unless it is empty, an entry of a "dl". */
void branch_html__fact(struct branch_html *html, const char *name);
/* Writes the entries of a "dl". @source is "hw", "soft" or "mixed". */
void branch_html__provenance(struct branch_html *html, const struct branch_provenance *provenance,
			     const char *source);

#endif /* PERF_BRANCH_VIEW_HTML_HTML_H */
