#!/bin/bash
# perf branch: this CPU's branch records match a known workload
# SPDX-License-Identifier: GPL-2.0-only

# shellcheck source=lib/branch.sh
. "$(dirname "$0")/lib/branch.sh"

# need_hardware [QUESTION]: skips unless perf branch probe says yes to that too.
need_hardware()
{
	[ -z "${PERF_BRANCH_GUEST:-}" ] || skip "a virtual PMU makes its branches up"
	perf branch probe > probe.txt
	grep -qE '^  hw +yes' probe.txt || skip "$(sed -n 's/^  hw  *no  *//p' probe.txt)"
	grep -qE -- "^  ${1:-hw} +yes" probe.txt || skip "this CPU has no $1"
}

record()
{
	perf branch record "$@" -- "$(workload three_to_one -fomit-frame-pointer)"
}

# Prints FROM TO PREDICTION for each entry, with no offsets but for that of a function's start.
edges()
{
	perf script -F brstacksym | tr -s ' ' '\n' |
		awk -F/ 'NF > 2 { sub(/\+.*/, "", $1); sub(/\+0x[1-9a-f].*/, "", $2); print $1, $2, $3 }'
}

expect_known_odds()
{
	local often seldom

	edges > edges.txt
	often=$(grep -c '^dispatch often+0x0 ' edges.txt)
	seldom=$(grep -c '^dispatch seldom+0x0 ' edges.txt)
	expect_range "calls seen" $((often + seldom)) 500
	expect_range "percentage of calls to often()" $((100 * often / (often + seldom))) 70 80
	expect_range "returns for 100 calls" \
		$((100 * $(grep -c '^often dispatch ' edges.txt) / often)) 70 130
	! grep -E '^(main (often|seldom)|often (main|seldom)|seldom (main|often))' edges.txt ||
		fail "the program has no such branches"
}

gives_the_known_odds()
{
	need_hardware
	record --source hw -j any,u
	expect_known_odds
}

# So that the check above is itself checked on machines that skip it.
software_passes_the_same_check()
{
	need_soft_source
	record --source soft
	expect_known_odds
}

filters_by_branch()
{
	need_hardware
	record --source hw -j any,u --filter 'count(to in sym("seldom")) >= 2'
	perf script -F brstacksym | awk '{ print gsub(/\/seldom\+/, "") }' | sort -n > counts
	expect_range "samples kept" "$(wc -l < counts)" 10
	expect_range "fewest calls of seldom() in a kept sample" "$(head -1 counts)" 2
}

records_only_calls()
{
	need_hardware 'branch filters \(-j\)'
	record --source hw -j any_call,u
	edges > edges.txt
	expect_range calls "$(grep -c '^dispatch often+0x0 ' edges.txt)" 500
	expect_eq returns "$(grep -c '^often dispatch ' edges.txt)" 0
}

unwinds_without_frame_pointers()
{
	need_hardware '--call-graph lbr'
	record --source hw --call-graph lbr
	perf script -F ip,sym | awk '{ printf "%s%s", $2, NF ? ";" : "\n" }' > stacks
	expect_range "whole stacks" "$(grep -cE '^(often;)+dispatch;main;' stacks)" 10
}

run_cases gives_the_known_odds software_passes_the_same_check filters_by_branch \
	records_only_calls unwinds_without_frame_pointers
