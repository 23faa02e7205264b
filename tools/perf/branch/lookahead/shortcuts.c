// SPDX-License-Identifier: GPL-2.0-only
/* Derives the emulator's shortcuts from its forms. */
#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <linux/kernel.h>
#include "branch/lookahead/shortcuts.h"
#include "util/bpf_skel/branch_forms.h"

static u8 bits_above(u8 size)
{
	return (64 - size * 8) % 64;
}

static u8 choose_op(const struct emu_form *form)
{
	bool plain_condition = form->flags != EMU_PF;

	switch (form->op) {
	case EMU_MOV:
		return EMU_DO_MOV;
	case EMU_LEA:
		return form->size >= 4 ? EMU_DO_MOV : EMU_NO_SHORTCUT;
	case EMU_ADD:
		return form->param & EMU_KEEP_CARRY ? EMU_NO_SHORTCUT : EMU_DO_ALU;
	case EMU_LOGIC:
		return EMU_DO_ALU;
	case EMU_JCC:
		return plain_condition ? EMU_DO_JCC : EMU_NO_SHORTCUT;
	case EMU_CMOV:
		return plain_condition ? EMU_DO_CMOV : EMU_NO_SHORTCUT;
	case EMU_SETCC:
		return plain_condition ? EMU_DO_SETCC : EMU_NO_SHORTCUT;
	case EMU_JMP:
	case EMU_RET:
		return EMU_DO_JMP;
	case EMU_CALL:
		return EMU_DO_CALL;
	case EMU_PUSH:
		return EMU_DO_PUSH;
	case EMU_SHL ... EMU_SAR:
		return form->size >= 4 ? EMU_DO_SHIFT : EMU_NO_SHORTCUT;
	case EMU_IMUL:
		return EMU_DO_IMUL;
	case EMU_NOP:
		return EMU_DO_NOP;
	default:
		return EMU_NO_SHORTCUT;
	}
}

static u8 choose_memory(const struct emu_form *form)
{
	if (form->traits & EMU_POPS)
		return EMU_DO_POP;
	if (!(form->traits & EMU_HAS_ADDRESS))
		return EMU_NO_MEMORY;
	if (form->op == EMU_LEA || form->op == EMU_NOP)
		return EMU_DO_LEA;
	/* A SETcc to memory loads too, which does no harm. */
	return form->op == EMU_MOV && (form->traits & EMU_STORES) ? EMU_DO_STORE : EMU_DO_LOAD;
}

static u16 choose_param(const struct emu_form *form, u8 op)
{
	switch (op) {
	case EMU_DO_MOV:
		/* The bits to clear, after any sign has filled them. */
		return bits_above(form->traits & EMU_SIGNED ? form->size :
							      min(form->size, form->b_size));
	case EMU_DO_ALU:
		if (form->op == EMU_LOGIC)
			return form->param;
		return EMU_DO_SUM | (form->param & EMU_SUBTRACT ? EMU_DO_SUBTRACT : 0);
	case EMU_DO_SHIFT:
		return form->op;
	case EMU_DO_CALL:
	case EMU_DO_JMP:
		/* Whether the target is relative. */
		return form->b == EMU_FIELD_IMM;
	default:
		return form->param;
	}
}

static struct emu_shortcut shortcut_of(const struct emu_form *form, bool in_fs)
{
	bool has_modrm = form->traits & EMU_HAS_MODRM;
	u8 op = choose_op(form);

	return (struct emu_shortcut) {
		.op = op,
		.memory = choose_memory(form),
		.length = 1 + has_modrm + form->imm_size,
		.has_modrm = has_modrm,
		.imm_shift = bits_above(form->imm_size),
		.dst = form->dst,
		.a = form->a,
		.b = form->b,
		.shift = bits_above(form->size),
		.sign_shift = form->op == EMU_MOV && (form->traits & EMU_SIGNED) ?
			      bits_above(form->b_size) : 0,
		.mem_size = form->mem_size,
		.high_bytes = (form->high_bytes >> EMU_FIELD_REG & 4) << 3 |
			      (form->high_bytes >> EMU_FIELD_RM & 4),
		.param = choose_param(form, op),
		.flags = form->flags ?: form->branch_type,
		.in_fs = in_fs,
	};
}

static const struct emu_form *form_of(const struct emu_table *table, unsigned int key)
{
	/* 0x66 and 0xf3 are numbered alike in both kinds of key. */
	unsigned int prefix = key >> 14 == EMU_AFTER_FS ? 0 : key >> 14;
	unsigned int index = table->index[EMU_KEY(EMU_LEGACY, key >> 13 & 1, prefix, key >> 3 & 1,
						  key >> 4 & 1, key >> 5 & 0xff)];

	return &table->forms[index % EMU_NR_FORMS + (index >> EMU_GROUP_BIT ? key & 7 : 0)];
}

int emu_table__add_shortcuts(struct emu_table *table)
{
	/* By segment and form. Shortcut 0 is EMU_NO_SHORTCUT. */
	u16 known[2][EMU_NR_FORMS] = {};
	unsigned int count = 1;

	table->shortcut_prefixes[0x66] = EMU_AFTER_66;
	table->shortcut_prefixes[0xf3] = EMU_AFTER_F3;
	table->shortcut_prefixes[0x64] = EMU_AFTER_FS;
	for (unsigned int key = 0; key < EMU_NR_SHORTCUT_KEYS; key++) {
		const struct emu_form *form = form_of(table, key);
		u8 memory = choose_memory(form);
		bool in_fs = key >> 14 == EMU_AFTER_FS &&
			     (memory == EMU_DO_LOAD || memory == EMU_DO_STORE);
		u16 *index = &known[in_fs][form - table->forms];

		if (!*index && choose_op(form)) {
			if (count == EMU_NR_SHORTCUTS)
				return -E2BIG;
			table->shortcuts[count] = shortcut_of(form, in_fs);
			*index = count++;
		}
		table->shortcut_index[key] = *index;
	}
	return 0;
}
