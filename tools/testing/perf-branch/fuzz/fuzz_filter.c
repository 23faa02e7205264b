// SPDX-License-Identifier: GPL-2.0-only
/* Takes any text through the filter's parser, checker, evaluator, generator and printers. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include "branch/filter/codegen.h"
#include "util/branch.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct branch_membership locate(void *arg, u64 address)
{
	return (struct branch_membership) { .in = address, .unknown = address >> 4 };
}

static void check_code(struct branch_filter_code *code)
{
	for (unsigned int i = 0; i < code->nr; i++) {
		const struct bpf_insn *insn = &code->insns[i];

		if (BPF_CLASS(insn->code) == BPF_JMP && BPF_OP(insn->code) != BPF_EXIT &&
		    (insn->off < 0 || i + 1 + insn->off >= code->nr))
			abort();
	}
	branch_filter_code__fprintf(code, stdout);
	free(code->insns);
}

static void use(struct branch_filter *filter)
{
	static const struct branch_entry entries[] = { { 1, 2 }, { 0, 0 }, { ~0ULL, 0x55 } };
	struct branch_filter_source source = { "input", ~0ULL, .depth = 32, .recorded = true };
	struct branch_filter_sample sample = { .entries = entries,
					       .nr_entries = 3,
					       .locate = locate };
	struct branch_filter_code code;

	if (branch_filter__check(filter, &source))
		abort();
	branch_filter__add_cgroup(filter, "/a", 1);
	branch_filter__fprintf(filter, stdout);
	branch_filter__evaluate(filter, &sample);
	if (!branch_filter__compile_test(filter, ~0ULL, &code))
		check_code(&code);
	if (!branch_filter__compile_test(filter, ~BRANCH_HAS_ENTRIES, &code))
		check_code(&code);
	if (!branch_filter__compile_count(filter, &code))
		check_code(&code);

	source.facts = BRANCH_HAS_STACK;
	branch_filter__check(filter, &source);
}

/* A NUL separates one --filter from the next. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct branch_filter *filter = NULL;
	char *text = calloc(size + 1, 1);

	memcpy(text, data, size);
	for (size_t at = 0; at <= size; at += strlen(text + at) + 1)
		branch_filter__parse(&filter, text + at);
	free(text);
	if (filter)
		use(filter);
	branch_filter__delete(filter);
	return 0;
}
