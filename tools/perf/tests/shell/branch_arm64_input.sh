#!/bin/bash
# perf branch: recordings from arm64 are read on any machine
# SPDX-License-Identifier: GPL-2.0-only
# Runs on: host sanitized

# shellcheck source=lib/branch.sh
. "$(dirname "$0")/lib/branch.sh"
# shellcheck source=lib/branch_export.sh
. "$(dirname "$0")/lib/branch_export.sh"

top=$(realpath "$tests_dir/../../..")
cross=$top/build/arm64/cross/bin/aarch64-linux-gnu-

# Makes ./arm, whose code is at offset 0x10000 in the file.
assemble()
{
	need "clang$llvm_suffix" ld.lld
	"clang$llvm_suffix" --target=aarch64-linux-gnu -nostdlib -static -fuse-ld=lld -g -o arm \
		-Wl,-z,separate-code,-e,pick -x assembler - <<- 'EOF'
		.globl pick; .type pick, @function
		pick:	cbz x0, 1f
			tbnz w1, 3, 1f
			cmp x0, 5
			b.hi 1f
			add x0, x0, 1
		1:	br x2
		.size pick, . - pick
	EOF
}

# sites FILE: for each line with a branch, how often that was taken and run.
sites()
{
	perf branch report -q --json --by line -i "$1" 2> err | python3 -c '
import json, sys
for row in json.load(sys.stdin)["rows"]:
    print(row["source"]["line"], row["count"], row["executions"] or "-")' |
		sort -n | paste -sd,
}

finds_branches_that_never_jump()
{
	assemble
	synth <<- 'EOF'
		r = Recording()
		r.mmap(PID, T, 0x1000, os.path.abspath("arm"), 0x10000)
		for _ in range(3):
		    r.sample([(T + 20, T), (T + 20, T)])
		r.sample([(T + 20, T), (T + 12, T + 20), (T + 20, T)])
		r.write("perf.data")
	EOF
	expect_eq sites "$(sites perf.data)" "2 0 4,3 0 4,5 1 4,7 8 -"
}

# The samples are as perf inject --itrace=bl makes them.
reads_spe()
{
	assemble
	synth <<- 'EOF'
		r = Recording(Event(PLAIN | ADDR | WEIGHT | DATA_SRC, HW_INDEX, name="branch"), cpuid="0x41")
		r.mmap(PID, T, 0x1000, os.path.abspath("arm"), 0x10000)
		for n in range(40):
		    r.sample([Branch(T + 12, T + 20 if n < 10 else T + 16, cycles=9, type=COND,
		                     not_taken=n >= 10)] + [(0, T)] * (n % 2))
		r.sample([Branch(T + 4, T + 8, type=COND, not_taken=True)])
		r.sample([Branch(T + 20, T, type=RET)])
		r.write("spe")
	EOF
	expect_eq sites "$(sites spe)" "3 0 1,5 10 40,7 1 -"
	perf branch report -q --json -i spe > branches 2> err
	expect_match '"type": ?"ind"' branches
	! grep -E '"cycles": ?[1-9]' branches || fail "a latency was taken for the time of a range"
	expect_error 'Arm SPE has one a sample' perf branch report --by path -i spe
	for format in bolt llvm autofdo; do
		expect_error 'Arm SPE samples single branches' \
			perf branch export --format $format --binary arm -i spe -o out
	done
}

# Moves to a folder that the guest can write to.
need_arm64_guest()
{
	[ -z "${PERF_BRANCH_SANITIZED:-}" ] || skip "it has run without the sanitizers"
	[ -x "$top/build/arm64/perf" ] || skip "'make ARCH=arm64' has not been run"
	need qemu-system-aarch64 "llvm-config$llvm_suffix"
	llvm=$("llvm-config$llvm_suffix" --bindir)
	rm -rf "$top/build/arm64/shared"
	mkdir "$top/build/arm64/shared"
	cd "$top/build/arm64/shared" || return
}

# in_guest SCRIPT [OPTION...]
in_guest()
{
	"$top/scripts/guest.sh" --arch arm64 "${@:2}" -- bash -ec "$1" 2> guest.err ||
		fail "$(cat guest.err)"
}

# mismatches KIND: the percentage in BOLT's log.
mismatches()
{
	sed -nE "s/.*$1.*: [0-9]+( \(([0-9.]+)%\))?\$/0\2/Ip" bolt.log
}

# aggregate BOLT VERSION BINARY: has BOLT make BINARY.fdata of perf.data.
aggregate()
{
	perf branch export --format bolt --tool-version "$2" --binary "$3" -o "$3.bolt" 2> err
	"$1" "$3" --aggregate-only --pa -p "$3.bolt" -o "$3.fdata" > bolt.log 2>&1 ||
		fail "$(tail bolt.log)"
	expect_range "ranges that BOLT cannot match" "$(mismatches 'traces mismatching')" 0 2
	expect_range "ranges outside its functions" "$(mismatches 'out of range traces')" 0 2
}

# BOLT 19 matches no range in a function that has a jump table.
bolt_takes_a_profile_of_sqlite()
{
	local before

	need llvm-bolt-22
	need_arm64_guest
	"${cross}gcc" -O2 -Wl,--emit-relocs -o sums "$tests_dir/branch/workloads/sql-sums.c" \
		-l:libsqlite3.a -lm
	before=$(in_guest '../perf branch record --source soft -F 100 --depth 128 -- ./sums 150 >&2
			   ./sums 3')
	aggregate llvm-bolt-22 22 sums
	expect_match sqlite3VdbeExec sums.fdata
	llvm-bolt-22 sums -data sums.fdata -o sums.bolted -reorder-blocks=ext-tsp \
		-reorder-functions=cdsort -split-functions > rewrite.log 2>&1 || fail "$(tail rewrite.log)"
	expect_match 'reordering modified layout of [1-9]' rewrite.log
	expect_eq "the optimised program" "$(in_guest './sums.bolted 3')" "$before"
}

gives_the_same_as_arm64_does()
{
	local view format

	need_arm64_guest
	"${cross}gcc" -O2 -gdwarf-4 -fno-jump-tables -o mix \
		"$tests_dir/branch/workloads/export_mix.c"
	# shellcheck disable=SC2016 # The guest's shell expands them.
	in_guest '../perf branch record --source soft -g -F 100 -- ./mix 3000000 > /dev/null
		for view in edge line; do ../perf branch report -q --by $view > $view; done
		for format in bolt llvm autofdo; do
			../perf branch export --format $format --binary mix -o $format
		done'
	for view in edge line; do
		perf branch report -q --by $view --symfs ../root | diff $view -
	done
	expect_match 'export_mix.c:[0-9]+' line
	for format in bolt llvm autofdo; do
		perf branch export --format $format --binary mix 2> err | diff $format -
	done
	aggregate "$llvm/llvm-bolt" 19 mix
	"$llvm/llvm-profgen" --binary mix --unsymbolized-profile llvm --format text -o mix.prof
	expect_match '^choose:[1-9]' mix.prof
	need create_gcov
	create_gcov --binary=mix --profiler=text --profile=autofdo --gcov=mix.afdo 2> err
	expect_match choose mix.afdo
}

# The other tests on arm64 run on Linux 6.12, with pages of 4 KiB.
bursts_are_true_on_other_kernels()
{
	local option

	need_arm64_guest
	for option in --16k-pages '--kernel 6.1' '--kernel newest'; do
		# shellcheck disable=SC2086 # An option and its value.
		in_guest "PERF_BRANCH_ORACLE_BURSTS=100 ../perf test 'bursts of sqlite3' 2>&1" \
			$option > out
		expect_match 'are true +: Ok$' out
	done
}

slow bolt_takes_a_profile_of_sqlite gives_the_same_as_arm64_does bursts_are_true_on_other_kernels
run_cases finds_branches_that_never_jump reads_spe bolt_takes_a_profile_of_sqlite \
	gives_the_same_as_arm64_does bursts_are_true_on_other_kernels
