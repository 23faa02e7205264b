// SPDX-License-Identifier: GPL-2.0-only
/* Small programs in which a burst must end, or must not, and where. */
#include <string.h>
#include <linux/compiler.h>
#include <linux/kernel.h>
#include "tests/branch/emulator-rig.h"
#include "tests/branch/suites.h"
#include "util/debug.h"

#if defined(HAVE_BRANCH_EMULATOR) && defined(__x86_64__)
#define DEPTH		32
#define READ_WRITE	(BRANCH_VM_READ | BRANCH_VM_WRITE)

/*
 * %rdi and %rsp point into the data page, %rsi at the other page and %rbx at the
 * program. The burst must end at the label 9.
 */
#define PROGRAM(name, code) \
	RIG_ASSEMBLE(branch_ends_##name, ".byte 9f - 8f\n8: " code "\n.skip 64")

PROGRAM(loop, "9: inc %eax; jmp 9b");
PROGRAM(syscall, "jmp 1f; nop; 1: mov $39, %eax; 9: syscall");
PROGRAM(to_next, "xor %eax, %eax; jz 1f; 1: jnz 2f; 2: jz 9f; 9: syscall");
PROGRAM(breakpoint, "jmp 9f; nop; 9: int3");
PROGRAM(bad_lock, "9: .byte 0xf0; jmp 8b");
PROGRAM(bad_prefix, "9: .byte 0x66; vzeroupper; jmp 8b");
PROGRAM(bad_vvvv, "9: .byte 0xc5, 0xf0, 0x77; jmp 8b");
PROGRAM(too_long, "9: .fill 7, 1, 0x2e; movabs $1 << 40, %rax; jmp 8b");
PROGRAM(xeon_phi, "9: .byte 0xc5, 0xf8, 0x85, 0, 0, 0, 0; jmp 8b");
PROGRAM(clock, "rdtsc; test $1, %al; 9: jz 8b");
PROGRAM(target, "movq %xmm0, %rax; 9: jmp *%rax");
PROGRAM(address, "movq %xmm0, %rax; 9: movb $0, (%rax)");
PROGRAM(spill, "movups %xmm0, (%rdi); movl $1, 4(%rdi); cmpl $1, 4(%rdi); je 1f; nop;"
	"1: cmpq $1, (%rdi); 9: je 8b");
PROGRAM(null, "xor %eax, %eax; 9: mov (%rax), %eax; jmp 8b");
PROGRAM(divide, "xor %ecx, %ecx; xor %edx, %edx; 9: div %ecx; jmp 8b");
PROGRAM(load_other, "cmpb $0, (%rsi); 9: je 8b");
PROGRAM(store_other, "9: movb $0, (%rsi); jmp 8b");
PROGRAM(return_other, "push %rsi; 9: ret");
PROGRAM(alias, "movb $1, (%rdi); 9: cmpb $1, (%rsi); je 8b");
PROGRAM(rewrite, "9: movb $0x90, 3(%rbx); jmp 8b");
PROGRAM(spin, "9: cmpb $0, (%rdi); je 9b");
PROGRAM(spin_call, "9: call 1f; test %al, %al; jz 9b; 1: mov (%rdi), %al; ret");
PROGRAM(count_in_memory, "9: incq (%rdi); xor %eax, %eax; jmp 9b");
PROGRAM(pause, "inc %eax; 9: pause; jmp 8b");
PROGRAM(atomic, "lock decl (%rsi); jnz 9f; nop; 9: syscall");
PROGRAM(free_lock, "mov $1, %ecx; lock cmpxchg %ecx, (%rdi); jnz 8b; xchg %eax, (%rdi);"
	"cmp $1, %eax; je 9f; nop; 9: syscall");
PROGRAM(held_lock, "movl $1, (%rdi); 9: mov $1, %eax; xchg %eax, (%rdi); test %eax, %eax; jnz 9b");
PROGRAM(long_loop, "9: vpxor %ymm0, %ymm0, %ymm0; .rept 12; vzeroupper; .endr; jmp 9b");
PROGRAM(idle_lanes, "vpxor %ymm0, %ymm0, %ymm0; mov $30, %ecx;"
	"1: .rept 4; vpaddd %ymm0, %ymm0, %ymm0; .endr; dec %ecx; jnz 1b; vptest %ymm0, %ymm0; 9: jz 8b");
PROGRAM(read_lanes, "vpxor %ymm0, %ymm0, %ymm0; 9: .rept 4; vpaddd %ymm0, %ymm0, %ymm0; .endr;"
	"vptest %ymm0, %ymm0; jz 9b");
PROGRAM(skipped_fault, "xor %eax, %eax; 9: aesenc (%rax), %xmm0; jmp 8b");
PROGRAM(float_trap, "movl $0x1d80, (%rdi); ldmxcsr (%rdi); cvtsi2sd %edi, %xmm0;"
	"9: divsd 8(%rdi), %xmm0; jmp 8b");
PROGRAM(modes, "movl $0x5f80, (%rdi); vldmxcsr (%rdi); vstmxcsr 4(%rdi); cmpl $0x5f80, 4(%rdi);"
	"jne 8b; xchg %rax, %r8; 9: syscall");
PROGRAM(far_away, "movabs $0x8000000000000000, %rax; 9: jmp *%rax");
PROGRAM(long_repeat, "mov $100000, %ecx; 9: rep stosb; jmp 8b");

static const struct scenario {
	const char *name;
	const u8 *program;
	enum branch_end end;
	unsigned int branches;
	u64 flags[RIG_NR_PAGES];	/* of the mappings, where not 0 */
	bool same_file;			/* the data page and the other one */
} scenarios[] = {
#define SCENARIO(what, code, why, nr, ...) \
	{ .name = what, .program = branch_ends_##code, .end = BRANCH_END_##why, .branches = nr, \
	  __VA_ARGS__ }
	SCENARIO("a loop", loop, FULL, DEPTH),
	SCENARIO("a loop with no shortcuts", long_loop, FULL, DEPTH),
	SCENARIO("a jump to no address", far_away, CODE, 0),
	SCENARIO("a system call", syscall, SYSCALL, 1),
	SCENARIO("branches to the next instruction", to_next, SYSCALL, 2),
	SCENARIO("a breakpoint", breakpoint, INSTRUCTION, 1),
	SCENARIO("a lock on a jump", bad_lock, INSTRUCTION, 0),
	SCENARIO("a prefix before VEX", bad_prefix, INSTRUCTION, 0),
	SCENARIO("an operand too many", bad_vvvv, INSTRUCTION, 0),
	SCENARIO("an instruction of 17 bytes", too_long, INSTRUCTION, 0),
	SCENARIO("a jump of the Xeon Phi", xeon_phi, INSTRUCTION, 0),
	SCENARIO("the clock", clock, CONDITION, 0),
	SCENARIO("an unknown target", target, TARGET, 0),
	SCENARIO("an unknown address", address, STORE, 0),
	SCENARIO("partly unknown memory", spill, CONDITION, 1),
	SCENARIO("a null pointer", null, FAULT, 0),
	SCENARIO("a division by zero", divide, FAULT, 0),
	SCENARIO("a read-only page", store_other, FAULT, 0, .flags[RIG_OTHER] = BRANCH_VM_READ),
	SCENARIO("a device load", load_other, CONDITION, 0,
		 .flags[RIG_OTHER] = READ_WRITE | BRANCH_VM_IO),
	SCENARIO("a device store", store_other, STORE, 0,
		 .flags[RIG_OTHER] = READ_WRITE | BRANCH_VM_PFNMAP),
	SCENARIO("a probe's trampoline", return_other, CODE, 0,
		 .flags[RIG_OTHER] = BRANCH_VM_EXEC | BRANCH_VM_IO),
	SCENARIO("memory mapped twice", alias, REWRITE, 0, .same_file = true,
		 .flags[RIG_DATA] = READ_WRITE | BRANCH_VM_SHARED),
	SCENARIO("code that rewrites itself", rewrite, REWRITE, 0,
		 .flags[RIG_CODE] = READ_WRITE | BRANCH_VM_EXEC),
	SCENARIO("a spin loop", spin, SPIN, 3),
	SCENARIO("a loop that counts in memory", count_in_memory, FULL, DEPTH),
	SCENARIO("a pause", pause, SPIN, 0),
	SCENARIO("a reference count in shared memory", atomic, SYSCALL, 1,
		 .flags[RIG_OTHER] = READ_WRITE | BRANCH_VM_SHARED),
	SCENARIO("a lock that is free", free_lock, SYSCALL, 1),
	SCENARIO("a lock that is held", held_lock, SPIN, 3),
	SCENARIO("lanes that no branch reads", idle_lanes, CONDITION, 29),
	SCENARIO("lanes that a branch reads", read_lanes, FULL, DEPTH),
	SCENARIO("a fault in a skipped instruction", skipped_fault, FAULT, 0),
	SCENARIO("a float that traps", float_trap, FAULT, 0),
	SCENARIO("a change of the rounding mode", modes, SYSCALL, 0),
	SCENARIO("a long string instruction", long_repeat, BUDGET, 0),
};

static struct rig_burst run_program(const u8 *program)
{
	struct cpu_state state = { .ip = (uintptr_t)rig.pages[RIG_CODE] };

	memcpy(rig.pages[RIG_CODE], program + 1, 64);
	state.gpr[EMU_RBX] = state.ip;
	state.gpr[EMU_RDI] = (uintptr_t)rig.pages[RIG_DATA];
	state.gpr[EMU_RSP] = state.gpr[EMU_RDI] + RIG_PAGE / 2;
	state.gpr[EMU_RSI] = (uintptr_t)rig.pages[RIG_OTHER];
	return rig__burst(&state, DEPTH);
}

static bool scenario_holds(const struct scenario *scenario)
{
	static const u8 zeros[2 * RIG_PAGE];
	struct rig before = rig;
	struct rig_burst burst;
	bool holds;

	for (int page = 0; page < RIG_NR_PAGES; page++) {
		rig.vmas[page].flags = scenario->flags[page] ?: rig.vmas[page].flags;
		rig.vmas[page].file = scenario->same_file && page != RIG_CODE;
	}
	burst = run_program(scenario->program);
	holds = burst.end == scenario->end && burst.nr == scenario->branches &&
		burst.ip == (uintptr_t)rig.pages[RIG_CODE] + scenario->program[0] &&
		!((scenario->flags[RIG_OTHER] & BRANCH_VM_DEVICE) && rig.reads[RIG_OTHER]) &&
		!memcmp(rig.pages[RIG_DATA], zeros, sizeof(zeros));
	if (!holds)
		pr_debug("%s: end %d at offset %d after %u branches\n", scenario->name, burst.end,
			 (u8)burst.ip, burst.nr);
	rig = before;
	return holds;
}

static int test__branch_emulator_ends(struct test_suite *test __maybe_unused,
				      int subtest __maybe_unused)
{
	int result = rig__init();
	struct rig_burst burst;

	if (result)
		return result;
	for (size_t i = 0; i < ARRAY_SIZE(scenarios); i++) {
		if (!scenario_holds(&scenarios[i]))
			result = TEST_FAIL;
	}
	burst = run_program(branch_ends_spin_call);
	rig__exit();
	TEST_ASSERT_VAL("a spin loop with a call in it", burst.end == BRANCH_END_SPIN);
	return result;
}
#else
static int test__branch_emulator_ends(struct test_suite *test __maybe_unused,
				      int subtest __maybe_unused)
{
	return TEST_SKIP;
}
#endif

static struct test_case tests__branch_emulator_ends[] = {
	TEST_CASE_REASON("perf branch: emulator stops where it is unsure", branch_emulator_ends,
			 "needs Zydis and AVX2"),
	{ .name = NULL, }
};

struct test_suite suite__branch_emulator_ends = {
	.desc = "perf branch: emulator stops where it is unsure",
	.test_cases = tests__branch_emulator_ends,
};
