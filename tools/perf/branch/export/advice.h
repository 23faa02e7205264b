/* SPDX-License-Identifier: GPL-2.0-only */
/* Commands for the user to paste. */
#ifndef PERF_BRANCH_EXPORT_ADVICE_H
#define PERF_BRANCH_EXPORT_ADVICE_H

#include <stdio.h>

/*
 * Prints an indented line: @tool by the name it has here, such as llvm-bolt-19, then
 * @arguments, in which %b is the path @binary, %n its last part and %p the path @profile.
 */
void branch_advice__command(FILE *out, const char *tool, const char *arguments, const char *binary,
			    const char *profile);

#endif /* PERF_BRANCH_EXPORT_ADVICE_H */
