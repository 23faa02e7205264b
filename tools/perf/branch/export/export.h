/* SPDX-License-Identifier: GPL-2.0-only */
/* Writes a count table in the formats that optimisers and flame graphs read. */
#ifndef PERF_BRANCH_EXPORT_EXPORT_H
#define PERF_BRANCH_EXPORT_EXPORT_H

#include <stdbool.h>
#include <stdio.h>
#include <linux/types.h>

struct branch_image;
struct branch_profile;
struct branch_target;

struct branch_format {
	const char *name;
	u32 want;		/* the enum branch_want that the profile must have */
	/* It describes one binary's code by ranges. Otherwise it is one file for all code. */
	bool for_optimiser;
	/* Returns 0, or a negative errno after a message. The caller checks the stream. */
	int (*write)(const struct branch_target *target, FILE *out);
	/* Prints the command that takes @file further. @image is NULL without a binary. */
	void (*advise)(const struct branch_image *image, const char *file, FILE *out);
};

extern const struct branch_format branch_format_autofdo;
extern const struct branch_format branch_format_bolt;
extern const struct branch_format branch_format_folded;
extern const struct branch_format branch_format_llvm;

struct branch_export {
	const struct branch_format *format;
	const char *binary;	/* or NULL for every one */
	const char *output;	/* or NULL for the default */
	bool force;		/* match by name alone if no build id was recorded */
};

/* Finds the format and checks what can be checked before there is a profile. */
int branch_export__prepare(struct branch_export *export, const char *format);
/* Writes the output, then the account. Both return 0, or a negative errno after one message. */
int branch_export__run(const struct branch_export *export, struct branch_profile *profile);

#endif /* PERF_BRANCH_EXPORT_EXPORT_H */
