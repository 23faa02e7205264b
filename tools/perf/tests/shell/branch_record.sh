#!/bin/bash
# perf branch: record follows its target and writes an ordinary file
# SPDX-License-Identifier: GPL-2.0-only

# shellcheck source=lib/branch.sh
. "$(dirname "$0")/lib/branch.sh"
# shellcheck source=lib/branch_record.sh
. "$(dirname "$0")/lib/branch_record.sh"

both_perfs_read_the_file()
{
	local app reader

	need_stock_perf
	app=$(workload family)
	record --filter 'period > 1000' -- "$app" 100
	expect_match '^Source: soft .*32 deep.* 499 Hz' record.err
	expect_eq mode "$(stat -c %a perf.data)" 600
	for reader in perf "$PERF_BRANCH_STOCK"; do
		"$reader" script -F event,ip,sym,brstacksym > script.txt 2> script.err
		expect_eq "complaints of $reader" "$(cat script.err)" ""
		expect_eq "samples for $reader" "$(grep -c 'soft/' script.txt)" "$(account kept)"
		expect_match 'in_main\+0x[0-9a-f]+/leaf\+0x0/-/-/-/0/CALL' script.txt
		"$reader" report --stdio > report.txt
		expect_match 'Source Symbol' report.txt
	done
}

a_pipe_works_too()
{
	local app

	need_soft_source
	need_stock_perf
	app=$(workload family)
	perf branch record --source soft -o - -- sh -c "echo noise; $app 50" 2> record.err |
		"$PERF_BRANCH_STOCK" script -i - -F ip,sym,brstacksym > script.txt
	expect_eq samples "$(wc -l < script.txt)" "$(account kept)"
	expect_match 'in_main\+0x[0-9a-f]+/leaf' script.txt
}

threads_fork_exec_and_dlopen_are_followed()
{
	local app library place

	app=$(workload family)
	library=$(workload family -shared -fPIC)
	record -- "$app" 60 "$library"
	for place in main thread child exec library; do
		expect_range "calls in $place" "$(calls "in_$place" leaf)" 50
	done
	perf buildid-list > ids.txt
	for place in "$app" "$library" "$(ldd "$app" | awk '/libc\.so/ { print $3 }')"; do
		expect_match "^$(readelf -n "$place" | awk '/Build ID/ { print $3 }') " ids.txt
	done
}

has_threads()
{
	[ "$(find "/proc/$1/task" -mindepth 1 -maxdepth 1 | wc -l)" = "$2" ]
}

a_process_or_one_thread()
{
	local app pid

	app=$(workload family)
	"$app" 600000 &
	pid=$!
	wait_until has_threads "$pid" 2
	record -p "$pid" --duration 1s
	expect_range "calls in the main thread" "$(calls in_main leaf)" 1
	expect_range "calls in the other" "$(calls in_thread leaf)" 1
	record -t "$pid" -- sleep 1
	expect_eq threads "$(sort -u samples.txt | xargs)" "$pid"
	kill -0 "$pid"
	[ -s perf.data.old ] || fail "the older recording is gone"
}

it_ends_with_its_target()
{
	local app

	app=$(workload crowd)
	mkfifo go
	"$app" threads 2 50000000 <> go > out.txt &
	wait_until test -s out.txt
	start_recorder -p $!
	echo > go
	finish_recorder
	expect_range samples "$(account kept)" 5
}

ctrl_c_gives_a_whole_file()
{
	local app signal

	app=$(workload family)
	for signal in INT TERM; do
		start_recorder -- "$app" 600000
		wait_until is_larger perf.data 20000
		finish_recorder "$signal"
		perf buildid-list | grep -q family || fail "no build id after SIG$signal"
		! kill -0 "$(sort -n samples.txt | awk 'NR == 1 { print $1 }')" 2>/dev/null ||
			fail "the command outlived the recording"
	done
}

the_commands_status_is_passed_on()
{
	local status=0

	need_soft_source
	perf branch record -q -- sh -c 'exit 7' 2> record.err || status=$?
	expect_eq status "$status" 7
	expect_eq "messages under -q" "$(cat record.err)" ""
	perf branch record -q -- sh -c 'kill -USR2 $$' || status=$?
	expect_eq "status after a signal" "$status" $((128 + $(kill -l USR2)))
}

the_command_has_the_signals_it_would_have_alone()
{
	local show=(grep -E '^Sig(Blk|Ign)' /proc/self/status)

	record -- "${show[@]}" > under.txt
	expect_eq "the signals" "$(cat under.txt)" "$(env "${show[@]}")"
	trap '' HUP USR1 USR2 PIPE
	record -- "${show[@]}" > under.txt
	expect_eq "with some ignored" "$(cat under.txt)" "$(env "${show[@]}")"
}

depth_is_as_asked()
{
	local app depth

	app=$(workload family)
	for depth in 1 128 512; do
		record --depth "$depth" -- "$app" 40
		expect_eq "the deepest stack" \
			"$(perf script -F brstack | awk 'NF > n { n = NF } END { print n }')" "$depth"
	done
}

event_and_period_are_as_asked()
{
	local app all

	app=$(workload family)
	record -F 2000 -- "$app" 100
	expect_eq period "$(perf script -F period | sort -u | xargs)" 500000
	record -e task-clock:u -c 250000 -- "$app" 20
	expect_eq period "$(perf script -F event,period | sort -u | xargs)" "250000 soft/task-clock:u:"
	record -e page-faults:u -c 1 -- setarch -R true
	all=$(account seen)
	record -e page-faults:u -c 10 -d -- setarch -R true
	expect_range "a tenth of $all faults" "$(account seen)" $((all / 10 - 4)) $((all / 10 + 2))
	! perf script -F addr | grep -qx ' *0' || fail "a fault has no address"
	record -e cpu-clock:u -e page-faults -c 1000000 -e minor-faults/period=1/ -- "$app" 20
	expect_eq events "$(perf script -F event | sort -u | wc -l)" 2
	expect_range "faults in the kernel" "$(account 'in kernel mode')" 1
}

# A breakpoint gives one sample for each call, so their number is known beforehand.
every_sample_is_seen()
{
	local app at

	need_soft_source
	app=$(workload three_to_one -no-pie)
	at=(-c 1 -e "mem:0x$(nm "$app" | awk '$3 == "dispatch" { print $1 }'):xu")
	perf stat "${at[@]:2}" true 2>/dev/null || skip "this machine has no breakpoint events"
	record "${at[@]}" -m 8M -- "$app" 1000
	expect_eq "seen and kept" "$(account seen) $(account kept)" "1000 1000"

	record "${at[@]}" -m 4 --filter 'count(type == call) > 1' -- \
		sh -c "kill -STOP \$PPID; $app 1000; kill -CONT \$PPID"
	expect_eq "seen, with a full buffer" "$(account seen)" 1000
	expect_range "lost" "$(account 'full buffer')" 1

	record "${at[@]}" --request often -- "$app" 1000
	expect_eq "seen, and outside requests" "$(account seen) $(account outside)" "1000 1000"

	perf branch report -b --source soft "${at[@]}" -m 8M --depth 4 \
		--filter 'any(type == cond)' -- "$app" 1000 > report.txt 2> record.err
	expect_eq "seen by a live count" "$(account seen)" 1000
	expect_eq "kept and dropped" $(($(account kept) + $(account dropped))) 1000
}

kinds_of_branch_can_be_chosen()
{
	record -j any_call,u -- "$(workload family)" 40
	expect_eq kinds "$(named_branches | awk '$3 !~ /CALL/' | wc -l)" 0
	expect_range calls "$(calls in_main leaf)" 100
}

a_delay_skips_the_start()
{
	local app

	app=$(workload family)
	record -D -1 -- "$app" 50
	expect_eq samples "$(account seen)" 0
	record -D 1500 --duration 1 -- sh -c "timeout 0.3 yes > /dev/null; exec $app 600000"
	expect_eq commands "$(perf script -F comm | sort -u | xargs)" family
	expect_range calls "$(calls in_main leaf)" 1
}

call_chains_are_those_of_the_end()
{
	local app

	app=$(workload three_to_one -O0 -fno-omit-frame-pointer)
	# About a tenth of the samples end on that call.
	record -g -- "$app" 200000000
	# One line for each sample: the first three frames, and where its newest branch went.
	paste <(perf script -F ip,sym | awk -v RS= '{ print $2, $4, $6 }') \
	      <(perf script -F brstacksym | cut -d/ -f2) > ends.txt
	expect_range "samples that end on a call" "$(grep -c 'often+0x0$' ends.txt)" 3
	expect_eq "their chains" "$(grep 'often+0x0$' ends.txt | cut -f1 | sort -u)" \
		"often dispatch main"
}

a_terminal_gets_a_status_line()
{
	need_soft_source
	need script
	# The first line is due after two seconds.
	record -- sleep 3 &
	echo 'until grep -q "samples kept" screen.txt; do sleep 0.2; done' > watch
	script -qefc "perf branch record --source soft -o other.data -- timeout 120 sh watch" \
		screen.txt > /dev/null
	expect_match 's: [0-9]+ samples kept' screen.txt
	wait $!
	! grep -q 'samples kept' record.err || fail "a status line went to a file"
}

run_cases both_perfs_read_the_file a_pipe_works_too threads_fork_exec_and_dlopen_are_followed \
	a_process_or_one_thread it_ends_with_its_target ctrl_c_gives_a_whole_file \
	the_commands_status_is_passed_on depth_is_as_asked event_and_period_are_as_asked \
	every_sample_is_seen kinds_of_branch_can_be_chosen a_delay_skips_the_start \
	call_chains_are_those_of_the_end a_terminal_gets_a_status_line \
	the_command_has_the_signals_it_would_have_alone
