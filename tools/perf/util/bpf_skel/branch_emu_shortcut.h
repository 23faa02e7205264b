/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The quick way to run the common instructions, which nineteen in twenty take.
 * It applies only while every general register is known, so it tracks nothing
 * unknown. At anything unusual it declines, before it has changed any state.
 */
#ifndef UTIL_BPF_SKEL_BRANCH_EMU_SHORTCUT_H
#define UTIL_BPF_SKEL_BRANCH_EMU_SHORTCUT_H

#include "branch_emu_branches.h"
#include "branch_emu_decode.h"

/* A result besides 0, to go on, and 1, for a burst that has ended. */
#define EMU_DECLINED		2

/* A power of two above the size of emu.windows, which other members follow. */
#define EMU_WINDOWS_BOUND	16384

/* ModRM and SIB. */
#define EMU_MODRM_AT_RSP	0x2404

struct emu_quick {
	const struct emu_shortcut *how;
	__u64 fields;
	__u64 next_ip;
	__u64 addr;
};

/* Lets shortcuts run in the window around ip, if it has been fetched. */
static __always_inline void emu_use_window(struct emu *emu)
{
	__u64 start = emu->ip & -EMU_WINDOW_SIZE, slot = emu_window_slot(start);

	emu->code_start = start;
	emu->code_size = (emu->windows[slot].valid - (EMU_MAX_LENGTH + 1)) &
			 ~emu_any(emu->window_tags[slot] ^ start);
	emu->code_bias = slot * sizeof(struct emu_window) - start;
}

EMU_FUNC emu_enter_window(struct emu *emu)
{
	if (!emu)
		return 1;
	if (emu->tainted)
		return EMU_DECLINED;
	if (!emu_has_window(emu, emu->ip) && emu_fetch(emu))
		return 1;
	emu_use_window(emu);
	return emu->ip - emu->code_start < emu->code_size ? 0 : EMU_DECLINED;
}

static __always_inline int emu_quick_branch(struct emu *emu, __u64 type, __u64 to)
{
	if (emu_take_branch(emu, type, to))
		return 1;
	emu_use_window(emu);
	return 0;
}

static __always_inline __u64 *emu_quick_reg(struct emu *emu, const struct emu_quick *insn,
					    __u64 field)
{
	return &emu_reg(emu, insn->fields >> field)->bits;
}

static __always_inline struct emu_line *emu_likely_line(struct emu *emu, __u64 addr)
{
	return &emu->lines[emu->line_slots[emu_line_slot(addr, 0)]];
}

static __always_inline int emu_quick_load(struct emu *emu, __u64 addr, __u64 size, __u64 *bits)
{
	const struct emu_line *line = emu_likely_line(emu, addr);

	if (addr - line->load_base > EMU_LINE_SIZE - size) {
		int number = emu_get_line(emu, addr);

		if (number < 0)
			return 1;
		line = emu_line(emu, number);
		if (EMU_RARELY(addr - line->load_base > EMU_LINE_SIZE - size)) {
			if (emu_load(emu, addr, size))
				return 1;
			*bits = emu->regs[EMU_MEM].bits;
			return emu->regs[EMU_MEM].unknown & emu_mask(size) ? EMU_DECLINED : 0;
		}
	}
	*bits = emu_peek(line->bytes + BOUNDED(addr, EMU_LINE_SIZE));
	return 0;
}

EMU_FUNC emu_store_known(struct emu *emu, __u64 addr, __u64 size, __u64 bits)
{
	return emu_store(emu, addr, size, (struct emu_value){ bits, 0 });
}

static __always_inline int emu_quick_store(struct emu *emu, __u64 addr, __u64 size, __u64 bits)
{
	struct emu_line *line = emu_likely_line(emu, addr);
	emu_word *word;
	__u64 change;

	if (addr - line->store_base > EMU_LINE_SIZE - size)
		return !!emu_store_known(emu, addr, size, bits);
	word = (emu_word *)(line->bytes + BOUNDED(addr, EMU_LINE_SIZE));
	change = (*word ^ bits) & emu_mask(size);
	*word ^= change;
	emu->changed |= change;
	return 0;
}

static __always_inline void emu_defer_flags(struct emu *emu, __u64 shift, __u64 result, __u64 x,
					    __u64 y, __u64 unknown)
{
	emu->lazy.result = result;
	emu->lazy.x = x;
	emu->lazy.y = y;
	emu->lazy.shift = shift;
	emu->lazy.pending = true;
	emu->unknown_flags = unknown;
}

/* Returns 1 if the condition holds, or EMU_DECLINED if it is unknown. */
static __always_inline __u64 emu_quick_condition(struct emu *emu, const struct emu_shortcut *how)
{
	if (EMU_RARELY(emu->unknown_flags & how->flags))
		return EMU_DECLINED;
	emu_settle_flags(emu);
	return how->param >> emu->flags & 1;
}

/* ADD, SUB, CMP, AND, OR, XOR and TEST. The operands and the result are moved up to bit 63. */
static __always_inline __u64 emu_quick_alu(struct emu *emu, const struct emu_shortcut *how,
					   __u64 a, __u64 b)
{
	__u64 param = how->param, subtract = EMU_IF(param, EMU_DO_SUBTRACT);
	__u64 adds = EMU_IF(param, EMU_DO_SUM), sum = a + (b ^ subtract) - subtract;
	__u64 result = (sum & adds) | emu_logic(param & (EMU_TERM_AND | EMU_TERM_XOR), a, b);

	/* An addition carries and overflows just as taking b from the sum would. */
	emu_defer_flags(emu, how->shift, result, sum ^ ((sum ^ a) & subtract), b & adds, 0);
	return result;
}

static __always_inline __u64 emu_quick_shift(struct emu *emu, const struct emu_shortcut *how,
					     __u64 a, __u64 count)
{
	__u64 shift = how->shift, result, carry;

	if (how->param == EMU_SHL) {
		result = a << count;
		carry = a << (count - 1) >> 63;
	} else {
		result = how->param == EMU_SHR ? a >> count : (__u64)((__s64)a >> count);
		result = result >> shift << shift;
		carry = a >> shift >> (count - 1) & 1;
	}
	emu_defer_flags(emu, shift, result, 0, carry, EMU_OF);
	return result;
}

static __always_inline int emu_quick_control(struct emu *emu, const struct emu_quick *insn, __u64 b)
{
	const struct emu_shortcut *how = insn->how;

	if (how->op != EMU_DO_JMP) {
		emu->regs[EMU_RSP].bits -= 8;
		if (emu_quick_store(emu, emu->regs[EMU_RSP].bits, 8,
				    how->op == EMU_DO_PUSH ? b : insn->next_ip))
			return 1;
		if (how->op == EMU_DO_PUSH) {
			emu->ip = insn->next_ip;
			return 0;
		}
	}
	/* param is 1 for a relative target. */
	return emu_quick_branch(emu, how->branch_type, b + insn->next_ip * how->param);
}

/* The less common of the operations that have a result. */
static __always_inline int emu_quick_other(struct emu *emu, const struct emu_quick *insn, __u64 a,
					   __u64 b, __u64 *result)
{
	const struct emu_shortcut *how = insn->how;
	__u64 shift = how->shift, holds;

	if (how->op == EMU_DO_SHIFT) {
		b &= 63 - shift;
		if (!b)
			return EMU_DECLINED;
		*result = emu_quick_shift(emu, how, a << shift, b) >> shift;
	} else if (how->op == EMU_DO_IMUL) {
		/* Whether a larger product overflows takes more work to tell. */
		a = (__s64)(a << shift) >> shift;
		b = (__s64)(b << shift) >> shift;
		if ((a + (1ULL << 31)) >> 32 || (b + (1ULL << 31)) >> 32)
			return EMU_DECLINED;
		*result = a * b << shift >> shift;
		emu->flags = emu_any(a * b ^ (__s64)(*result << shift) >> shift) &
			     (EMU_CF | EMU_OF);
		emu->unknown_flags = EMU_ZF | EMU_SF | EMU_PF;
		emu->lazy.pending = false;
	} else if (how->op != EMU_DO_NOP) {
		holds = emu_quick_condition(emu, how);
		if (holds == EMU_DECLINED)
			return EMU_DECLINED;
		*result = how->op == EMU_DO_SETCC ? holds :
						    (a ^ ((a ^ b) & -holds)) << shift >> shift;
	}
	return 0;
}

/* A result of 8 or 16 bits keeps the rest of its register. */
static __always_inline int emu_quick_write(struct emu *emu, const struct emu_quick *insn,
					   __u64 result)
{
	__u64 *dst = emu_quick_reg(emu, insn, insn->how->dst), shift = insn->how->shift;

	*dst = result | (*dst & ~(~0ULL >> shift) & emu_spread(32 - shift, 63));
	emu->ip = insn->next_ip;
	return 0;
}

static __always_inline int emu_quick_move(struct emu *emu, const struct emu_quick *insn, __u64 b)
{
	const struct emu_shortcut *how = insn->how;

	return emu_quick_write(emu, insn,
			       ((__s64)(b << how->sign_shift) >> how->sign_shift) &
				       ~0ULL >> how->param);
}

/* Everything but MOV, once any memory operand is in EMU_MEM. */
static __always_inline int emu_quick_execute(struct emu *emu, const struct emu_quick *insn)
{
	const struct emu_shortcut *how = insn->how;
	__u64 a = *emu_quick_reg(emu, insn, how->a), b = *emu_quick_reg(emu, insn, how->b);
	__u64 shift = how->shift, result = 0;

	if (how->op == EMU_DO_ALU)
		result = emu_quick_alu(emu, how, a << shift, b << shift) >> shift;
	else if (how->op <= EMU_DO_JMP)
		return emu_quick_control(emu, insn, b);
	else if (emu_quick_other(emu, insn, a, b, &result))
		return EMU_DECLINED;

	if (EMU_RARELY(how->dst == EMU_FIELD_MEM) &&
	    emu_store_known(emu, insn->addr, how->mem_size, result))
		return 1;
	return emu_quick_write(emu, insn, result);
}

/* An instruction with a memory operand. Returns -1 if emu_quick_execute() is to finish it. */
static __always_inline int emu_quick_memory(struct emu *emu, const struct emu_quick *insn)
{
	const struct emu_shortcut *how = insn->how;
	__u64 bits;
	int result;

	if (how->memory <= EMU_DO_LOAD) {
		result = emu_quick_load(emu, insn->addr, how->mem_size, &bits);
		if (result)
			return result;
		emu->regs[EMU_RSP].bits += (__u64)(EMU_DO_LOAD - how->memory) * 8;
		if (how->op == EMU_DO_MOV)
			return emu_quick_move(emu, insn, bits);
		emu->regs[EMU_MEM].bits = bits;
		return -1;
	}
	if (how->memory == EMU_DO_LEA)
		*emu_quick_reg(emu, insn, how->dst) = insn->addr & ~0ULL >> how->shift;
	else if (emu_quick_store(emu, insn->addr, how->mem_size, *emu_quick_reg(emu, insn, how->b)))
		return 1;
	emu->ip = insn->next_ip;
	return 0;
}

/* The immediate ends the instruction. The 8 bytes before a window can be read. */
static __always_inline __u64 emu_quick_imm(const __u8 *code, __u64 length,
					   const struct emu_shortcut *how)
{
	return (__s64)emu_peek(code + BOUNDED(length, 32) - 8) >> how->imm_shift;
}

static __always_inline int emu_quick_jcc(struct emu *emu, const struct emu_shortcut *how,
					 const __u8 *code, __u64 length)
{
	__u64 holds = emu_quick_condition(emu, how);

	if (holds == EMU_DECLINED)
		return EMU_DECLINED;
	if (holds)
		return emu_quick_branch(emu, PERF_BR_COND,
					emu->ip + length + emu_quick_imm(code, length, how));
	emu->ip += length;
	return 0;
}

/* Runs one instruction. Returns 0, 1 or EMU_DECLINED. */
EMU_FUNC emu_shortcut(struct emu *emu)
{
	__u64 bytes, length = 0, key = 0, rex, has, modrm;
	struct emu_quick insn;
	const __u8 *code;
	int result;

	if (!emu)
		return 1;
	if (emu->ip - emu->code_start >= emu->code_size) {
		result = emu_enter_window(emu);
		if (result)
			return result;
	}
	code = (__u8 *)emu + __builtin_offsetof(struct emu, windows[0].bytes) +
	       BOUNDED(emu->ip + emu->code_bias, EMU_WINDOWS_BOUND);
	bytes = emu_peek(code);
	if (EMU_RARELY(emu_table.shortcut_prefixes[bytes & 0xff])) {
		key = EMU_SHORTCUT_KEY(emu_table.shortcut_prefixes[bytes & 0xff], 0, 0, 0, 0, 0);
		bytes >>= 8;
		length = 1;
	}
	has = emu_byte_is(bytes & 0xf0, EMU_REX_PRESENT);
	rex = bytes * has;
	bytes >>= has * 8;
	length += has;
	has = emu_byte_is(bytes, 0x0f);
	bytes >>= has * 8;
	length += has;
	/* Adding 1 to ModRM.mod carries only if it is 3. */
	key |= EMU_SHORTCUT_KEY(0, has, bytes & 0xff, 0, 0, bytes >> 11 & 7) | (rex & EMU_REX_W) |
	       (((bytes >> 12 & 12) + 4) & EMU_SHORTCUT_KEY(0, 0, 0, 0, 1, 0));
	insn.how =
		&emu_table.shortcuts[emu_table.shortcut_index[BOUNDED(key, EMU_NR_SHORTCUT_KEYS)] %
				     EMU_NR_SHORTCUTS];

	if (insn.how->op <= EMU_DO_JCC)
		return insn.how->op ?
			       emu_quick_jcc(emu, insn.how, code, length + insn.how->length) :
			       EMU_DECLINED;
	modrm = emu_peek(code + BOUNDED(length + insn.how->has_modrm, 8));
	length += insn.how->length;
	if (EMU_RARELY(modrm & insn.how->high_bytes) && !rex)
		return EMU_DECLINED;
	insn.fields = emu_read_fields(modrm, rex);
	insn.addr = 0;
	if (insn.how->memory) {
		/* To a POP or a RET, ModRM is as if it were (%rsp). */
		__u64 pops = emu_spread(insn.how->memory - EMU_DO_LOAD, 63);
		const struct emu_addressing *addressing;

		modrm ^= (modrm ^ EMU_MODRM_AT_RSP) & pops;
		addressing = emu_addressing(modrm);
		length += addressing->length & ~pops;
		insn.next_ip = emu->regs[EMU_NEXT_IP].bits = emu->ip + length;
		emu->regs[EMU_IMM].bits = emu_quick_imm(code, length, insn.how);
		insn.addr = emu_read_address(emu, addressing, modrm, rex & ~pops, 1).bits +
			    emu->fs_base * insn.how->in_fs;
		result = emu_quick_memory(emu, &insn);
		if (result >= 0)
			return result;
	} else {
		insn.next_ip = emu->ip + length;
		emu->regs[EMU_IMM].bits = emu_quick_imm(code, length, insn.how);
		if (insn.how->op == EMU_DO_MOV)
			return emu_quick_move(emu, &insn, *emu_quick_reg(emu, &insn, insn.how->b));
	}
	return emu_quick_execute(emu, &insn);
}

#endif /* UTIL_BPF_SKEL_BRANCH_EMU_SHORTCUT_H */
