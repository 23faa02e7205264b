/* SPDX-License-Identifier: GPL-2.0-only */
/* The words of a latency log: fields, ids, durations and column names. */
#ifndef PERF_BRANCH_PROFILE_LOG_FIELDS_H
#define PERF_BRANCH_PROFILE_LOG_FIELDS_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>

#define BRANCH_LOG_MAX_FIELDS	64

struct branch_log_field {
	const char *text;
	size_t len;
};

struct branch_log_row {
	struct branch_log_field fields[BRANCH_LOG_MAX_FIELDS];
	/* Empty fields at the end are not counted. */
	int nr;
};

struct branch_log_duration {
	/* The number, if a mark that is in doubt is a decimal one. */
	long double value;
	/* Nanoseconds in its unit, or 0 if it has none. */
	u64 unit;
	/* '.' or ',' if the number shows that to be the decimal mark. */
	char decimal_mark;
	/* The mark of a number such as 1,234, which may as well set off thousands. */
	char doubtful_mark;
};

struct branch_log_name {
	/* How well it would name each column; 0 is not at all. */
	int id_score, latency_score;
	u64 unit;
};

/* A @delimiter of ' ' stands for any run of blanks. */
void branch_log_row__split(struct branch_log_row *row, const char *line, char delimiter);

bool branch_log_field__id(struct branch_log_field field, u64 *id);
bool branch_log_field__duration(struct branch_log_field field, struct branch_log_duration *out);
/* Whether it says that there is no value, as "-" and "N/A" do. */
bool branch_log_field__is_absent(struct branch_log_field field);
struct branch_log_name branch_log_field__name(struct branch_log_field field);

#endif /* PERF_BRANCH_PROFILE_LOG_FIELDS_H */
