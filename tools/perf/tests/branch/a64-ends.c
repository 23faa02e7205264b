// SPDX-License-Identifier: GPL-2.0-only
/* Small A64 programs in which a burst must end, or must not, and where. */
#include <string.h>
#include <linux/compiler.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include "tests/branch/a64-rig.h"
#include "tests/branch/suites.h"
#include "util/debug.h"

#define DEPTH		32
#define LARGEST_PAGE	65536
#define NOP		0xd503201f
#define SVC		0xd4000001

/* X0 and TPIDR_EL0 point at zeros, and X1 at the same with a tag. The words are llvm-mc's. */
static const struct scenario {
	const char *name;
	enum branch_end end;
	unsigned int last;	/* the number of the instruction at which it ends */
	unsigned int branches;
	u32 code[8];
} scenarios[] = {
	/* 1: add x2, x2, #1; b 1b */
	{ "a loop runs to the full depth", BRANCH_END_FULL, 0, DEPTH,
	  { 0x91000442, 0x17ffffff } },
	/* b 1f; nop; 1: svc #0 */
	{ "a system call", BRANCH_END_SYSCALL, 2, 1,
	  { 0x14000002, 0xd503201f, 0xd4000001 } },
	/* cmp x0, x0; b.eq 1f; 1: cbnz x0, 2f; 2: tbz x0, #0, 3f; 3: svc #0 */
	{ "taken branches to the next instruction", BRANCH_END_SYSCALL, 4, 3,
	  { 0xeb00001f, 0x54000020, 0xb5000020, 0x36000020, 0xd4000001 } },
	/* cmp x0, x0; b.ne 1f; 1: cbz x0, 2f; 2: tbnz x0, #0, 3f; 3: svc #0 */
	{ "and those that are not taken", BRANCH_END_SYSCALL, 4, 0,
	  { 0xeb00001f, 0x54000021, 0xb4000020, 0x37000020, 0xd4000001 } },
	/* nop; brk #5 */
	{ "a breakpoint", BRANCH_END_INSTRUCTION, 1, 0,
	  { 0xd503201f, 0xd42000a0 } },
	/* nop; cntb x2 */
	{ "SVE", BRANCH_END_INSTRUCTION, 1, 0,
	  { 0xd503201f, 0x0420e3e2 } },
	/* irg x2, x0 */
	{ "MTE", BRANCH_END_INSTRUCTION, 0, 0,
	  { 0x9adf1002 } },
	/* 1: mrs x2, cntvct_el0; tbz x2, #0, 1b */
	{ "a clock decides", BRANCH_END_CONDITION, 1, 0,
	  { 0xd53be042, 0x3607ffe2 } },
	/* 1: fcmp d0, d1; b.eq 1b */
	{ "a vector decides", BRANCH_END_CONDITION, 1, 0,
	  { 0x1e612000, 0x54ffffe0 } },
	/* fmov x2, d0; br x2 */
	{ "a vector is the target", BRANCH_END_TARGET, 1, 0,
	  { 0x9e660002, 0xd61f0040 } },
	/* fmov x2, d0; str x0, [x2] */
	{ "a vector is the address", BRANCH_END_STORE, 1, 0,
	  { 0x9e660002, 0xf9000040 } },
	/* str q8, [x0]; strb wzr, [x0, #3]; ldrb w2, [x0, #3]; cbz w2, 1f; nop; 1: svc #0 */
	{ "a vector is saved beside a number", BRANCH_END_SYSCALL, 5, 1,
	  { 0x3d800008, 0x39000c1f, 0x39400c02, 0x34000042, 0xd503201f, 0xd4000001 } },
	/* 1: movi v0.2d, #0; urecpe v0.4s, v0.4s; fmov x2, d0; cbz x2, 1b */
	{ "what is not emulated is unknown", BRANCH_END_CONDITION, 3, 0,
	  { 0x6f00e400, 0x4ea1c800, 0x9e660002, 0xb4ffffa2 } },
	/* fmov d0, #1.0; fmov d1, #3.0; fdiv d1, d0, d1; fcmp d1, d0; b.lt 1f; nop; 1: svc #0 */
	{ "a rounding leaves the leading bits", BRANCH_END_SYSCALL, 6, 1,
	  { 0x1e6e1000, 0x1e611001, 0x1e611801, 0x1e602020, 0x5400004b, 0xd503201f, 0xd4000001 } },
	/* mov x2, #0; ldr x2, [x2] */
	{ "a null pointer", BRANCH_END_FAULT, 1, 0,
	  { 0xd2800002, 0xf9400042 } },
	/* 1: adr x2, 1b; str wzr, [x2] */
	{ "a store to code", BRANCH_END_FAULT, 1, 0,
	  { 0x10000002, 0xb900005f } },
	/* nop; br x0 */
	{ "a jump to data", BRANCH_END_CODE, 1, 0,
	  { 0xd503201f, 0xd61f0000 } },
	/* adr x2, .+2; br x2 */
	{ "a misaligned target", BRANCH_END_FAULT, 1, 0,
	  { 0x50000002, 0xd61f0040 } },
	/* str x0, [x1]; ldr x2, [x0]; cbnz x2, 1f; nop; 1: svc #0 */
	{ "a tag is ignored", BRANCH_END_SYSCALL, 4, 1,
	  { 0xf9000020, 0xf9400002, 0xb5000042, 0xd503201f, 0xd4000001 } },
	/* adr x2, 1f; movk x2, #0x5a00, lsl #48; br x2; 1: svc #0 */
	{ "so is that of a target", BRANCH_END_SYSCALL, 3, 1,
	  { 0x10000062, 0xf2eb4002, 0xd61f0040, 0xd4000001 } },
	/* bl 1f; svc #0; 1: paciasp; str x30, [x0]; ldr x30, [x0]; autiasp; ret */
	{ "a signed return address comes back", BRANCH_END_SYSCALL, 1, 2,
	  { 0x94000002, 0xd4000001, 0xd503233f, 0xf900001e, 0xf940001e, 0xd50323bf, 0xd65f03c0 } },
	/* 1: paciasp; tbz x30, #50, 1b */
	{ "a signature decides", BRANCH_END_CONDITION, 1, 0,
	  { 0xd503233f, 0xb697fffe } },
	/* 1: ldar x2, [x0]; cbz x2, 1b */
	{ "a spin loop", BRANCH_END_SPIN, 0, 3,
	  { 0xc8dffc02, 0xb4ffffe2 } },
	/* nop; wfe */
	{ "a wait for an event", BRANCH_END_SPIN, 1, 0,
	  { 0xd503201f, 0xd503205f } },
	/* 1: add d0, d0, d1; b 1b */
	{ "a count in a vector is no spin", BRANCH_END_FULL, 0, DEPTH,
	  { 0x5ee18400, 0x17ffffff } },
	/* b 2f; 1: ldxr x2, [x0]; 2: stxr w3, x2, [x0]; cbnz w3, 1b; svc #0 */
	{ "an interrupted exclusive store fails once", BRANCH_END_SYSCALL, 4, 2,
	  { 0x14000002, 0xc85f7c02, 0xc8037c02, 0x35ffffc3, 0xd4000001 } },
	/* 1: mov x2, #0; casa x2, x1, [x0]; cbnz x2, 1b; svc #0 */
	{ "a free lock is taken", BRANCH_END_SYSCALL, 3, 0,
	  { 0xd2800002, 0xc8e27c01, 0xb5ffffc2, 0xd4000001 } },
	/* mrs x2, tpidr_el0; str x2, [x2]; ldr x2, [x0]; cbnz x2, 1f; nop; 1: svc #0 */
	{ "a thread's variable", BRANCH_END_SYSCALL, 5, 1,
	  { 0xd53bd042, 0xf9000042, 0xf9400002, 0xb5000042, 0xd503201f, 0xd4000001 } },
};

static u32 code[2 * LARGEST_PAGE / sizeof(u32)];
static const u8 data[LARGEST_PAGE];

/* Two pages of code, of which only the first may be resident. */
static struct a64_burst run(u64 size, u64 resident, u64 offset)
{
	const struct a64_world world = {
		.page_size = size, .code = (u8 *)code, .data = data, .code_size = 2 * size,
		.data_size = size, .resident_code = resident * size, .signs = true,
	};
	static struct a64_state state;

	state.pc = A64_CODE + offset;
	state.tpidr = A64_CODE + world.code_size;
	state.x[0] = state.tpidr;
	state.x[1] = state.tpidr | 0xa5ULL << 56;
	return a64_rig__burst(&world, &state, DEPTH);
}

static bool ends_so(const char *name, struct a64_burst burst, enum branch_end end, u64 offset,
		    unsigned int branches)
{
	if (burst.end == end && burst.ip == A64_CODE + offset && burst.nr == branches)
		return true;
	pr_debug("%s: end %d at %#llx after %u branches, not %d at %#llx after %u\n", name,
		 burst.end, (__u64)(burst.ip - A64_CODE), burst.nr, end, (__u64)offset, branches);
	return false;
}

static int test__ends(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	bool passes = true;

	for (const struct scenario *s = scenarios; s < scenarios + ARRAY_SIZE(scenarios); s++) {
		memcpy(code, s->code, sizeof(s->code));
		passes &= ends_so(s->name, run(A64_PAGE, 2, 0), s->end, s->last * 4, s->branches);
	}
	return passes ? TEST_OK : TEST_FAIL;
}

static int test__types(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	/*
	 * b 1f; 1: cbnz x0, 2f; nop; 2: bl 3f; adr x2, 3f; blr x2; adr x2, 4f; br x2;
	 * 3: ret; 4: svc #0
	 */
	static const u32 program[] = {
		0x14000001, 0xb5000040, 0xd503201f, 0x94000005, 0x10000082,
		0xd63f0040, 0x10000062, 0xd61f0040, 0xd65f03c0, 0xd4000001,
	};
	static const struct { u64 from, to, type; } taken[] = {
		{ 0, 1, PERF_BR_UNCOND }, { 1, 3, PERF_BR_COND }, { 3, 8, PERF_BR_CALL },
		{ 8, 4, PERF_BR_RET }, { 5, 8, PERF_BR_IND_CALL }, { 8, 6, PERF_BR_RET },
		{ 7, 9, PERF_BR_IND },
	};
	struct a64_burst burst;

	memcpy(code, program, sizeof(program));
	burst = run(A64_PAGE, 2, 0);
	TEST_ASSERT_VAL("end",
			ends_so("types", burst, BRANCH_END_SYSCALL, 9 * 4, ARRAY_SIZE(taken)));
	for (unsigned int i = 0; i < burst.nr; i++) {
		const struct branch_record_entry *entry = &burst.branches[burst.nr - 1 - i];

		TEST_ASSERT_VAL("entry", entry->from == A64_CODE + taken[i].from * 4 &&
					 entry->to == A64_CODE + taken[i].to * 4 &&
					 entry->flags == taken[i].type << BRANCH_ENTRY_TYPE_SHIFT);
	}
	return TEST_OK;
}

/* Straight code runs into the next page if that is resident, and else to the end of its own. */
static int test__pages(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	bool passes = true;

	for (u64 size = A64_PAGE; size <= LARGEST_PAGE; size *= 4) {
		for (size_t i = 0; i < ARRAY_SIZE(code); i++)
			code[i] = i == size / 4 + 100 ? SVC : NOP;
		for (u64 before = 4; before < 600; before += 4) {
			passes &= ends_so("both pages", run(size, 2, size - before),
					  BRANCH_END_SYSCALL, size + 400, 0);
			passes &= ends_so("one page", run(size, 1, size - before), BRANCH_END_CODE,
					  size, 0);
		}
	}
	return passes ? TEST_OK : TEST_FAIL;
}

static struct test_case tests__branch_a64_ends[] = {
	TEST_CASE("perf branch: a burst of A64 ends where its path is not certain", ends),
	TEST_CASE("perf branch: each A64 branch has its type", types),
	TEST_CASE("perf branch: A64 code is read in pages of 4, 16 and 64 KiB", pages),
	{ .name = NULL, }
};

struct test_suite suite__branch_a64_ends = {
	.desc = "perf branch: where bursts of A64 end",
	.test_cases = tests__branch_a64_ends,
};
