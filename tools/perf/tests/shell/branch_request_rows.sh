#!/bin/bash
# perf branch: a record for each request, with its waits, label and key
# SPDX-License-Identifier: GPL-2.0-only

# shellcheck source=lib/branch.sh
. "$(dirname "$0")/lib/branch.sh"
# shellcheck source=lib/branch_requests.sh
. "$(dirname "$0")/lib/branch_requests.sh"

handle=(--request handle --request-label 'str(arg1)')
loop=(--request-begin opens --request-end closes --request-label 'u32(*(arg1+16))')

setup()
{
	need_soft_source
	kinds=$(workload request-kinds)
}

# record MODE COUNT OPTION...
record()
{
	perf branch record --source soft "${@:3}" -- "$kinds" "$1" "$2" > log 2> record.err ||
		fail "$(cat record.err)"
	expect_adds_up
}

# list [OPTION...]: writes the report that expect_rows() checks.
list()
{
	perf branch report --by request --json "$@" > report.json 2> report.err ||
		fail "$(cat report.err)"
}

# expect_rows STATEMENT...: see lib/branch_request_rows.py.
expect_rows()
{
	/usr/bin/python3 -IS "$tests_dir/shell/lib/branch_request_rows.py" report.json log "$@"
}

running_sleeping_and_queueing_are_told_apart()
{
	setup
	record waits 600 "${handle[@]}"
	list
	expect_rows 'len(rows) == report["requests"] == 600' \
		'[r["id"] for r in rows if r["label"] is None] == [1]' \
		'all(r["label"] in (None, "%s %d" % (r["kind"], r["id"])) for r in rows)' \
		'abs(report["p50_ns"] / rows[300]["latency_ns"] - 1) < 0.02' \
		'abs(report["p99_ns"] / rows[6]["latency_ns"] - 1) < 0.02' \
		'all(30 * MS < r["sleeping_ns"] > r["running_ns"] for r in of("sleeps"))' \
		'all(r["stack"].index("fetch") == r["stack"].index("handle") - 1 and
		     "main" in r["stack"] for r in of("sleeps"))' \
		'all(r["running_ns"] > 0.9 * min(r["cpu"], 10 * MS) > r["sleeping_ns"]
		     for r in of("computes") + of("shares"))' \
		'sum(r["queued_ns"] for r in of("shares")) > 3 * MS' \
		'all(r["top"] == "compute" and r["samples"] for r in of("computes"))' \
		'sum(r["samples"] for r in rows) == report["samples"]'
}

# The kernel and the reader have each their own way to a verdict.
filters_agree_live_and_recorded()
{
	local filter='label == "s?eeps *[0-9]" && waiting > 20ms ||
		      label == "comp*" && running > 5ms'
	local kept='sorted(r["id"] for r in rows) == [99, 199, 399, 499]'

	setup
	record waits 600 "${handle[@]}" --filter "$filter"
	list
	expect_rows "$kept" 'report["requests"] == 600' 'report["p50_ns"] < 5 * MS'
	expect_eq "requests that the filter could not judge" "$(account_line 'label or waits')" 1
	record waits 600 "${handle[@]}"
	list --filter "$filter"
	expect_rows "$kept" 'sum(r["samples"] for r in rows) == report["samples"] > 0'
	list --filter 'ip in sym("compute") && label != "shares *"'
	expect_rows 'sorted(r["id"] for r in rows) == [99, 399]'
	record waits 600 "${handle[@]}" --filter 'ip in sym("compute") && label != "shares *"'
	list
	expect_rows '[r["id"] for r in sorted(rows, key=lambda r: r["id"])
		      if r["samples"]] == [99, 399]'
}

views_say_that_requests_waited()
{
	setup
	record waits 300 "${handle[@]}" --filter 'label == "sleeps*"'
	perf branch report --by function > out 2> /dev/null
	expect_match '^1 of 1 requests mostly waited' <(head -1 out)
	perf branch report --html page.html 2> /dev/null
	expect_match '>1 of 1 requests mostly waited' page.html
	expect_match '>300 requests: p50 [0-9.]+ [nu]s' page.html
	perf branch top --source soft --by request "${handle[@]}" -- "$kinds" waits 300 > out 2> log
	expect_match '300 requests, p50' out
	expect_match '^Requests: 300 timed, 300 kept' out
	expect_match '\| sleeps 199 ' out
}

labels_stay_text()
{
	setup
	LABEL_TAIL=$'<script>"\e[2J\n\xff'$(printf 'x%.0s' {1..500}) record waits 200 "${handle[@]}"
	list
	expect_rows 'all(len(r["label"]) == 255 and "<script>\"\x1b[2J\n\ufffdx" in r["label"]
			 for r in of("sleeps"))'
	perf branch report --by request > out 2> /dev/null
	expect_match 'sleeps 199<script>"\\x1b\[2J\\x0a\\xffx' out
	perf branch report --by request --html page.html 2> /dev/null
	expect_eq "scripts in the page" "$(grep -c '<script>' page.html)" 1

	record waits 100 --request handle --request-label 'str(*(arg2+24), *(arg2 + 0x20) - 1)'
	list
	expect_eq "labels" "$(grep -o '"label": "[^"]*"' report.json | sort -u | xargs)" \
		  "label: compute label: quic"
}

stock_perf_passes_over_the_records()
{
	local samples

	setup
	need_stock_perf
	record waits 300 "${handle[@]}"
	samples=$("$PERF_BRANCH_STOCK" script -F weight,brstack 2> stock.err | wc -l)
	# shellcheck disable=SC2154 # record() sets it.
	expect_eq "samples that stock perf reads" "$samples" "$kept"
	"$PERF_BRANCH_STOCK" report --stdio > /dev/null 2>> stock.err
	expect_eq "its complaints" "$(grep -iE 'fail|unknown|error' stock.err || true)" ""
	perf branch record --source soft "${handle[@]}" -o - -- "$kinds" waits 300 \
		> pipe.data 2> err
	grep '^{' err > log
	"$PERF_BRANCH_STOCK" script -i - < pipe.data > /dev/null 2> stock.err
	list -i pipe.data
	expect_rows 'len(rows) == report["requests"] == 300'
}

by_parity='all(r["top"] == ("compute_odd" if r["id"] % 2 else "compute_even") for r in rows
	       if r["samples"] > 2) and sum(r["samples"] > 2 for r in rows) > len(rows) / 2'

keys_pair_interleaved_requests()
{
	setup
	record loop 16 "${loop[@]}" --request-key arg1,arg2 --context running -F 2999
	list
	expect_rows 'len(rows) == 16' "$by_parity" 'all(r["running_ns"] is None for r in rows)'
}

samples_in_doubt_belong_to_none()
{
	setup
	record loop 16 --request-begin "usdt:$kinds:loop:opens" --request-label arg1 \
	       --request-end "usdt:$kinds:loop:closes" --request-key arg1,arg2 -F 2999
	list
	expect_rows 'len(rows) == 16' 'report["samples"] == 0'
	expect_range "samples in doubt" "$(account_line 'is in doubt')" 30
	record lone 16 "${loop[@]}" --request-key arg1,arg2 -F 2999
	list
	expect_rows 'len(rows) == 16' "$by_parity" 'all(r["running_ns"] > 2 * MS for r in rows)'
	record loop 16 "${loop[@]}"
	expect_match 'Warning: .*give --request-key' record.err
}

keys_pair_the_calls_of_coroutines()
{
	setup
	record calls 16 --request suspend --request-key arg1 --request-label 'u32(*(arg1+16))' \
	       --context running -F 2999
	list
	expect_rows 'len(rows) == 16' "$by_parity"
}

# A condition that was read wrongly would end a call before its sleep, or never.
stand_ins_take_no_single_step()
{
	setup
	record jumps 0 --request 'leaves_if_*' --request-label arg3
	list
	expect_rows 'len(rows) == len(jobs) == 400' 'sum(r["last"] > 0 for r in rows) == 200'
	expect_eq "traps that were stepped" "$(account_line 'a single step')" 0
	expect_match '^Probes: about [0-9.]+ [nu]s a request, .* for 1000 traps' record.err
}

# bound OPTION...: records the ten rounds of workloads/boundaries.c.
bound()
{
	need_soft_source
	kinds=$(workload boundaries)
	record rounds 0 "$@"
	list
}

values_are_read_before_they_are_overwritten()
{
	bound --request-begin opens --request-end wipes --request-key '*arg1'
	expect_eq "requests that ended" "$ended" 10
	bound --request wipes --request-label 'str(arg1)'
	expect_eq "labels" "$(grep -o '"label": "a label"' report.json | wc -l)" 10
}

label_may_lie_under_4g()
{
	bound --request opens --request-label 'str(arg1)'
	expect_eq "labels" "$(grep -o '"label": "a label"' report.json | wc -l)" 10
}

stand_ins_are_passed_by_no_other_function()
{
	bound --request shares
	expect_eq "requests that ended" "$ended" 10
}

stand_ins_keep_entry_before_exit()
{
	bound --request-begin 'declines%return' --request-end declines --filter 'latency > 1ms'
	expect_match '^Requests: 9 ended, .* 9 kept' record.err
}

stand_ins_are_no_calls()
{
	bound --request-begin delegates --request-end opens
	expect_eq "traps that were stepped" "$(account_line 'a single step')" 10
}

devices_are_not_read()
{
	local label

	need_soft_source
	kinds=$(workload boundaries)
	for label in 'str(arg1)' 'str(arg1, 4)' '*arg1'; do
		record device 0 --request opens --request-label "$label"
		expect_eq "unread labels of $label" "$(account_line 'label that could not be read')" 1
	done
}

# outgrows_table MODE OPTION...: of requests that never end, more begin than fit the 32 keys.
outgrows_table()
{
	local seconds

	need_soft_source
	kinds=$(workload boundaries)
	for seconds in 2 6 20; do
		record "$1" 0 --request-begin opens --request-end wipes --request-key arg1 \
		       --request-memory 64K --duration "$seconds" "${@:2}"
		if [ "$(account_line 'the capture ended')" -ge 64 ]; then
			return 0
		fi
	done
	fail "the table stayed full: $(cat record.err)"
}

spells_leave_no_keys_behind()
{
	outgrows_table leak --overhead 20%
}

processes_leave_no_keys_behind()
{
	outgrows_table abandon
}

bad_values_are_refused()
{
	local record=(perf branch record --source soft) value

	setup
	for value in '' arg7 arg1x 'str(arg1' 'str()' 'arg1+' 'arg1+99999999999' '*****arg1' \
		     'u32(arg1)+1' 'str(str(arg1))' 'arg1,arg2' "$(printf '(%.0s' {1..99})"; do
		expect_error 'bad --request-label' "${record[@]}" --request handle \
			     --request-label "$value" "$kinds"
	done
	expect_error 'Only a label' "${record[@]}" "${loop[@]}" --request-key 'str(arg1)' "$kinds"
	expect_error "no 'retval'" "${record[@]}" --request handle --request-label retval "$kinds"
	expect_error 'no Go function' "${record[@]}" "${loop[@]}" --request-key goroutine "$kinds"
	expect_error 'no such argument' "${record[@]}" --request-begin "usdt:$kinds:loop:opens" \
		     --request-end closes --request-key arg2 "$kinds"
	expect_error 'needs requests' "${record[@]}" --request-label arg1 "$kinds"
	expect_error "cannot give 'label'" "${record[@]}" --request handle \
		     --filter 'label == "a"' "$kinds"
	expect_error 'ends inside' "${record[@]}" "${handle[@]}" --filter 'label == "[a"' "$kinds"
}

each_file_has_its_own_tally()
{
	setup
	record waits 3000 "${handle[@]}" --switch-output=20K -o files.data
	mkdir files
	mv files.data.* files
	expect_range "files" "$(find files -type f | wc -l)" 2
	list -i files
	expect_rows 'len(rows) == report["requests"] == 3000'
}

slow_request_empties_the_flight_recorder()
{
	local dumps

	setup
	record waits 3000 "${handle[@]}" --overwrite --filter 'label == "sleeps 199"'
	dumps=(perf.data.2*)
	expect_eq "dumps" "${#dumps[@]}" 1
	list -i "${dumps[0]}"
	expect_rows '[r["id"] for r in rows] == [199]' 'report["requests"] >= 200'
}

# Both probes of the first are at one instruction.
snapshots_are_held_for_their_request()
{
	local probe

	setup
	for probe in handle fetch 'handle%return'; do
		perf branch snapshot --source soft "$probe" "${handle[@]}" --json -o perf.data \
			--filter 'label == "sleeps*" && latency > 20ms' -- "$kinds" waits 600 \
			> hits 2> record.err || fail "$(cat record.err)"
		expect_eq "labels at $probe" "$(grep -o '"sleeps [0-9]*"' hits | uniq | xargs)" \
			  "sleeps 199 sleeps 499"
		grep '^{' record.err > log
		list
		expect_rows "sum(r['samples'] for r in rows) == $(wc -l < hits)" 'len(rows) == 2'
	done
	perf branch snapshot --source soft compute_odd --context running -n 1 -- "$kinds" lone 2 \
		> out 2> /dev/null
	expect_match 'compute_odd.* ctx=[1-9]' out
}

overhead_sets_the_probes_in_spells()
{
	setup
	need redis-server redis-benchmark
	redis-server --port 0 --unixsocket socket --save '' > /dev/null &
	until [ -S socket ]; do sleep 0.05; done
	perf branch record --source soft --request call --slowest 0.1% --overhead 5% -p $! \
		2> record.err &
	until grep -qs '^Source' record.err; do
		kill -0 $! || fail "$(cat record.err)"
		sleep 0.05
	done
	# It takes some seconds to pay for the first spell.
	redis-benchmark -s socket -q -P 32 -n 18000000 -t incr > /dev/null
	kill -TERM $!
	wait $! || true
	expect_match '^The probes were armed for [0-9]?[0-9]\.[0-9]% of the time' record.err
	expect_match 'share of the requests .* is not known' record.err
	expect_adds_up
	# shellcheck disable=SC2154 # That sets it.
	expect_range "requests that were timed" "$ended" 1000 1500000
	expect_range "their cost in percent" "$(awk '/at probes$/ { print $3 + 0 }' record.err)" 0.2 10
}

slow snapshots_are_held_for_their_request overhead_sets_the_probes_in_spells
slow filters_agree_live_and_recorded stock_perf_passes_over_the_records labels_stay_text \
	keys_pair_the_calls_of_coroutines each_file_has_its_own_tally \
	views_say_that_requests_waited slow_request_empties_the_flight_recorder \
	samples_in_doubt_belong_to_none spells_leave_no_keys_behind label_may_lie_under_4g \
	stand_ins_are_no_calls devices_are_not_read processes_leave_no_keys_behind
run_cases running_sleeping_and_queueing_are_told_apart filters_agree_live_and_recorded \
	views_say_that_requests_waited labels_stay_text stock_perf_passes_over_the_records \
	keys_pair_interleaved_requests samples_in_doubt_belong_to_none \
	keys_pair_the_calls_of_coroutines stand_ins_take_no_single_step bad_values_are_refused \
	each_file_has_its_own_tally slow_request_empties_the_flight_recorder \
	snapshots_are_held_for_their_request overhead_sets_the_probes_in_spells \
	values_are_read_before_they_are_overwritten label_may_lie_under_4g \
	stand_ins_are_passed_by_no_other_function stand_ins_keep_entry_before_exit \
	stand_ins_are_no_calls spells_leave_no_keys_behind devices_are_not_read \
	processes_leave_no_keys_behind
