// SPDX-License-Identifier: GPL-2.0-only
/* Writes text as HTML, and a page around it to its file. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include "branch/base/output.h"
#include "branch/view/html/html.h"
#include "branch/view/shorten.h"

/* Should a name ever get through as markup, it can still fetch and send nothing. */
#define POLICY	"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'"

static const char style[] = {
#include "branch/view/html/style.css.inc"
};

static const char script[] = {
#include "branch/view/html/script.js.inc"
};

void branch_html__fail(struct branch_html *html, int err)
{
	html->err = html->err ?: err;
}

static void check_memory(struct branch_html *html, bool failed)
{
	if (failed && !html->err)
		html->err = branch_memory__exhausted();
}

/* With a @width, @text is a name, and is shortened to that. */
static void write_text(struct branch_html *html, const char *text, int width)
{
	check_memory(html, strbuf_setlen(&html->escaped, 0) ||
			   branch_text__escape(&html->escaped, text));
	if (width && html->escaped.len)
		branch_name__shorten(html->escaped.buf, width);
	for (const char *at = html->escaped.buf; *at; at++) {
		if (strchr("<>&\"'", *at))
			fprintf(html->out, "&#%d;", *at);
		else
			fputc(*at, html->out);
	}
}

void branch_html__text(struct branch_html *html, const char *text)
{
	write_text(html, text, 0);
}

void branch_html__short_place(struct branch_html *html, const struct branch_place *place, int width)
{
	check_memory(html, strbuf_setlen(&html->scratch, 0) ||
			   branch_place__format(place, &html->scratch));
	write_text(html, html->scratch.buf, width);
}

void branch_html__place(struct branch_html *html, const struct branch_place *place)
{
	branch_html__short_place(html, place, 0);
}

void branch_html__draft(struct branch_html *html, const char *before, const char *after)
{
	char *rest;

	fputc('\0', html->draft);
	check_memory(html, fflush(html->draft) || ferror(html->draft));
	for (rest = html->draft_text; !html->err && rest && *rest;) {
		fputs(before, html->out);
		branch_html__text(html, strsep(&rest, "\n"));
		fputs(after, html->out);
	}
	fseek(html->draft, 0, SEEK_SET);
}

void branch_html__side(struct branch_html *html, int side)
{
	if (side >= 0)
		fprintf(html->out, " <span class=\"side s%d\">%c</span>", side, "AB"[side]);
}

void branch_html__section(struct branch_html *html, const char *title, int side)
{
	fputs("</section>\n<section><h2>", html->out);
	branch_html__text(html, title);
	branch_html__side(html, side);
	fputs("</h2>\n", html->out);
}

static void write_document(struct branch_html *html, const char *command, const char *subject,
			   void (*write_body)(struct branch_html *html))
{
	FILE *out = html->out;

	fprintf(out, "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"" POLICY "\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<title>perf branch %s ", command);
	branch_html__text(html, subject);
	fprintf(out, "</title>\n<style>\n%s</style></head>\n<body><h1>perf branch %s <span>", style,
		command);
	branch_html__text(html, subject);
	fputs("</span></h1>\n<nav></nav>\n<main><section class=\"cards\">\n", out);
	write_body(html);
	fprintf(out, "</section></main>\n<script>\n%s</script></body></html>\n", script);
}

static int save(const char *path, const char *text, size_t size)
{
	struct branch_batch batch;
	int err = branch_batch__begin(&batch, path, BRANCH_OUTPUT_PAGE);
	FILE *file;

	if (err)
		return err;
	file = branch_batch__open(&batch, NULL);
	if (file)
		fwrite(text, 1, size, file);
	err = branch_batch__end(&batch, file ? branch_batch__close(&batch, file, 0) : -EIO);
	if (!err)
		fprintf(stderr, "Wrote %s.\n", path);
	return err;
}

static void close_stream(struct branch_html *html, FILE *stream)
{
	bool failed = !stream || ferror(stream);

	check_memory(html, (stream && fclose(stream)) || failed);
}

int branch_html__write(struct branch_html *html, const char *path, const char *command,
		       const char *subject, void (*write_body)(struct branch_html *html))
{
	char *text = NULL;
	size_t size = 0;

	html->scratch = (struct strbuf)STRBUF_INIT;
	html->escaped = (struct strbuf)STRBUF_INIT;
	html->draft = open_memstream(&html->draft_text, &html->draft_size);
	/* In memory first, since the source files that it quotes are inputs to guard. */
	html->out = open_memstream(&text, &size);
	if (html->draft && html->out)
		write_document(html, command, subject ?: "", write_body);
	close_stream(html, html->draft);
	close_stream(html, html->out);
	if (!html->err)
		html->err = save(path, text, size);

	free(text);
	free(html->draft_text);
	strbuf_release(&html->scratch);
	strbuf_release(&html->escaped);
	return html->err;
}
