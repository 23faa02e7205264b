#!/bin/bash
# perf branch: snapshots at user probes, by look-ahead
# SPDX-License-Identifier: GPL-2.0-only
# Runs on: host arm64

# shellcheck source=lib/branch.sh
. "$(dirname "$0")/lib/branch.sh"
# shellcheck source=lib/branch_snapshot.sh
. "$(dirname "$0")/lib/branch_snapshot.sh"

# Sets $app. Extra flags go to the compiler.
need_app()
{
	need_soft_source
	[ -e /sys/bus/event_source/devices/uprobe ] || skip "the kernel has no uprobes"
	app=$(workload snapshot-app "$@")
}

soft()
{
	snapshots --source soft "$@"
}

fires_once_for_each_failing_call()
{
	need objdump
	need_app -no-pie
	"$app" steps 200 > steps
	soft check%return --filter 'retval < 0 && arg2 >= 0' --depth 512 -- "$app" calls 200
	expect_hits 200 42
	expect_fields "-22 0; -22 1$(seq -f '; -34 %g' -s '' 4 5 199)" retval args.arg2
	read_snapshots paths "$app" steps check return > lengths
	expect_eq "the first path's length" "$(head -1 lengths)" 512
	expect_range "the shortest path" "$(sort -n lengths | head -1)" 9
	expect_eq "marks" "$(read_snapshots fields source direction | sort -u)" "soft next"
}

looks_through_its_own_breakpoints()
{
	local seen

	need objdump
	need_app -no-pie
	"$app" steps 40 > steps
	soft check count_error --filter 'arg1 > -3' --depth 64 -n 10 -- "$app" calls 40
	expect_error "cannot give 'retval'" \
		perf branch snapshot check --filter 'retval < 0' -- "$app"
	read_snapshots paths "$app" steps check entry > lengths
	expect_eq "lengths" "$(sort lengths | uniq -c | xargs)" "10 64"
	# On a busy machine, the capture may end before the program has made all 40 calls.
	seen=$(sed -nE 's/^Samples: ([0-9]+) seen, 10 kept.*/\1/p' out.err)
	seen=$((seen - $(awk '/ filter/ && $2 ~ /%$/ { n = $1 } END { print n + 0 }' out.err)))
	expect_range "hits that passed the filter" "$seen" 10 40
	[ "$seen" = 10 ] || expect_match " $((seen - 10)) .* beyond the count" out.err
}

extends_values_by_type()
{
	need_app
	soft 'narrow_*%return' wide_long%return after_float \
		usdt:snapshot-app:app:tick -- "$app" types
	expect_fields \
		"-128 None; 4294967295 None; 4294967295 None; None -3; None -8" retval args.arg1
	expect_eq "USDT" "$(read_snapshots fields probe args.arg{2,3,4,5} | tail -1)" \
		"usdt:app:tick -6 -7 77 None"
	soft '*_[cul][hno]*%return' --filter 'retval == -128 || retval == -1' -- "$app" types
	expect_fields "narrow_char%return" probe

	need_app -g0
	soft check%return --filter 'retval == -EINVAL' -- "$app" calls 9
	expect_match "^Warning: no type is known" out.err
	expect_fields "EINVAL; EINVAL" errno
}

finds_probes_whatever_the_linker()
{
	need "ld.lld$llvm_suffix"
	mkdir linker
	ln -s "$(command -v "ld.lld$llvm_suffix")" linker/ld.lld
	need_app -B "$PWD/linker" -fuse-ld=lld -Wl,-z,norelro
	soft "usdt:$app:app:tick" wide_long -- "$app" types
	expect_fields "4294967295; -8" args.arg1
}

filters_by_path()
{
	need_app
	soft check%return --depth 1 --filter 'any(to in sym("count_error"))' -- "$app" calls 10
	expect_fields "-22; -22; -34; -34" retval
	soft check -j call -g --depth 1 --filter 'arg2 == 0' -- "$app" calls 3
	expect_fields "call count_error count_error" branches.0.type \
		branches.0.to.symbol stack.0.symbol
}

follows_threads_children_and_scripts()
{
	local strtol

	need_app
	printf '#!/bin/sh\n"%s" tasks 5\ntrue\n' "$app" > script
	chmod +x script
	soft "$app:check%return" --filter 'retval < 0' -- ./script
	expect_hits 15 9
	expect_eq "threads" "$(read_snapshots fields tid | sort -u | wc -l)" 3
	expect_eq "processes" "$(read_snapshots fields pid | sort -u | wc -l)" 2

	# Newer C libraries' headers put another function in its place.
	strtol=$(nm -Du "$app" | grep -oE '\w*strtol\b')
	soft "libc:$strtol%return" -- "$app" calls 7
	expect_fields 7 retval
	soft "$strtol%return" -- "$app" calls 8
	expect_fields 8 retval
}

leaves_other_processes_alone()
{
	local traced recorder

	need_app
	need unshare
	cp "$app" server
	mkfifo input
	mkdir private
	# The program is at a path that only its own mount namespace has.
	unshare -m sh -c 'mount -t tmpfs none private && cp server private &&
			  exec private/server wait 6' < input &
	traced=$!
	exec 3> input
	until [[ $(readlink "/proc/$traced/exe") = */private/server ]]; do
		kill -0 "$traced"
		sleep 0.1
	done
	perf branch snapshot --source soft --json check -p "$traced" > out.json 2> out.err &
	recorder=$!
	until grep -qs '^Source' out.err; do kill -0 "$recorder"; sleep 0.1; done
	"/proc/$traced/root$PWD/private/server" calls 50
	echo >&3
	wait "$recorder"
	expect_hits 6 6
	expect_eq "process" "$(read_snapshots fields pid | sort -u)" "$traced"
}

waits_out_a_delay()
{
	need_app
	soft check -D 600000 -- "$app" calls 3
	expect_hits 0 0
}

lets_exceptions_pass()
{
	need_soft_source
	soft parser::digit%return --filter 'retval < 0 && arg1 > 0' -- "$(workload snapshot-throw)"
	expect_match '^caught 2$' out.err
	expect_hits 4 2
	expect_fields "120 ret main; 121 ret main" args.arg1 branches.0.type branches.0.to.symbol
}

prints_lines_and_folds_loops()
{
	local source=$tests_dir/branch/workloads/snapshot-app.c inner outer

	need_app
	inner=$(grep -n 'inlined line' "$source" | cut -d: -f1)
	outer=$(grep -n 'calling line' "$source" | cut -d: -f1)
	perf branch snapshot --source soft check%return --depth 8 -n 1 -- "$app" \
		calls 2 > out 2> err
	expect_match '^[0-9]+\.[0-9]{6} snapshot-app [0-9]+/[0-9]+ \[[0-9]+\] check%return' out
	expect_match 'check%return = -22 \(-EINVAL\)$' out
	expect_match '^The next 8 branches, by look-ahead' out
	expect_match "make_calls\+0x[0-9a-f]+ +\| snapshot-app.c:$inner handle +\| count_error " out
	expect_match "inlined at snapshot-app.c:$outer" out
	expect_match '^ 5 times +\| count_error\+' out
}

writes_a_recording()
{
	local reader

	need nm
	need_app
	soft check%return count_error -o perf.data --depth 4 -- "$app" calls 3
	read_snapshots fields branches.{3,2,1,0}.from_address > expected
	for reader in perf ${PERF_BRANCH_STOCK:+"$PERF_BRANCH_STOCK"}; do
		"$reader" script -F brstack | sed -E \
			's|/[^ ]*||g; s/ +/ /g; s/^ | $//g' | diff expected -
	done
	expect_eq "results" "$(perf script -F event,addr | awk '/check/ { print $2 }' | xargs)" \
		"ffffffffffffffea ffffffffffffffea 0"
	perf branch report --json > report.json 2> /dev/null
	expect_match '"source": ?"soft"' report.json
	expect_match '"samples": ?5' report.json
	perf branch export --format bolt --binary "$app" -o profile 2> export.err
	expect_match \
		"^B [0-9a-f]+ $(nm "$app" | sed -n 's/^0*\(.*\) T count_error$/\1/p') 2 " profile
}

suggests_and_refuses()
{
	need_app
	expect_error "Did you mean 'check'" perf branch snapshot chekc%return -- "$app"
	expect_error "Did you mean 'app:tick'" perf branch snapshot "usdt:$app:app:tock" -- "$app"
	expect_error "only the arguments it declares" \
		perf branch snapshot check --filter 'arg6 == 1' -- "$app"
	expect_error "cannot find the binary" perf branch snapshot ./absent:main -- "$app"
	expect_error "not an ELF file" perf branch snapshot /etc/passwd:main -- "$app"
	expect_error "unknown suffix" perf branch snapshot check%retrun -- "$app"
	expect_error "incomplete" perf branch snapshot tracepoint:sched -- "$app"
	expect_error "has no return" perf branch snapshot usdt:a:b:c%return -- "$app"
	expect_error "no probe was given" perf branch snapshot -- "$app"
	expect_error "for sampling" perf branch snapshot check -F 99 -- "$app"
	expect_error "bad count" perf branch snapshot check -n 0 -- "$app"
	expect_error "cannot give 'cycles'" \
		perf branch snapshot --source soft check --filter 'any(cycles > 1)' -- "$app"
	expect_error "cannot give 'retval'" \
		perf branch snapshot count_error%return --filter 'retval < 0' -- "$app"
	expect_error "at a tracepoint needs hardware branch records" \
		perf branch snapshot --source soft tracepoint:sched:sched_switch -- "$app"
}

stall()
{
	until [ -e over ] || grep -qs ^Error out.err; do sleep 0.1; done
	cat
}

# The reader stalls until the command is over, so nearly every hit finds the buffer full.
counts_a_flood()
{
	local calls kept

	need /usr/bin/time
	need_app
	for calls in 5000 100000; do
		rm -f over
		/usr/bin/time -f %M -o "peak.$calls" \
			perf branch snapshot --source soft --json -m 16 "$app:check" \
			-- sh -c "'$app' calls $calls; touch over" 2> out.err |
			stall > out.json
		kept=$(wc -l < out.json)
		expect_hits "$calls" "$kept"
		expect_match " $((calls - kept)) .* lost to a full buffer" out.err
	done
	expect_range "peak kB" "$(cat peak.100000)" 1 $(($(cat peak.5000) + 32768))
}

run_cases fires_once_for_each_failing_call looks_through_its_own_breakpoints \
	extends_values_by_type finds_probes_whatever_the_linker filters_by_path \
	follows_threads_children_and_scripts leaves_other_processes_alone lets_exceptions_pass \
	waits_out_a_delay prints_lines_and_folds_loops writes_a_recording suggests_and_refuses \
	counts_a_flood
