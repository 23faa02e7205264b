// SPDX-License-Identifier: GPL-2.0-only
/* Finds the exits of a function by decoding it, and the functions that it jumps to. */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <linux/compiler.h>
#include <linux/zalloc.h>
#include "branch/capture/probe-exits.h"
#include "branch/profile/array.h"
#include "branch/profile/image.h"

void branch_exits__exit(struct branch_exits *exits)
{
	zfree(&exits->exits);
	exits->nr = 0;
}

#ifdef HAVE_ZYDIS_SUPPORT
#include "branch/lookahead/form.h"

#define MAX_FUNCTIONS		32
#define MAX_FUNCTION_SIZE	(16 << 20)

struct search {
	struct branch_exits *exits;
	struct branch_image *image;
	int fd;
	/* The function itself comes first. */
	struct branch_segment functions[MAX_FUNCTIONS];
	unsigned int nr_functions;
	unsigned int current;
	/* The stack was unwound since the last branch or call. */
	bool in_epilogue;
};

static int add_exit(struct search *search, u64 address, bool is_jump)
{
	struct branch_exits *exits = search->exits;
	struct branch_exit exit = { .is_jump = is_jump, .is_shared = search->current };

	if (!branch_image__offset(search->image, address, &exit.offset))
		return -EILSEQ;
	if (!branch_array__grow(&exits->exits, exits->nr))
		return -ENOMEM;
	exits->exits[exits->nr++] = exit;
	return 0;
}

/* Returns whether the code at @target has been searched, or will be. */
static bool follow(struct search *search, u64 target)
{
	const struct branch_segment *function;

	for (unsigned int i = 0; i < search->nr_functions; i++) {
		if (target - search->functions[i].address < search->functions[i].size)
			return true;
	}
	function = branch_image__function(search->image, target);
	if (!function || search->nr_functions == MAX_FUNCTIONS)
		return false;
	search->functions[search->nr_functions++] = *function;
	return true;
}

static int visit_jump(struct search *search, const struct x86_instruction *insn, u64 address)
{
	const ZydisDecodedOperand *operand = &insn->operands[0];
	bool leaves;

	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		leaves = !follow(search, address + insn->info.length + operand->imm.value.s);
	else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		 operand->mem.base == ZYDIS_REGISTER_RIP)
		leaves = true;
	else
		leaves = search->in_epilogue;	/* otherwise it is a switch */

	/* A probe would fire whether or not a conditional jump is taken. */
	if (leaves && insn->info.meta.category == ZYDIS_CATEGORY_UNCOND_BR)
		return add_exit(search, address, true);
	return 0;
}

static bool unwinds_stack(const struct x86_instruction *insn)
{
	const ZydisDecodedOperand *operand = &insn->operands[0];

	if (insn->info.mnemonic == ZYDIS_MNEMONIC_POP ||
	    insn->info.mnemonic == ZYDIS_MNEMONIC_LEAVE)
		return true;
	return insn->info.mnemonic == ZYDIS_MNEMONIC_ADD &&
	       operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       operand->reg.value == ZYDIS_REGISTER_RSP;
}

static int visit(struct search *search, const struct x86_instruction *insn, u64 address)
{
	int err = 0;

	switch ((int)insn->info.meta.category) {
	case ZYDIS_CATEGORY_RET:
		err = add_exit(search, address, false);
		break;
	case ZYDIS_CATEGORY_COND_BR:
	case ZYDIS_CATEGORY_UNCOND_BR:
		err = visit_jump(search, insn, address);
		break;
	case ZYDIS_CATEGORY_CALL:
		break;
	default:
		search->in_epilogue |= unwinds_stack(insn);
		return 0;
	}
	search->in_epilogue = false;
	return err;
}

static int search_code(struct search *search, const u8 *code, u64 address, u64 size)
{
	struct x86_instruction insn;
	ZydisDecoder decoder;
	int err = 0;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	search->in_epilogue = false;
	for (u64 at = 0; at < size && !err; at += insn.info.length) {
		if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code + at, size - at, &insn.info,
						       insn.operands)))
			return -EILSEQ;
		err = visit(search, &insn, address + at);
	}
	return err;
}

static int search_function(struct search *search)
{
	const struct branch_segment *function = &search->functions[search->current];
	int err = -EILSEQ;
	u64 offset;
	u8 *code;

	if (!function->size || function->size > MAX_FUNCTION_SIZE ||
	    !branch_image__offset(search->image, function->address, &offset))
		return -EILSEQ;
	code = malloc(function->size);
	if (!code)
		return -ENOMEM;
	if (pread(search->fd, code, function->size, offset) == (ssize_t)function->size)
		err = search_code(search, code, function->address, function->size);
	free(code);
	return err;
}

int branch_exits__find(struct branch_exits *exits, const struct branch_image *image, u64 address,
		       u64 size)
{
	struct search search = {
		.exits = exits,
		/* It only fills in a cache. */
		.image = (struct branch_image *)image,
		.functions = { { .address = address, .size = size } },
		.nr_functions = 1,
	};
	int err = 0;

	if (image->machine != EM_X86_64)
		return -EOPNOTSUPP;
	search.fd = open(image->path, O_RDONLY | O_CLOEXEC);
	if (search.fd < 0)
		return -errno;
	for (; search.current < search.nr_functions && !err; search.current++)
		err = search_function(&search);
	close(search.fd);
	return err;
}
#else
int branch_exits__find(struct branch_exits *exits __maybe_unused,
		       const struct branch_image *image __maybe_unused, u64 address __maybe_unused,
		       u64 size __maybe_unused)
{
	return -EOPNOTSUPP;
}
#endif
