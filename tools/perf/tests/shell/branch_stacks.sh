#!/bin/bash
# perf branch: call stacks without frame pointers
# SPDX-License-Identifier: GPL-2.0-only
# Runs on: host arm64

# shellcheck source=lib/branch.sh
. "$(dirname "$0")/lib/branch.sh"
# shellcheck source=lib/branch_record.sh
. "$(dirname "$0")/lib/branch_record.sh"
# shellcheck source=lib/branch_stacks.sh
. "$(dirname "$0")/lib/branch_stacks.sh"

rounds=20000000
# The C library's own functions have names only with its debug package.
any='( [^ ]+)*'
entry="main$any _start"

# expect_cut INNER OUTER REASON: the stacks in spin() end after INNER. On arm64, where all code has
# frame pointers, those lead on.
expect_cut()
{
	if is_arm64; then
		expect_stacks spin "$1$2 $entry"
	else
		expect_stacks spin "$1"
		expect_range "cut" "$(account "$3")" "$(wc -l < stacks.txt)"
	fi
}

# shape NAME [OPTION...]: records that shape of $app.
shape()
{
	record -F 2000 -g "${@:2}" -- "${app:-$(workload stacks)}" "$1" "$rounds" \
		"$(workload stacks -shared -fPIC)"
}

through_the_c_library()
{
	shape sorts
	expect_stacks spin "compare$any sorts $entry"
	expect_whole
	# No stack memory is in the file, nor room for any.
	expect_eq "secrets in the file" "$(grep -c 'secret on the stack' perf.data || true)" 0
	perf evlist -v > attrs
	expect_eq "events with stacks" "$(grep -cE 'STACK_USER|REGS_USER' attrs || true)" 0
}

dwarf_means_the_same()
{
	shape twenty --call-graph dwarf
	expect_stacks spin "(recurse ){14}twenty $entry"
	shape twenty --call-graph dwarf,2048
	expect_cut "(recurse ){14}twenty" "" 'end of the copy'
	is_arm64 || expect_match '^Warning: .* cut at the end of the copy' record.err
}

through_a_signal()
{
	shape signals
	expect_stacks spin "handler [^ ]+$any signals $entry"
	shape other_stack
	expect_cut "handler [^ ]+ [^ ]+" "$any signals other_stack" 'changed stacks'
}

in_a_thread()
{
	shape threads
	expect_stacks spin "in_thread [^ ]+ [^ ]+"
	expect_whole
}

# Each child loads a library, and has gone long before the recorder looks.
in_brief_processes()
{
	rounds=1000000 shape forks
	expect_stacks spin "through_library loads forks $entry"
	expect_whole
}

in_the_plt_and_the_vdso()
{
	need ld.lld
	for app in "$(workload stacks)" "$(workload stacks -fuse-ld=lld)" \
		"$(workload stacks -static 2>/dev/null)"; do
		rounds=400000000 shape clocks --depth 5
		expect_whole
		stacks > all.txt
		expect_range "stacks in clocks()" "$(grep -cE "clocks $entry\$" all.txt)" \
			$(($(account kept) * 8 / 10))
		perf script -F ip,dso > files.txt
		expect_match 'vdso' files.txt
	done
}

# Only the mount namespace has the program, and its first process is gone at once.
in_a_container()
{
	need unshare
	mkdir inside
	unshare -m mount -t tmpfs none inside || skip "cannot make a mount namespace"
	HOME=$PWD record -N -F 2000 -g -- unshare -m sh -c "mount -t tmpfs none inside
		cp $(workload stacks) inside; inside/stacks sorts 3000000; sleep 0.3
		inside/stacks threads 2000000000"
	expect_range "whole stacks" "$(account "thread's entry")" $(($(account kept) * 3 / 4))
}

by_debug_frame()
{
	app=$(workload stacks -fno-asynchronous-unwind-tables) shape sorts
	expect_stacks spin "compare$any sorts $entry"
}

without_rules()
{
	app=$(workload stacks -g0 -fno-asynchronous-unwind-tables -O0) shape twenty
	expect_stacks spin "(recurse ){14}twenty $entry"
	! is_arm64 || return 0
	app=$(workload stacks -g0 -fno-asynchronous-unwind-tables) shape sorts
	expect_eq "stacks in spin()" "$(stacks | grep ^spin | sort -u)" spin
	expect_match '^Warning: .* without unwind rules' record.err
}

through_generated_code()
{
	shape generated
	expect_stacks spin "[^ ]+ run_generated generated $entry"
	shape frameless
	expect_stacks spin '[^ ]+'
	expect_range "cut" "$(account 'without a frame pointer')" "$(wc -l < stacks.txt)"
}

# Frame pointers lead on where the copy ends, as far as the code has them.
too_deep_or_large()
{
	shape deep
	expect_stacks spin "(recurse ){125}recurse"
	expect_range "cut" "$(account 'limit on frames')" "$(wc -l < stacks.txt)"
	shape large
	expect_cut "(recurse ){21}large" "" 'end of the copy'
}

in_go()
{
	record_bytes 800000 -F 2000 -g -- "$(workload stacks.go)"
	expect_stacks 'main.(in)?direct' 'main.middle main.main runtime.main.* runtime.goexit.*'
	expect_match '^Stacks: .* by frame pointers' record.err
}

counted_live()
{
	need_soft_source
	perf branch export -b --source soft -F 2000 --format folded -o folded -- \
		"$(workload stacks)" sorts "$rounds" 2> record.err
	expect_match '^_start;.*main;sorts;.*compare;spin [0-9]+$' folded
	expect_eq "other stacks in spin()" "$(grep ';spin ' folded | sed '/^_start;/d')" ""
}

in_snapshots()
{
	local probe

	need_soft_source
	for probe in compare compare%return 'compare%return --return-probes'; do
		# shellcheck disable=SC2086 # It may have an option.
		perf branch snapshot --source soft -g --depth 1 -o perf.data $probe -- \
			"$(workload stacks)" sorts 1 > out 2> record.err || fail "$(cat record.err)"
		expect_stacks '[^ ]+' "(.* )?sorts $entry"
		expect_eq "whole stacks" "$(account "thread's entry")" 1
	done
}

# A return probe has replaced one of the return addresses.
held_for_a_request()
{
	shape sorts --request compare --return-probes --filter 'latency > 1us'
	expect_stacks spin "compare$any sorts $entry"
	expect_whole
}

# compare_with_gdb STOPS COMMAND...
compare_with_gdb()
{
	local depth target

	"${@:2}" > /dev/null &
	target=$!
	let_run "$target" 2
	for depth in 1 6; do
		agrees_with_gdb "$target" "$1" "$depth"
	done
	end_jobs
}

like_gdb_in_perl()
{
	need perl
	# shellcheck disable=SC2016 # It is Perl's.
	compare_with_gdb 15 perl -e \
		'while (1) { %h = map { $_, $_ x 3 } 1..99; s/1/2/g for sort { $b cmp $a } keys %h }'
}

like_gdb_in_odd_places()
{
	compare_with_gdb 15 "$(workload stacks)" signals
	# Over half of the deeper bursts depend on the clock, and cannot be compared.
	compare_with_gdb 120 "$(workload stacks)" clocks
}

slow dwarf_means_the_same in_the_plt_and_the_vdso in_a_container by_debug_frame without_rules \
	too_deep_or_large in_go like_gdb_in_odd_places
x86_only like_gdb_in_perl like_gdb_in_odd_places
run_cases through_the_c_library dwarf_means_the_same through_a_signal in_a_thread \
	in_brief_processes in_the_plt_and_the_vdso in_a_container by_debug_frame without_rules \
	through_generated_code too_deep_or_large in_go counted_live in_snapshots held_for_a_request \
	like_gdb_in_perl like_gdb_in_odd_places
