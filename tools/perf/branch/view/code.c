// SPDX-License-Identifier: GPL-2.0-only
/* Decodes x86 instructions with the decoder that perf has for Intel PT. */
#include <elf.h>
#include <fcntl.h>
#include <stdbool.h>
#include <unistd.h>
#include <linux/compiler.h>
#include <linux/perf_event.h>
#include "branch/profile/binary.h"
#include "branch/profile/image.h"
#include "branch/view/code.h"

#ifdef HAVE_AUXTRACE_SUPPORT
#include "util/intel-pt-decoder/intel-pt-insn-decoder.h"

static u8 type_of(const struct intel_pt_insn *insn)
{
	bool indirect = insn->branch == INTEL_PT_BR_INDIRECT;

	switch (insn->op) {
	case INTEL_PT_OP_JCC:
	case INTEL_PT_OP_LOOP:
		return PERF_BR_COND;
	case INTEL_PT_OP_JMP:
		return indirect ? PERF_BR_IND : PERF_BR_UNCOND;
	case INTEL_PT_OP_CALL:
		return indirect ? PERF_BR_IND_CALL : PERF_BR_CALL;
	case INTEL_PT_OP_RET:
		return PERF_BR_RET;
	case INTEL_PT_OP_SYSCALL:
		return PERF_BR_SYSCALL;
	case INTEL_PT_OP_SYSRET:
		return PERF_BR_SYSRET;
	case INTEL_PT_OP_IRET:
	case INTEL_PT_OP_ERETS:
	case INTEL_PT_OP_ERETU:
		return PERF_BR_ERET;
	case INTEL_PT_OP_INT:
	case INTEL_PT_OP_VMENTRY:
	case INTEL_PT_OP_OTHER:
	default:
		return PERF_BR_UNKNOWN;
	}
}

static size_t read_code(const struct branch_image *image, u64 address, void *buf, size_t size)
{
	ssize_t len = 0;
	u64 offset;
	int fd;

	if (!branch_image__offset(image, address, &offset))
		return 0;
	fd = open(image->path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0) {
		len = pread(fd, buf, size, offset);
		close(fd);
	}
	return len > 0 ? len : 0;
}

int branch_code__decode(struct branch_code *code, u64 location, u8 *type)
{
	u64 offset, address, at = location - code->start;
	struct branch_binary *binary = branch_binaries__resolve(code->binaries, location, &offset);
	const struct branch_image *image = branch_binary__find_image(binary);
	struct intel_pt_insn insn;

	*type = PERF_BR_UNKNOWN;
	if (!image || (image->machine != EM_X86_64 && image->machine != EM_386))
		return 0;
	if (at >= code->size || code->size - at < INTEL_PT_INSN_BUF_SZ) {
		if (!branch_binary__address(binary, offset, &address))
			return 0;
		code->start = location;
		code->size = read_code(image, address, code->bytes, sizeof(code->bytes));
		at = 0;
	}
	if (intel_pt_get_insn(code->bytes + at, code->size - at, image->machine == EM_X86_64,
			      &insn))
		return 0;
	*type = type_of(&insn);
	return insn.length;
}
#else
int branch_code__decode(struct branch_code *code __maybe_unused, u64 location __maybe_unused,
			u8 *type)
{
	*type = PERF_BR_UNKNOWN;
	return 0;
}
#endif /* HAVE_AUXTRACE_SUPPORT */
