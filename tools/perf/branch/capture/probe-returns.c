// SPDX-License-Identifier: GPL-2.0-only
/* Tells from a program's symbols whether it walks or switches its own stacks. */
#include <string.h>
#include <linux/kernel.h>
#include "branch/capture/probe-returns.h"
#include "branch/capture/probe-scope.h"

static const struct {
	const char *symbol;
	enum branch_return_hazard hazard;
	/* The C library defines it for every program. */
	bool if_imported;
} signs[] = {
	{ "_Unwind_RaiseException",	BRANCH_RETURN_EXCEPTIONS, false },
	{ "__gxx_personality_v0",	BRANCH_RETURN_EXCEPTIONS, false },
	{ "__cxa_throw",		BRANCH_RETURN_EXCEPTIONS, false },
	{ "rust_eh_personality",	BRANCH_RETURN_EXCEPTIONS, false },
	{ "caml_raise_exception",	BRANCH_RETURN_EXCEPTIONS, false },
	{ "swapcontext",		BRANCH_RETURN_COROUTINES, true },
	{ "makecontext",		BRANCH_RETURN_COROUTINES, true },
	{ "jump_fcontext",		BRANCH_RETURN_COROUTINES, false },
	{ "runtime.buildVersion",	BRANCH_RETURN_GO, false },
	{ "_cgo_topofstack",		BRANCH_RETURN_GO, false },
};

struct inspection {
	const struct branch_probe_file *file;
	enum branch_return_hazard worst;
};

static int inspect_symbol(void *arg, const struct branch_probe_symbol *symbol)
{
	struct inspection *inspection = arg;
	size_t length = strcspn(symbol->name, "@");

	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		/* A static program has only the parts of the C library that it uses. */
		if (signs[i].if_imported && symbol->is_defined && !inspection->file->is_program)
			continue;
		if (!strncmp(symbol->name, signs[i].symbol, length) && !signs[i].symbol[length] &&
		    signs[i].hazard > inspection->worst)
			inspection->worst = signs[i].hazard;
	}
	return 0;
}

enum branch_return_hazard branch_return_hazard__find(const struct branch_probe_scope *scope,
						     const struct branch_probe_file *file)
{
	struct inspection inspection = {
		.worst = file->is_traced ? BRANCH_RETURN_SAFE : BRANCH_RETURN_UNKNOWN,
	};

	for (size_t i = 0; i < scope->nr_files; i++) {
		inspection.file = scope->files[i];
		branch_probe_file__symbols(inspection.file, inspect_symbol, &inspection);
	}
	return inspection.worst;
}

const char *branch_return_hazard__cause(enum branch_return_hazard hazard)
{
	static const char * const causes[] = {
		[BRANCH_RETURN_SAFE]	   = "",
		[BRANCH_RETURN_UNKNOWN]	   = "the programs that run it may throw exceptions",
		[BRANCH_RETURN_EXCEPTIONS] = "an exception that passed it would abort the program",
		[BRANCH_RETURN_COROUTINES] = "the program switches stacks, and would crash",
		[BRANCH_RETURN_GO]	   = "it would crash Go's runtime",
	};

	return causes[hazard];
}
