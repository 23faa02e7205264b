// SPDX-License-Identifier: GPL-2.0-only
/* Reads the --duration option. */
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <subcmd/parse-options.h>
#include "branch/cmd/duration.h"
#include "util/debug.h"

/* Over a century: a sum with any clock still fits in an s64. */
#define MAX_NS	4e18

int branch_duration__parse_option(const struct option *opt, const char *text, int unset)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = {
		{ "ns", 1 }, { "us", NSEC_PER_USEC }, { "ms", NSEC_PER_MSEC }, { "s", NSEC_PER_SEC },
		{ "", NSEC_PER_SEC }, { "m", 60.0 * NSEC_PER_SEC }, { "h", 3600.0 * NSEC_PER_SEC },
	};
	u64 *result = opt->value;
	double number;
	char *unit;

	*result = 0;
	if (unset)
		return 0;
	number = strtod(text, &unit);
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		double ns = number * units[i].ns;

		if (!strcmp(unit, units[i].name) && ns >= 1 && ns <= MAX_NS) {
			*result = (u64)ns;
			return 0;
		}
	}
	pr_err("Error: '%s' is not a duration.\n%s\n", text,
	       "Give a positive number, and then us, ms, s, m or h. With no unit it is seconds.");
	exit(EXIT_FAILURE);
}
