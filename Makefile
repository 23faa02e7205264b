# SPDX-License-Identifier: GPL-2.0-only
# Grafts this overlay onto perf's source under build/, and builds it there.

# A Linux 6.12.y tree or tarball.
KERNEL_SRC ?= /usr/src/linux-source-6.12.tar.xz
CLANG ?= $(shell command -v clang-19 || echo clang)
LLVM_STRIP ?= $(shell command -v llvm-strip-19 || echo llvm-strip)
JOBS ?= $(shell nproc)
# More settings for perf's own Makefile, such as DEBUG=1.
PERF_FLAGS ?=
export KERNEL_SRC CLANG

BUILD := $(CURDIR)/build

# Parts of perf that perf branch has no use for. Leaving them out keeps the
# binary's libraries the same on every machine.
PERF_OFF := LIBPYTHON LIBPERL LIBLLVM JVMTI SLANG LIBUNWIND LIBNUMA LIBCRYPTO \
	    LIBBABELTRACE LIBPFM4 CAPSTONE LIBDEBUGINFOD LIBAUDIT SHELLCHECK
PERF_MAKE = $(MAKE) --no-print-directory -C $(BUILD)/src/tools/perf -f Makefile.perf \
	    -j$(JOBS) O=$(BUILD)/obj CLANG=$(CLANG) LLVM_STRIP=$(LLVM_STRIP) \
	    PYTHON=python3 $(PERF_OFF:%=NO_%=1) BRANCH_COMPLETE=1 $(PERF_FLAGS)

.PHONY: all run test lint bench fuzz clean

all:
	@scripts/deps.sh --check build
	@scripts/graft.sh $(BUILD)/src
	@mkdir -p $(BUILD)/obj
	@$(PERF_MAKE) $(BUILD)/obj/perf
	@ln -sf obj/perf $(BUILD)/perf

run:
	@scripts/deps.sh build run
	@$(MAKE) --no-print-directory all
	@scripts/demo.sh

# ONLY=WORD narrows test, bench and fuzz to the items that WORD names.
test:
	@scripts/deps.sh build test guest
	@$(MAKE) --no-print-directory all
	@scripts/test.sh $(ONLY)

lint:
	@scripts/deps.sh build lint
	@$(MAKE) --no-print-directory all
	@scripts/lint.sh

bench:
	@scripts/deps.sh build test guest bench
	@$(MAKE) --no-print-directory all
	@tools/testing/perf-branch/bench/run.sh $(ONLY)

fuzz:
	@scripts/deps.sh build test
	@$(MAKE) --no-print-directory all
	@tools/testing/perf-branch/fuzz/run.sh $(ONLY)

clean:
	rm -rf $(BUILD)
