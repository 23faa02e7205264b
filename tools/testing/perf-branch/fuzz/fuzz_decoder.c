// SPDX-License-Identifier: GPL-2.0-only
/*
 * Runs any bytes as code in the look-ahead emulator. Besides the sanitizers'
 * checks, the target's memory must not change, and Zydis must see a branch of
 * the right kind wherever the emulator noted one.
 */
#include <stdlib.h>
#include <string.h>
#include <Zydis/Zydis.h>
#include "tests/branch/emulator-rig.h"

#define DEPTH	32

static ZydisDecoder decoder;

static void check_branch(const struct branch_record_entry *entry)
{
	static const ZydisInstructionCategory categories[] = {
		[PERF_BR_COND] = ZYDIS_CATEGORY_COND_BR,
		[PERF_BR_UNCOND] = ZYDIS_CATEGORY_UNCOND_BR,
		[PERF_BR_IND] = ZYDIS_CATEGORY_UNCOND_BR,
		[PERF_BR_CALL] = ZYDIS_CATEGORY_CALL,
		[PERF_BR_IND_CALL] = ZYDIS_CATEGORY_CALL,
		[PERF_BR_RET] = ZYDIS_CATEGORY_RET,
	};
	ZydisDecodedInstruction insn;
	ZyanStatus status = ZydisDecoderDecodeInstruction(&decoder, NULL, (void *)entry->from,
							  ZYDIS_MAX_INSTRUCTION_LENGTH, &insn);

	if (ZYAN_FAILED(status) ||
	    insn.meta.category != categories[entry->flags >> BRANCH_ENTRY_TYPE_SHIFT])
		abort();
	if (insn.raw.imm[0].is_relative &&
	    entry->to != entry->from + insn.length + insn.raw.imm[0].value.s)
		abort();
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static const u8 zeros[2 * RIG_PAGE];
	struct cpu_state state = {};
	struct rig_burst burst;
	u8 *code;

	if (!rig.table) {
		rig__init();
		/* The signals are the fuzzer's, and no instruction runs on the CPU here. */
		cpu__exit();
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	}
	if (size > RIG_PAGE)
		return -1;

	/* The code ends with its page, and every register points at data. */
	code = memset(rig.pages[RIG_CODE], 0, RIG_PAGE);
	memcpy(code + RIG_PAGE - size, data, size);
	state.ip = (uintptr_t)code + RIG_PAGE - size;
	for (int i = 0; i < 16; i++)
		state.gpr[i] = (uintptr_t)rig.pages[RIG_DATA] + RIG_PAGE - 61 * i;

	burst = rig__burst(&state, DEPTH);
	for (unsigned int i = 0; i < burst.nr; i++)
		check_branch(&burst.branches[i]);
	if (memcmp(rig.pages[RIG_DATA], zeros, sizeof(zeros)))
		abort();
	return 0;
}
