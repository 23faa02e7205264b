// SPDX-License-Identifier: GPL-2.0-only
/*
 * Checks bursts against single-stepping. A real program is stopped at a random
 * moment, a breakpoint event at its ip triggers the very BPF program that
 * perf branch record uses, and the thread is then stepped along the burst. Stepping
 * is a thousand times slower than running, so the other threads wait meanwhile.
 *
 *   PERF_BRANCH_ORACLE_BURSTS    how many to check in each program
 *   PERF_BRANCH_ORACLE_COMMAND   a shell command to check in place of each, at any depth
 *   PERF_BRANCH_ORACLE_RACES     if set, the other threads run on
 *   PERF_BRANCH_ORACLE_VECTORS   if set, vector registers are read outside the guest too
 */
#include <linux/compiler.h>
#include <linux/kernel.h>
#include "tests/branch/suites.h"

#if defined(HAVE_BRANCH_EMULATOR) && defined(HAVE_BPF_SKEL)
#include <elf.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <perf/threadmap.h>
#include "branch/bpf/loader.h"
#include "perf-sys.h"
#include "util/debug.h"
#include "util/thread_map.h"

#define DEFAULT_BURSTS	250
#define DEPTH		32
/* A burst that stops at once is never wrong, so the mean depth must reach this. */
#define LEAST_DEPTH	(DEPTH * 3 / 4)
/* Without the vector registers, bursts in floating-point code are true but short. */
#define LEAST_FLOAT_DEPTH (may_use_tracepoints() ? LEAST_DEPTH : DEPTH / 3)
#define MAX_STEPS	100000
#define MAX_THREADS	64
#define NOT_INSTALLED	127
/* In place of a PERF_BR_*: stepping would change what the thread does from here on. */
#define NOT_STEPPED	PERF_BR_MAX
/* Also: a conditional branch to the next instruction, as Go has. No step shows if it was taken. */
#define EITHER_WAY	(PERF_BR_MAX + 1)

#ifdef __aarch64__
#define IP		pc
#define BREAKPOINT_SIZE	4
/* By the time that it stops, the kernel has moved it back onto the instruction. */
#define IN_SYSCALL(...)	false
#define EITHER_WAY_LOOP	"1: adds x0, x0, #1; b.ne 2f; 2: cbz x0, 3f; 3: tbz x0, #0, 4f; 4: b 1b"

/* The PERF_BR_* of the instruction at ip, were it to branch. */
static int branch_type(pid_t pid, u64 ip, u64 *next)
{
	static const struct { u32 mask, value; int type; } kinds[] = {
		{ 0xffffffe0, 0x54000020, EITHER_WAY },
		{ 0x7effffe0, 0x34000020, EITHER_WAY },
		{ 0x7e07ffe0, 0x36000020, EITHER_WAY },
		{ 0xfc000000, 0x14000000, PERF_BR_UNCOND },
		{ 0xfc000000, 0x94000000, PERF_BR_CALL },
		{ 0xff000000, 0x54000000, PERF_BR_COND },
		{ 0x7c000000, 0x34000000, PERF_BR_COND },
		{ 0xfee00000, 0xd6000000, PERF_BR_IND },
		{ 0xfee00000, 0xd6200000, PERF_BR_IND_CALL },
		{ 0xffe00000, 0xd6400000, PERF_BR_RET },
		/* Exclusive loads. A step clears the monitor, so no store would succeed. */
		{ 0x3fe00000, 0x08400000, NOT_STEPPED },
		{ 0xbfe00000, 0x88600000, NOT_STEPPED },
	};
	u32 insn = 0;
	struct iovec local = { &insn, sizeof(insn) }, remote = { (void *)ip, sizeof(insn) };

	*next = ip + process_vm_readv(pid, &local, 1, &remote, 1, 0);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if ((insn & kinds[i].mask) == kinds[i].value)
			return kinds[i].type;
	}
	return PERF_BR_UNKNOWN;
}
#else
#include <Zydis/Zydis.h>

#define IP		rip
#define BREAKPOINT_SIZE	sizeof(long)
#define IN_SYSCALL(regs) ((long)(regs).orig_rax >= 0)
#define EITHER_WAY_LOOP	"1: inc %eax; test $1, %al; jz 2f; 2: jmp 1b"

static int branch_type(pid_t pid, u64 ip, u64 *next)
{
	u8 bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
	struct iovec local = { bytes, sizeof(bytes) }, remote = { (void *)ip, sizeof(bytes) };
	ssize_t size = process_vm_readv(pid, &local, 1, &remote, 1, 0);
	ZydisDecodedInstruction insn;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (size <= 0 ||
	    ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, &insn)))
		return PERF_BR_UNKNOWN;
	*next = ip + insn.length;
	if (insn.meta.category == ZYDIS_CATEGORY_CALL)
		return insn.raw.imm[0].is_relative ? PERF_BR_CALL : PERF_BR_IND_CALL;
	if (insn.meta.category == ZYDIS_CATEGORY_UNCOND_BR)
		return insn.raw.imm[0].is_relative ? PERF_BR_UNCOND : PERF_BR_IND;
	if (insn.meta.category == ZYDIS_CATEGORY_RET)
		return PERF_BR_RET;
	if (insn.meta.category == ZYDIS_CATEGORY_COND_BR)
		return insn.raw.imm[0].value.s ? PERF_BR_COND : EITHER_WAY;
	return PERF_BR_UNKNOWN;
}
#endif

struct tracee {
	pid_t tid;
	struct user_regs_struct regs;
	int signal;		/* to pass on when it next runs */
};

struct oracle {
	struct branch_bpf *bpf;
	struct branch_record record;
	bool has_record;
	pid_t pid;
	int status;		/* of the program, once it is gone */
	bool gone;
	struct tracee stopped[MAX_THREADS];
	unsigned int nr_stopped;
	struct tracee *thread;	/* the one that is stepped */
	bool either_way;	/* its last step was over such a branch */
	unsigned int bursts, branches, full, wrong;
	unsigned int empty;	/* had no branch to check, and are not among the bursts */
};

static void take_record(void *arg, const void *record, size_t size)
{
	struct oracle *oracle = arg;

	memcpy(&oracle->record, record, min(size, sizeof(oracle->record)));
	oracle->has_record = true;
}

/* Returns false if the thread has gone, or has stopped for a signal of its own. */
static bool wait_for_stop(struct oracle *oracle, struct tracee *thread)
{
	struct iovec regs = { &thread->regs, sizeof(thread->regs) };
	int status = 0;

	if (waitpid(thread->tid, &status, __WALL) < 0 || !WIFSTOPPED(status)) {
		if (thread->tid == oracle->pid) {
			oracle->status = status;
			oracle->gone = true;
		}
		return false;
	}
	thread->signal = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);
	return !ptrace(PTRACE_GETREGSET, thread->tid, NT_PRSTATUS, &regs) && !thread->signal;
}

/* Steps one instruction. entry->from stays 0 unless it was, or may have been, a taken branch. */
static bool step(struct oracle *oracle, struct branch_record_entry *entry)
{
	u64 ip = oracle->thread->regs.IP, next = 0;
	u64 type = branch_type(oracle->pid, ip, &next);

	*entry = (struct branch_record_entry){};
	if (type == NOT_STEPPED || ptrace(PTRACE_SINGLESTEP, oracle->thread->tid, NULL, NULL) ||
	    !wait_for_stop(oracle, oracle->thread))
		return false;
	oracle->either_way = type == EITHER_WAY;
	if (oracle->either_way)
		type = PERF_BR_COND;
	else if (type == PERF_BR_COND && oracle->thread->regs.IP == next)
		return true;
	if (type)
		*entry = (struct branch_record_entry){ ip, oracle->thread->regs.IP,
						       type << BRANCH_ENTRY_TYPE_SHIFT };
	return true;
}

/* Takes the first step, before which the breakpoint fires. */
static bool trigger(struct oracle *oracle, struct branch_record_entry *entry)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_BREAKPOINT,
		.bp_type = HW_BREAKPOINT_X,
		.bp_addr = oracle->thread->regs.IP,
		.bp_len = BREAKPOINT_SIZE,
		.sample_period = 1,
		.exclude_kernel = 1,
	};
	int fd = sys_perf_event_open(&attr, oracle->thread->tid, -1, -1, 0);
	bool stepped = fd >= 0 && !branch_bpf__attach(oracle->bpf, fd) && step(oracle, entry);

	close(fd);
	oracle->has_record = false;
	branch_bpf__drain(oracle->bpf);
	return stepped && oracle->has_record;
}

static void check_burst(struct oracle *oracle)
{
	const struct branch_record *record = &oracle->record;
	u64 start = oracle->thread->regs.IP;
	struct branch_record_entry real;
	unsigned int left, steps = 0;

	if (!trigger(oracle, &real))
		return;
	if (!record->nr_branches) {
		oracle->empty++;
		return;
	}
	/* Every branch in turn, and then no other before the sample's ip. */
	for (left = record->nr_branches; steps++ < MAX_STEPS;) {
		if (left && real.from && !memcmp(&real, &record->branches[left - 1], sizeof(real)))
			left--;
		else if (real.from && !oracle->either_way)
			break;
		if (!left && oracle->thread->regs.IP == record->ip) {
			oracle->bursts++;
			oracle->branches += record->nr_branches;
			oracle->full += record->nr_branches == DEPTH;
			return;
		}
		if (!step(oracle, &real))
			return;
	}
	pr_debug("from %#llx, with %u of %u branches left, the thread took %#llx -> %#llx\n",
		 (__u64)start, left, record->nr_branches, real.from, real.to);
	oracle->bursts++;
	oracle->wrong++;
}

/* Stops every thread, and chooses one at random of those that were running their own code. */
static void stop_threads(struct oracle *oracle)
{
	struct perf_thread_map *threads = thread_map__new_by_pid(oracle->pid);
	int candidates = 0;

	oracle->thread = NULL;
	oracle->nr_stopped = 0;
	for (int i = 0; threads && i < perf_thread_map__nr(threads) && i < MAX_THREADS; i++) {
		struct tracee *thread = &oracle->stopped[oracle->nr_stopped];

		*thread = (struct tracee){ .tid = perf_thread_map__pid(threads, i) };
		if (ptrace(PTRACE_SEIZE, thread->tid, NULL, NULL))
			continue;
		oracle->nr_stopped++;
		ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
		/* In a system call, ip is not yet where the thread will go on. */
		if (wait_for_stop(oracle, thread) && !IN_SYSCALL(thread->regs) &&
		    !(rand() % ++candidates))
			oracle->thread = thread;
	}
	perf_thread_map__put(threads);
}

static void release_threads(struct oracle *oracle, const struct tracee *except)
{
	for (unsigned int i = 0; i < oracle->nr_stopped; i++) {
		const struct tracee *thread = &oracle->stopped[i];

		if (thread != except)
			ptrace(PTRACE_DETACH, thread->tid, NULL, (void *)(long)thread->signal);
	}
}

static void check_bursts(struct oracle *oracle, unsigned int wanted)
{
	for (unsigned int tries = 0; tries < 50 * wanted && oracle->bursts < wanted; tries++) {
		stop_threads(oracle);
		if (getenv("PERF_BRANCH_ORACLE_RACES"))
			release_threads(oracle, oracle->thread);
		if (oracle->thread)
			check_burst(oracle);
		release_threads(oracle, NULL);
		if (oracle->gone || !oracle->nr_stopped)
			return;
		usleep(500 + rand() % 1500);
	}
}

/* Under QEMU, a step takes four times as long if the two processes wake each other across CPUs. */
static void keep_to_one_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(0, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

/* Starts the command, or with none the loop above, and returns once it is under way. */
static void start(struct oracle *oracle, const char *command)
{
	oracle->pid = fork();
	if (!oracle->pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		if (!command)
			asm volatile(EITHER_WAY_LOOP);
		dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
		execl("/bin/bash", "bash", "-c", command, NULL);
		_exit(NOT_INSTALLED);
	}
	usleep(getenv("PERF_BRANCH_GUEST") ? 2000000 : 300000);
}

static void finish(struct oracle *oracle)
{
	pid_t reaped;

	if (oracle->gone)
		return;
	kill(oracle->pid, SIGKILL);
	/* Threads that died while they were traced come first. */
	do {
		reaped = waitpid(-1, &oracle->status, __WALL);
	} while (reaped > 0 && reaped != oracle->pid);
}

static bool may_use_tracepoints(void)
{
	return getenv("PERF_BRANCH_GUEST") || getenv("PERF_BRANCH_ORACLE_VECTORS");
}

static int check_program(const char *command, unsigned int least_depth)
{
	static struct oracle oracle;
	struct branch_bpf_options options = {
		.programs = BRANCH_PROGRAM_SOFT, .depth = DEPTH, .types = ~0U, .pages = 8,
		.take = take_record, .arg = &oracle,
	};
	unsigned int wanted = atoi(getenv("PERF_BRANCH_ORACLE_BURSTS") ?: "0") ?: DEFAULT_BURSTS;
	const char *other = getenv("PERF_BRANCH_ORACLE_COMMAND");

	if (geteuid())
		return TEST_SKIP;
	memset(&oracle, 0, sizeof(oracle));
	TEST_ASSERT_VAL("load", !branch_bpf__open(&oracle.bpf, &options) &&
				!branch_bpf__load(oracle.bpf) && !branch_bpf__map(oracle.bpf));

	/* Where real-time threads are not allowed, a program of floats fails for want of depth. */
	if (may_use_tracepoints() && branch_bpf__start_reruns(oracle.bpf))
		pr_debug("the vector registers cannot be read\n");
	if (getenv("PERF_BRANCH_GUEST") && !getenv("PERF_BRANCH_ORACLE_RACES"))
		keep_to_one_cpu();
	start(&oracle, other ?: command);
	TEST_ASSERT_VAL("fork", oracle.pid > 0);
	check_bursts(&oracle, wanted);
	finish(&oracle);
	branch_bpf__delete(oracle.bpf);

	if (WIFEXITED(oracle.status) && WEXITSTATUS(oracle.status) == NOT_INSTALLED)
		return TEST_SKIP;
	pr_debug("%u bursts of %u branches, %u wrong, %u empty, %u at full depth\n", oracle.bursts,
		 oracle.branches, oracle.wrong, oracle.empty, oracle.full);
	TEST_ASSERT_EQUAL("bursts checked", oracle.bursts, wanted);
	TEST_ASSERT_EQUAL("wrong bursts", oracle.wrong, 0);
	TEST_ASSERT_VAL("bursts are too short",
			other || oracle.branches >= least_depth * (oracle.bursts + oracle.empty));
	return TEST_OK;
}
#else
#define check_program(...) TEST_SKIP
#endif

static int test__python(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	return check_program("exec /usr/bin/python3 -Sc 'while 1:\n"
			     " d = {str(i): [i, i / 3, \"x\" * (i % 40)] for i in range(999)}\n"
			     " sorted(repr(d).upper().split(), key=lambda k: k[::-1])'",
			     LEAST_DEPTH);
}

static int test__cc1(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	return check_program("exec $(gcc -print-prog-name=cc1 || echo gcc) -quiet -O2 -o - <(seq 6000 |\n"
			     " sed 's/.*/int f&(int *a, int n) { int s = &; while (n--)/\n"
			     " s/$/ s += a[n] % 7 ? a[s] * n : s; return s; }/')",
			     LEAST_DEPTH);
}

static int test__xz(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	return check_program("exec xz -T1 -c < <(seq 1000000000)",
			     LEAST_DEPTH);
}

static int test__sqlite(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	return check_program("exec sqlite3 :memory: \"create table t(k primary key, v);\n"
			     " with recursive n(i) as (select 1 union all select i + 1 from n)\n"
			     " replace into t select printf('%x', i * 7919 % 50021), upper(i / 3.0)\n"
			     " from n where i like '%1%'\"",
			     LEAST_DEPTH);
}

static int test__perl(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	return check_program("exec perl -e 'while (1) { %h = map { (\"k$_\", $_ x 3) } 1..999;\n"
			     " ($s = join \" \", sort keys %h) =~ s/(\\d)5/<$1>/g }'",
			     LEAST_DEPTH);
}

static int test__awk(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	return check_program("exec awk 'BEGIN { for (x = 0.3;; x = 3.9 * x * (1 - x))\n"
			     " if (sqrt(x) + sin(9 * x) > exp(x) / 2) n[int(x * 99)] += log(x) }'",
			     LEAST_FLOAT_DEPTH);
}

/* Perl runs a handler of this kind within the real one. */
static int test__handler(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	return check_program("exec perl -MPOSIX -e 'sigaction SIGUSR1, POSIX::SigAction->new(sub {\n"
			     " @a = sort { $a <=> $b } map { $_ * 7919 % 101 / 3 } 1..99 });\n"
			     " kill USR1 => $$ while 1'",
			     LEAST_DEPTH);
}

static int test__either_way(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	return check_program(NULL, LEAST_DEPTH);
}

/* These two take too long to start in the guest. */
static int test__go(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	if (getenv("PERF_BRANCH_GUEST"))
		return TEST_SKIP;
	return check_program("exec gofmt $(yes \"$(go env GOROOT)/src/net/\" | head -999)",
			     LEAST_DEPTH);
}

static int test__jit(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	if (getenv("PERF_BRANCH_GUEST"))
		return TEST_SKIP;
	return check_program("exec node -e 'for (let n = 0;; n++) { const f = Function(`x`,\n"
			     " `return x > ${n % 9}.5 ? [x / 3] : [Math.sqrt(x), x + \"\"]`);\n"
			     " for (let i = 0; i < 1e5; i++) f(i % 17 * 0.7).length }'",
			     LEAST_FLOAT_DEPTH);
}

#define REASON "needs root, the program, and a build with the software source"

static struct test_case tests__branch_oracle[] = {
	TEST_CASE_REASON("perf branch: bursts of python3 are true", python, REASON),
	TEST_CASE_REASON("perf branch: bursts of cc1 are true", cc1, REASON),
	TEST_CASE_REASON("perf branch: bursts of xz are true", xz, REASON),
	TEST_CASE_REASON("perf branch: bursts of sqlite3 are true", sqlite, REASON),
	TEST_CASE_REASON("perf branch: bursts of perl are true", perl, REASON),
	TEST_CASE_REASON("perf branch: bursts of awk's floats are true", awk, REASON),
	TEST_CASE_REASON("perf branch: bursts of a signal handler are true", handler, REASON),
	TEST_CASE_REASON("perf branch: bursts of branches to the next instruction are true",
			 either_way, REASON),
	TEST_CASE_REASON("perf branch: bursts of Go's threads are true", go,
			 REASON ", on the host"),
	TEST_CASE_REASON("perf branch: bursts of a JIT are true", jit, REASON ", on the host"),
	{ .name = NULL, }
};

struct test_suite suite__branch_oracle = {
	.desc = "perf branch: bursts equal single-stepping",
	.test_cases = tests__branch_oracle,
};
