/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The look-ahead emulator: runs a thread forward from its registers, with no
 * effect on it, and notes the branches that it takes. A burst ends where the
 * path stops being certain.
 */
#ifndef UTIL_BPF_SKEL_BRANCH_EMU_H
#define UTIL_BPF_SKEL_BRANCH_EMU_H

#include "branch_emu_decode.h"
#include "branch_emu_integer.h"
#include "branch_emu_vector.h"

/*
 * Interrupts are off during a burst, so its instructions are capped: at
 * 512 + 48 for each entry of depth, and at 16,384 in all.
 */
#define EMU_STEPS_A_CALL	1
#define EMU_STEPS_A_ROUND	256
#define EMU_MAX_ROUNDS		64
#define EMU_ROUNDS(depth)	(2 + ((depth) * 48 + EMU_STEPS_A_ROUND - 1) / EMU_STEPS_A_ROUND)

/* Bits of EFLAGS. */
#define EMU_EFLAGS_CF		0
#define EMU_EFLAGS_PF		2
#define EMU_EFLAGS_ZF		6
#define EMU_EFLAGS_SF		7
#define EMU_EFLAGS_DF		10
#define EMU_EFLAGS_OF		11

/*
 * Called on coming back to emu->loop_ip. If a whole lap has changed nothing,
 * only another thread can end the loop, and at a time that nobody knows.
 */
EMU_FUNC emu_check_spin(struct emu *emu)
{
	__u64 state;

	if (!emu)
		return 1;
	state = emu->flags;
	for (__u32 number = 0; number < EMU_NR_GPRS; number++)
		state = (state ^ state >> 29) * 0x9e3779b97f4a7c15ULL + emu->regs[number].bits;
	state |= 1;

	if (!emu->loop_state) {
		emu->loop_state = state;
		emu->changed = 0;
		return 0;
	}
	emu->loop_ip = 0;
	return state == emu->loop_state && !emu->changed ? emu_end(emu, BRANCH_END_SPIN) : 0;
}

static __always_inline int emu_take_branch(struct emu *emu, const struct emu_form *form, __u64 to)
{
	__u64 taken = ++emu->taken;

	emu->last_from = emu->ip;
	emu->last_to = to;
	emu->ip = to;
	if (emu->types >> form->branch_type & 1) {
		emu->record.branches[BOUNDED(--emu->room, BRANCH_MAX_DEPTH)] =
			(struct branch_record_entry) {
				emu->last_from, to, (__u64)form->branch_type << BRANCH_ENTRY_TYPE_SHIFT
			};
		if (!emu->room)
			return emu_end(emu, BRANCH_END_FULL);
	}

	if (EMU_RARELY(to == emu->loop_ip))
		return emu_check_spin(emu);
	if (taken % 16 == 1) {
		emu->loop_ip = to;
		emu->loop_state = 0;
	}
	return 0;
}

/* An instruction, decoded as far as its operands. */
struct emu_decoded {
	const struct emu_form *form;
	__u64 fields;
	__u64 modrm;
	struct emu_value addr;
};

/* Most instructions have no prefix but REX and no escape but 0F, and those take no branch. */
static __always_inline int emu_decode(struct emu *emu, struct emu_decoded *insn)
{
	__u64 bytes, has_rex, has_0f, rex, at, number;
	const struct emu_form *form;
	const __u8 *code;

	if (!emu_has_window(emu, emu->ip) && emu_fetch(emu))
		return 1;
	code = emu_code(emu);
	bytes = emu_peek(code);
	has_rex = emu_byte_is(bytes & 0xf0, EMU_REX_PRESENT);
	rex = bytes & 0xff & -has_rex;
	bytes >>= has_rex * 8;
	has_0f = emu_byte_is(bytes, 0x0f);
	at = has_rex + has_0f;
	number = emu_find_form(EMU_KEY(EMU_LEGACY, has_0f, 0, rex >> 3 & 1, 0, 0),
			       bytes >> has_0f * 8);
	emu->prefixes.any = 0;
	if (EMU_RARELY(emu_form(number)->op == EMU_PREFIX)) {
		if (emu_read_prefixes(emu))
			return 1;
		rex = emu->insn.rex;
		at = emu->insn.opcode_at;
		number = emu_find_form(emu->insn.key, emu_code_at(code, at));
	}
	emu->insn.form = number;
	insn->form = form = emu_form(number);

	/* With no ModRM byte this reads the opcode, whose low bits may name a register. */
	at += form->traits & EMU_HAS_MODRM;
	insn->modrm = emu_code_at(code, at++);
	insn->fields = emu_read_fields(insn->modrm, rex);
	if (form->traits & EMU_HAS_ADDRESS) {
		insn->addr = emu_read_address(emu, form, insn->modrm, rex, &at);
		if (EMU_RARELY(emu->prefixes.any))
			emu_apply_prefixes(emu, form, &insn->addr);
	} else {
		insn->addr = emu->regs[EMU_RSP];
	}
	emu->regs[EMU_IMM].bits = emu_sign_extend(emu_code_at(code, at), form->imm_size);
	at += form->imm_size;
	emu->regs[EMU_NEXT_IP].bits = emu->ip + at;

	if (EMU_RARELY(emu->ip % EMU_WINDOW_SIZE + at > emu->windows[emu_window_slot(emu->ip)].valid))
		return emu_end(emu, BRANCH_END_CODE);
	if (EMU_RARELY(insn->fields & form->high_bytes & ~EMU_IF(rex, EMU_REX_PRESENT))) {
		emu->insn.fields = insn->fields;
		emu_split_high_bytes(emu);
		insn->fields = emu->insn.fields;
	}
	return 0;
}

/* Fills EMU_MEM, for an instruction that reads memory or pops the stack. */
static __always_inline int emu_load_operand(struct emu *emu, const struct emu_decoded *insn)
{
	__u64 pops = EMU_IF(insn->form->traits, EMU_POPS);

	emu->regs[EMU_RSP].bits += pops & 8;
	if (!EMU_RARELY(insn->addr.unknown))
		return emu_load(emu, insn->addr.bits, insn->form->mem_size);
	emu->regs[EMU_MEM].unknown = EMU_UNKNOWN;
	emu->regs[EMU_RSP].unknown |= pops;
	return 0;
}

static __always_inline struct emu_value *emu_pick(struct emu *emu, const struct emu_decoded *insn,
						  __u64 field)
{
	return emu_reg(emu, insn->fields >> field);
}

/* MOV, with zero or sign extension. POP is one too. */
static __always_inline struct emu_value emu_move(const struct emu_form *form, struct emu_value b)
{
	__u64 keep = emu_mask(form->b_size) | EMU_IF(form->traits, EMU_SIGNED);

	return (struct emu_value) {
		emu_sign_extend(b.bits, form->b_size) & keep,
		emu_sign_extend(b.unknown, form->b_size) & keep,
	};
}

/* ADD, SUB, CMP, INC, DEC, AND, OR, XOR and TEST. */
static __always_inline struct emu_value emu_alu(struct emu *emu, const struct emu_decoded *insn,
						const struct emu_value *b)
{
	const struct emu_form *form = insn->form;
	const struct emu_value *a = emu_pick(emu, insn, form->a);
	struct emu_value result = { 0, (a->unknown | b->unknown) & form->mask };
	__u64 flags = emu->flags, unknown_flags = emu->unknown_flags;

	/* XOR or SUB of a register with itself gives 0, whatever it held. */
	if (EMU_RARELY(result.unknown))
		result.unknown = a == b && form->param == (form->op == EMU_ADD ? EMU_SUBTRACT :
							   EMU_TERM_XOR) ? 0 : EMU_UNKNOWN;
	if (form->op == EMU_LOGIC) {
		result.bits = emu_logic(form->param, a->bits, b->bits);
		emu_set_flags(emu, form, result, 0);
		return result;
	}
	result = emu_add(emu, form, a->bits, b->bits, 0, EMU_IF(form->param, EMU_SUBTRACT),
			 result.unknown);
	if (EMU_RARELY(form->param & EMU_KEEP_CARRY))
		emu_set_some_flags(emu, EMU_CF, flags, unknown_flags);
	return result;
}

static __always_inline int emu_push(struct emu *emu, struct emu_value value)
{
	if (EMU_RARELY(emu->regs[EMU_RSP].unknown))
		return emu_end(emu, BRANCH_END_STORE);
	emu->regs[EMU_RSP].bits -= 8;
	return emu_store(emu, emu->regs[EMU_RSP].bits, 8, value);
}

static __always_inline int emu_next(struct emu *emu)
{
	emu->ip = emu->regs[EMU_NEXT_IP].bits;
	return 0;
}

/* Instructions that use the stack or may branch. b is the target, or what to push. */
static __always_inline int emu_control(struct emu *emu, const struct emu_form *form,
				       struct emu_value b)
{
	if (form->op == EMU_JCC) {
		if (EMU_RARELY(emu->unknown_flags & form->flags))
			return emu_end(emu, BRANCH_END_CONDITION);
		if (!emu_condition(emu, form))
			return emu_next(emu);
	} else if (form->op == EMU_NOP) {
		return emu_next(emu);
	} else if (form->op == EMU_PUSH) {
		return emu_push(emu, b) || emu_next(emu);
	} else if (EMU_RARELY(b.unknown)) {
		return emu_end(emu, BRANCH_END_TARGET);
	} else if (form->op == EMU_CALL) {
		if (emu_push(emu, emu->regs[EMU_NEXT_IP]))
			return 1;
	}
	/* An immediate target is relative. */
	return emu_take_branch(emu, form, b.bits + (emu->regs[EMU_NEXT_IP].bits &
						    emu_any(form->imm_size)));
}

/* Everything but the common instructions and those that leave a value in emu->result. */
EMU_FUNC emu_uncommon(struct emu *emu)
{
	const struct emu_form *form;

	if (!emu)
		return 1;
	form = emu_form(emu->insn.form);
	if (form->op >= EMU_OPAQUE)
		return emu_vector(emu, form) || emu_next(emu);

	switch (form->op) {
	case EMU_MOVS:
	case EMU_STOS:
		return emu_string(emu);
	case EMU_JRCXZ:
		if (emu->regs[EMU_RCX].unknown || emu->prefixes.short_address)
			return emu_end(emu, BRANCH_END_CONDITION);
		if (emu->regs[EMU_RCX].bits)
			return emu_next(emu);
		return emu_take_branch(emu, form,
				       emu->regs[EMU_NEXT_IP].bits + emu->regs[EMU_IMM].bits);
	case EMU_SYSCALL:
		return emu_end(emu, BRANCH_END_SYSCALL);
	case EMU_PAUSE:
		return emu_end(emu, BRANCH_END_SPIN);
	default:
		return emu_end(emu, BRANCH_END_INSTRUCTION);
	}
}

static __always_inline int emu_write_result(struct emu *emu, const struct emu_decoded *insn,
					    struct emu_value result)
{
	const struct emu_form *form = insn->form;
	__u64 dst = emu_field(insn->fields, form->dst);

	if (form->traits & EMU_STORES) {
		if (EMU_RARELY(insn->addr.unknown))
			return emu_end(emu, BRANCH_END_STORE);
		if (emu_store(emu, insn->addr.bits, form->mem_size, result))
			return 1;
	} else if (EMU_RARELY(dst >= EMU_HIGH_REG)) {
		emu_join_high_byte(emu, dst == EMU_HIGH_REG ? insn->modrm >> 3 : insn->modrm, result);
	} else {
		emu_write(emu_reg(emu, dst), result, form->mask);
	}
	return emu_next(emu);
}

static __always_inline int emu_execute(struct emu *emu)
{
	struct emu_value result, *b;
	struct emu_decoded insn;
	__u64 op;

	if (emu_decode(emu, &insn))
		return 1;
	if ((insn.form->traits & EMU_LOADS) && emu_load_operand(emu, &insn))
		return 1;

	op = insn.form->op;
	b = emu_pick(emu, &insn, insn.form->b);
	if (op == EMU_MOV) {
		result = emu_move(insn.form, *b);
	} else if (op - EMU_JCC <= EMU_NOP - EMU_JCC) {
		return emu_control(emu, insn.form, *b);
	} else if (op - EMU_ADD <= EMU_LOGIC - EMU_ADD) {
		result = emu_alu(emu, &insn, b);
	} else if (op == EMU_LEA) {
		result = (struct emu_value){ insn.addr.bits, emu_any(insn.addr.unknown) };
	} else {
		emu->insn.fields = insn.fields;
		emu->insn.addr = insn.addr;
		if (op < EMU_MOV || op >= EMU_JRCXZ)
			return emu_uncommon(emu);
		if (emu_integer(emu, insn.form))
			return 1;
		insn.fields = emu->insn.fields;
		result = emu->result;
	}
	return emu_write_result(emu, &insn, result);
}

/* Runs EMU_STEPS_A_CALL instructions. */
EMU_FUNC emu_step(struct emu *emu)
{
	if (!emu)
		return 1;
#ifdef __bpf__
#pragma nounroll
#endif
	for (__u32 i = 0; i < EMU_STEPS_A_CALL; i++) {
		if (emu_execute(emu))
			return 1;
	}
	return 0;
}

/* Two short loops cost the verifier far less than one long one. */
EMU_FUNC emu_round(struct emu *emu)
{
	for (__u32 i = 0; i < EMU_STEPS_A_ROUND / EMU_STEPS_A_CALL; i++) {
		if (emu_step(emu))
			return 1;
	}
	return 0;
}

/*
 * Prepares a burst of up to depth branches of the given types. The caller sets
 * the general registers' bits, fs_base and threaded.
 */
EMU_FUNC emu_begin(struct emu *emu, __u64 ip, __u64 eflags, __u32 depth, __u32 types)
{
	if (!emu)
		return 1;
	for (__u32 number = 0; number < EMU_NR_REGS; number++)
		emu->regs[number].unknown = number >= EMU_K0 && number < EMU_ZERO ? EMU_UNKNOWN : 0;
	emu->regs[EMU_ZERO].bits = 0;
	emu->regs[EMU_ONE].bits = 1;
	/* No window has an odd tag. */
	for (__u32 slot = 0; slot < EMU_NR_WINDOWS; slot++)
		emu->window_tags[slot] = 1;

	emu->ip = ip;
	emu->flags = (eflags >> EMU_EFLAGS_CF & 1) * EMU_CF | (eflags >> EMU_EFLAGS_ZF & 1) * EMU_ZF |
		     (eflags >> EMU_EFLAGS_SF & 1) * EMU_SF | (eflags >> EMU_EFLAGS_OF & 1) * EMU_OF;
	emu->parity = ~eflags >> EMU_EFLAGS_PF & 1;
	emu->backwards = eflags >> EMU_EFLAGS_DF & 1;
	emu->unknown_flags = 0;
	emu->types = types;
	emu->room = depth;
	emu->taken = 0;
	emu->last_from = 0;
	emu->last_to = 0;
	emu->loop_ip = 0;
	emu->nr_lines = 0;
	emu->nr_regions = 0;
	emu->live_vectors = 0;
	emu->wrote_code = false;
	emu->wrote_shared = false;
	return 0;
}

/*
 * A return probe puts its trampoline's address on the stack. That, like any
 * other jump to what is not ordinary code, is no edge of the program.
 */
static __always_inline void emu_drop_false_edge(struct emu *emu, __u32 depth)
{
	const struct branch_record_entry *newest =
		&emu->record.branches[BOUNDED(emu->room, BRANCH_MAX_DEPTH)];
	__u8 end = emu->end;

	if (!emu->last_from || emu->ip != emu->last_to || emu_is_code(emu, emu->ip)) {
		emu->end = end;
		return;
	}
	if (emu->room < depth && newest->from == emu->last_from && newest->to == emu->last_to)
		emu->room++;
	emu->ip = emu->last_from;
	emu->end = BRANCH_END_CODE;
}

/*
 * Runs the burst. Afterwards its entries are record.branches[room] to
 * record.branches[depth - 1], newest first, and ip is where it ended.
 */
static __always_inline void emu_run(struct emu *emu, __u32 depth)
{
	__u32 round;

	for (round = 0; !emu_round(emu); round++) {
		if (round + 1 >= EMU_MAX_ROUNDS || round + 1 >= EMU_ROUNDS(depth)) {
			emu->end = BRANCH_END_BUDGET;
			break;
		}
	}
	emu->prefixes.any = 0;
	emu_drop_false_edge(emu, depth);
}

#endif /* UTIL_BPF_SKEL_BRANCH_EMU_H */
