// SPDX-License-Identifier: GPL-2.0-only
/* Reads the words of a latency log as servers, people and spreadsheets write them. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include "branch/profile/log-fields.h"

#define MAX_NUMBER		64
#define GROUP_DIGITS		3
#define MAX_EXACT_DOUBLE	(1ULL << 53)

static const struct {
	const char *names;
	u64 ns;
} units[] = {
	{ "ns nsec nsecs nanos nanosecond nanoseconds", 1 },
	{ "us \u00b5s \u03bcs usec usecs micros microsecond microseconds", NSEC_PER_USEC },
	{ "ms msec msecs millis millisecond milliseconds", NSEC_PER_MSEC },
	{ "s sec secs second seconds", NSEC_PER_SEC },
};

static struct branch_log_field span(const char *start, const char *end)
{
	return (struct branch_log_field){ start, end - start };
}

/* @words has spaces between them. */
static bool is_one_of(struct branch_log_field field, const char *words)
{
	while (*words) {
		size_t len = strcspn(words, " ");

		if (len == field.len && !strncasecmp(words, field.text, len))
			return true;
		words += len + !!words[len];
	}
	return false;
}

static struct branch_log_field trim(struct branch_log_field field, const char *junk)
{
	while (field.len && strchr(junk, field.text[0])) {
		field.text++;
		field.len--;
	}
	while (field.len && strchr(junk, field.text[field.len - 1]))
		field.len--;
	return field;
}

static u64 unit_of(struct branch_log_field field)
{
	field = trim(field, " ()[]");
	if (!field.len || isdigit(field.text[0]))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (is_one_of(field, units[i].names))
			return units[i].ns;
	}
	return 0;
}

static const char *field_end(const char *at, char delimiter)
{
	bool quoted = false;

	for (; *at; at++) {
		if (*at == '"')
			quoted = !quoted;
		else if (!quoted && (*at == delimiter || (delimiter == ' ' && *at == '\t')))
			break;
	}
	return at;
}

/* Blanks do not end a field inside "5 ms", "latency (ms)" or "request id". */
static bool continues(struct branch_log_field last, struct branch_log_field next)
{
	return unit_of(next) || (is_one_of(next, "id") && is_one_of(last, "request req trace"));
}

void branch_log_row__split(struct branch_log_row *row, const char *line, char delimiter)
{
	int nr = 0;

	row->nr = 0;
	while (*line && nr < BRANCH_LOG_MAX_FIELDS) {
		const char *end = field_end(line, delimiter);
		struct branch_log_field field = trim(span(line, end), " \t\"'");

		line = end + !!*end;
		if (delimiter == ' ' && !field.len)
			continue;
		if (delimiter == ' ' && nr && continues(row->fields[nr - 1], field)) {
			row->fields[nr - 1] = span(row->fields[nr - 1].text,
						   field.text + field.len);
			continue;
		}
		row->fields[nr++] = field;
		if (field.len)
			row->nr = nr;
	}
}

bool branch_log_field__id(struct branch_log_field field, u64 *id)
{
	bool hex = field.len > 2 && !strncasecmp(field.text, "0x", 2);
	char *end;

	if (!field.len || !isdigit(field.text[0]))
		return false;
	errno = 0;
	*id = strtoull(field.text, &end, hex ? 16 : 10);
	/* Data frames write whole numbers so, and round those that a double cannot hold. */
	if (!hex && *id < MAX_EXACT_DOUBLE && !strncmp(end, ".0", 2) &&
	    end + 2 == field.text + field.len)
		end += 2;
	return !errno && end == field.text + field.len;
}

bool branch_log_field__is_absent(struct branch_log_field field)
{
	return !field.len || is_one_of(field, "- na n/a #n/a nan null none");
}

/* Whether @mark sets off thousands in all of the first @len bytes of @digits. */
static bool is_grouped(const char *digits, size_t len, char mark)
{
	size_t first = strspn(digits, "0123456789");

	if (!first || first > GROUP_DIGITS || digits[0] == '0' ||
	    (len - first) % (GROUP_DIGITS + 1))
		return false;
	for (size_t i = first; i < len; i++) {
		if ((i - first) % (GROUP_DIGITS + 1) ? !isdigit(digits[i]) : digits[i] != mark)
			return false;
	}
	return true;
}

/* Finds where the whole part of @digits ends. Returns false if its marks make no sense. */
static bool find_point(const char *digits, size_t *point, struct branch_log_duration *out)
{
	size_t len = strlen(digits), first = strspn(digits, "0123456789"), last = len;
	char mark = digits[first];

	*point = len;
	if (!mark)
		return true;
	while (isdigit(digits[--last]))
		;
	if (is_grouped(digits, len, mark)) {
		if (mark != '.' && mark != ',')
			return true;
		if (first == last) {
			out->doubtful_mark = mark;
			*point = last;
		} else {
			out->decimal_mark = mark == '.' ? ',' : '.';
		}
		return true;
	}
	if (digits[last] != '.' && digits[last] != ',')
		return false;
	out->decimal_mark = digits[last];
	*point = last;
	return first == last || (mark != digits[last] && is_grouped(digits, last, mark));
}

static size_t exponent_len(struct branch_log_field rest)
{
	size_t sign, len;

	if (rest.len < 2 || tolower(rest.text[0]) != 'e')
		return 0;
	sign = rest.text[1] == '-' || rest.text[1] == '+';
	for (len = 1 + sign; len < rest.len && isdigit(rest.text[len]); len++)
		;
	return len > 1 + sign ? len : 0;
}

bool branch_log_field__duration(struct branch_log_field field, struct branch_log_duration *out)
{
	char digits[MAX_NUMBER] = "", plain[MAX_NUMBER] = "";
	size_t len = 0, used = 0, point, exponent;
	const char *end = field.text + field.len;
	struct branch_log_field rest;

	*out = (struct branch_log_duration){ };
	if (field.len >= MAX_NUMBER)
		return false;
	field.text += field.len && field.text[0] == '+';
	while (field.text + len < end && strchr("0123456789.,' ", field.text[len]))
		len++;
	while (len && field.text[len - 1] == ' ')
		len--;
	memcpy(digits, field.text, len);
	if (!strpbrk(digits, "0123456789") || !find_point(digits, &point, out))
		return false;

	for (size_t i = 0; i < len; i++) {
		if (i == point || isdigit(digits[i]))
			plain[used++] = i == point ? '.' : digits[i];
	}
	exponent = exponent_len(span(field.text + len, end));
	memcpy(plain + used, field.text + len, exponent);
	if (exponent && out->doubtful_mark) {
		out->decimal_mark = out->doubtful_mark;
		out->doubtful_mark = 0;
	}
	out->value = strtold(plain, NULL);
	rest = span(field.text + len + exponent, end);
	out->unit = unit_of(rest);
	return out->unit || !rest.len;
}

static bool in_word(char c)
{
	return !isascii(c) || isalnum(c);
}

/* Takes the next word off @name, whether it is in snake_case, camelCase or prose. */
static struct branch_log_field next_word(struct branch_log_field *name)
{
	const char *end = name->text + name->len, *start = name->text, *at;

	while (start < end && !in_word(*start))
		start++;
	for (at = start; at < end && in_word(*at); at++) {
		if (at > start && isascii(*at) && isupper(*at) && isascii(at[-1]) &&
		    islower(at[-1]))
			break;
	}
	*name = span(at, end);
	return span(start, at);
}

struct branch_log_name branch_log_field__name(struct branch_log_field field)
{
	struct branch_log_name name = { };
	bool request = false, id = false, moment = false;
	int latency = 0, words = 0;

	for (struct branch_log_field word; (word = next_word(&field)).len; words++) {
		name.unit = unit_of(word) ?: name.unit;
		id |= is_one_of(word, "id");
		request |= is_one_of(word, "request req ctx context requestid reqid");
		moment |= is_one_of(word, "start begin end timestamp ts date at");
		if (is_one_of(word, "latency latencies lat"))
			latency = 6;
		else if (is_one_of(word, "duration dur elapsed took rt rtt"))
			latency = max(latency, 4);
		else if (is_one_of(word, "time"))
			latency = max(latency, 2);
	}
	if (moment && latency <= 2)
		return (struct branch_log_name){ };

	name.latency_score = latency + !!name.unit;
	/* "request_id" before "id", that before "request", and that before "user_id". */
	if (id && !name.latency_score)
		name.id_score = request ? 4 : words == 1 ? 3 : 1;
	else if (request && !name.latency_score)
		name.id_score = words == 1 ? 2 : 0;
	return name;
}
