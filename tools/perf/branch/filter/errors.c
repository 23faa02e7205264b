// SPDX-License-Identifier: GPL-2.0-only
/* Shows where in an expression something is wrong, and what may have been meant. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include "branch/filter/errors.h"
#include "util/debug.h"
#include "util/levenshtein.h"

/* Of a long expression, this many bytes are shown on each side of the caret. */
#define CONTEXT		60

static bool continues_character(char c)
{
	return (c & 0xc0) == 0x80;
}

static void print_caret(const struct filter_span *span)
{
	/* The window may grow by a few bytes, so as not to cut a UTF-8 character. */
	char line[2 * CONTEXT + 8], marks[sizeof(line) + 1];
	int len = strlen(span->text), from = max(span->start - CONTEXT, 0);
	int to = min(from + 2 * CONTEXT, len), nr_marks = 0;

	while (from < span->start && continues_character(span->text[from]))
		from++;
	for (int i = 0; i < 3 && continues_character(span->text[to]); i++)
		to++;

	for (int i = from; i < to; i++) {
		char c = span->text[i];

		line[i - from] = isascii(c) && iscntrl(c) ? ' ' : c;
		if (i == span->start)
			marks[nr_marks++] = '^';
		else if (i < span->end && !continues_character(c))
			marks[nr_marks++] = i < span->start ? ' ' : '~';
	}
	if (span->start == len)
		marks[nr_marks++] = '^';

	pr_err("    %s%.*s%s\n", from ? "..." : "", to - from, line, to < len ? "..." : "");
	pr_err("    %s%.*s\n", from ? "   " : "", nr_marks, marks);
}

static __printf(3, 0) void report(const char *severity, const struct filter_span *span,
				  const char *format, va_list args)
{
	char *message, *advice;

	if (vasprintf(&message, format, args) < 0) {
		pr_err("%s: out of memory.\n", severity);
		return;
	}
	advice = strchrnul(message, '\n');
	pr_err("%s: %.*s\n", severity, (int)(advice - message), message);
	print_caret(span);
	if (*advice)
		pr_err("%s\n", advice + 1);
	free(message);
}

int filter_span__error(const struct filter_span *span, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	report("Error", span, format, args);
	va_end(args);
	return -EINVAL;
}

void filter_span__warn(const struct filter_span *span, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	report("Warning", span, format, args);
	va_end(args);
}

static void copy_lower(char *to, const char *from, size_t len)
{
	for (size_t i = 0; i < len; i++)
		to[i] = tolower(from[i]);
	to[len] = '\0';
}

void filter_speller__init(struct filter_speller *speller, const char *word, size_t len)
{
	speller->closest = NULL;
	if (len >= sizeof(speller->word))
		len = 0;
	copy_lower(speller->word, word, len);
	/* One slip for every three letters, up to three, still counts as close. */
	speller->distance = len ? min((int)len / 3, 3) + 1 : 0;
}

void filter_speller__offer(struct filter_speller *speller, const char *name)
{
	int len = strlen(name), word_len = strlen(speller->word), distance;
	char lower[sizeof(speller->word)];

	if (len >= (int)sizeof(lower) || abs(len - word_len) >= speller->distance)
		return;
	copy_lower(lower, name, len);
	distance = levenshtein(speller->word, lower, 1, 1, 1, 1);
	if (distance < speller->distance) {
		speller->distance = distance;
		speller->closest = name;
	}
}
