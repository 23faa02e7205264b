/* SPDX-License-Identifier: GPL-2.0-only */
/* Arrays that grow by doubling, and need no capacity beside their length. */
#ifndef PERF_BRANCH_PROFILE_ARRAY_H
#define PERF_BRANCH_PROFILE_ARRAY_H

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/types.h>
#include "util/debug.h"

static inline bool __branch_array__grow(void *array, size_t nr, size_t size)
{
	void *items;

	if (nr & (nr - 1))
		return true;
	memcpy(&items, array, sizeof(items));
	items = reallocarray(items, nr ? 2 * nr : 1, size);
	if (items)
		memcpy(array, &items, sizeof(items));
	return items;
}

/* Makes room for (*@array)[@nr], in an array that only this has allocated. */
#define branch_array__grow(array, nr) __branch_array__grow(array, nr, sizeof(**(array)))

static inline int branch_memory__exhausted(void)
{
	pr_err("Error: out of memory.\n"
	       "Allow more memory, or read fewer samples with --time or --filter.\n");
	return -ENOMEM;
}

#endif /* PERF_BRANCH_PROFILE_ARRAY_H */
