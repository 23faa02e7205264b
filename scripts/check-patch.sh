#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Applies build/perf-branch.patch to a clean $KERNEL_SRC, and checks that perf
# still passes the tests that it passed before, and works in its smaller forms.
# A failure leaves build/check-patch, and the next run goes on from there.
set -euo pipefail

top=$(cd "$(dirname "$0")/.." && pwd)
work=${PERF_BRANCH_TREE:-$top/build}/check-patch
source=$("$top/scripts/kernel-source.sh")
llvm=$("$top/scripts/llvm-suffix.sh")
# perf's own suites that need no hardware and trace nothing but themselves.
suites='import|pars|sysfs pmu|pmu json|dso|hist|thread|map|synthesi|demangle|unit_number'
suites+='|mem2node|util|jit|api io|symbols'
# What a smaller perf names when it refuses.
lacking='Zydis|BPF skeletons'
export PERF_PAGER=cat

die()
{
	echo "Error: $*" >&2
	exit 1
}

# build DIR [SETTING...]
build()
{
	echo "  BUILD   $*"
	mkdir -p "$1"
	env -u MAKEFLAGS -u MAKELEVEL \
		make -C linux/tools/perf -f Makefile.perf -j"${JOBS:-$(nproc)}" O="$work/$1" \
		CLANG="${CLANG:-clang$llvm}" LLVM_STRIP="${LLVM_STRIP:-llvm-strip$llvm}" \
		PYTHON=/usr/bin/python3 NO_LIBPERL=1 NO_JVMTI=1 NO_LIBLLVM=1 NO_SHELLCHECK=1 \
		NO_JEVENTS=1 NO_RUST=1 "${@:2}" > "$1.log" 2>&1 ||
		die "the build failed. The end of $work/$1.log:"$'\n'"$(tail -n 30 "$1.log")"
}

# Prints the tests of $suites that the perf $1 passes.
passed_tests()
{
	local numbers
	local -x PERF_EXEC_PATH=$work

	# The shell tests trace the whole machine. perf finds them by this link, or on that path.
	rm -f "$(dirname "$1")/source"
	mapfile -t numbers < <("$1" test list 2>&1 | grep -v 'perf branch' | grep -iE "$suites" |
			       sed -nE 's/^ *([0-9]+): .*/\1/p')
	[ "${#numbers[@]}" != 0 ] || die "$1 lists no tests."
	# In mainline, the test of this is one of the shell tests.
	! PYTHONPATH=$(dirname "$1")/python /usr/bin/python3 -c 'import perf; perf.evlist' ||
		echo "the python module loads"
	{ "$1" test "${numbers[@]}" 2>&1 || true; } |
		sed -nE 's/^ *[0-9.]+: (.*[^ ]) *: Ok$/\1/p' | sort
}

unpack()
{
	echo "  UNPACK  $source"
	rm -rf "${work:?}"/*
	mkdir linux
	if [ -d "$source" ]; then
		tar -cf - -C "$source" --exclude './drivers/*' --exclude .git . | tar -xf - -C linux
	else
		tar -xf "$source" -C linux --strip-components=1 --exclude '*/drivers/*'
	fi
	echo "$source" > unpacked
}

apply_patch()
{
	! cmp -s applied.patch "$top/build/perf-branch.patch" || return 0
	[ ! -f applied.patch ] || patch -s -R -p1 -d linux < applied.patch
	patch -s -p1 -F0 -d linux < "$top/build/perf-branch.patch"
	cp "$top/build/perf-branch.patch" applied.patch
}

# Prints what the perf $1 makes of the recording. With no decoder, diff has fewer odds to compare.
read_recording()
{
	"$1" branch report --json --filter 'branches > 1' &&
		"$1" branch diff perf.data perf.data | sed -E 's/[0-9]+ comparisons//' &&
		"$1" branch export --format bolt --binary /usr/bin/python3 &&
		"$1" branch export --format folded
}

# refuses PERF ARGUMENT...: the command fails, and blames the build.
refuses()
{
	if "$1" branch "${@:2}" > refusal.txt 2>&1 || ! grep -qE "$lacking" refusal.txt; then
		die "'$1 branch ${*:2}' does not say what the build lacks: $(cat refusal.txt)"
	fi
}

# check_smaller DIR SETTING
check_smaller()
{
	build "$@"
	read_recording "$1/perf" 2> read.log | cmp - expected.txt ||
		die "with $2, perf reads the recording differently. $(cat read.log)"
	"$1/perf" branch probe > probe.txt || true
	grep -qE "$lacking" probe.txt ||
		die "with $2, probe does not say what is left out."
	refuses "$1/perf" record --source soft -o none.data true
	refuses "$1/perf" report -b --source soft true
	refuses "$1/perf" snapshot --source soft Py_BytesMain -- /usr/bin/python3 -c pass
}

run_checkpatch()
{
	local ignore
	# perf test wants a description where the SPDX line would be; the rest are rules for C.
	local shell='^tools/perf/tests/shell/.*: WARNING:(SPDX_|LONG_LINE|REPEATED_WORD|TYPO_)'
	# Commands in the docs repeat words. And checkpatch carries its guesses at types from file
	# to file, and then misreads declarations that it passes in make lint, a file at a time.
	local misread='^Documentation/.*:REPEATED_WORD:|:STATIC_CONST:|:SPACING:.*ctx:WxV'

	ignore=$(grep -v '^#' "$top/scripts/checkpatch-ignore.txt" | paste -sd,)
	# The MAINTAINERS entry is the sender's to add. In a patch, checkpatch takes prose about
	# branches that fall through for a marker, and the name of a macro for a type.
	ignore+=,FILE_PATH_CHANGES,PREFER_FALLTHROUGH,STORAGE_CLASS
	(cd linux && scripts/checkpatch.pl --no-signoff --terse --showfile --show-types \
		--ignore "$ignore" ../applied.patch) > checkpatch.log 2>&1 || true
	! grep -vE "$shell|$misread|^total: " checkpatch.log || die "checkpatch objects to those lines."
}

mkdir -p "$work"
cd "$work"
[ "$(cat unpacked 2>/dev/null)" = "$source" ] || unpack

if [ ! -f before.txt ]; then
	# The stock tree needs the graft's one repair to build on Debian 12.
	build plain CFLAGS_jitdump.o='-include linux/string.h'
	passed_tests plain/perf > tests.txt
	grep -q 'python module loads' tests.txt || die "perf's Python module does not load even before the patch."
	mv tests.txt before.txt
fi

apply_patch
build full
passed_tests full/perf > after.txt
diff before.txt after.txt || die "the patch changes which of perf's own tests pass."
echo "$(wc -l < after.txt) of perf's own tests pass, before and after"

full/perf branch record -q -g --source soft -- /usr/bin/python3 -c 'for i in range(10 ** 7): pass'
read_recording full/perf > expected.txt 2> read.log || die "$(cat read.log)"
# Without Zydis the flags are those of the stock build, whose objects so serve again.
check_smaller plain NO_ZYDIS=1
check_smaller no-bpf NO_LIBBPF=1
refuses no-bpf/perf work -- true

echo "  CHECK   checkpatch"
run_checkpatch
rm -rf "$work"
echo "The patch passes."
