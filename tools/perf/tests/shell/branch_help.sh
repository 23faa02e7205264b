#!/bin/bash
# perf branch: the examples of -h and of make run work
# SPDX-License-Identifier: GPL-2.0-only

# shellcheck source=lib/branch.sh
. "$(dirname "$0")/lib/branch.sh"
# shellcheck source=lib/branch_views.sh
. "$(dirname "$0")/lib/branch_views.sh"

top=$(realpath "$tests_dir/../../..")

help_has_examples_and_groups()
{
	local command option

	for command in $(perf branch --list-cmds); do
		perf branch "$command" -h > help 2>&1 || true
		! grep -q '^Error' help || continue
		sed -n '/^    Examples:/,/^$/p' help | grep "^      perf branch $command" > examples
		expect_range "examples of $command" "$(wc -l < examples)" 2 3
		expect_range "the width of $command -h" "$(wc -L < help)" 1 100
		for option in $(grep -oE ' --?[a-z][a-z-]*' examples); do
			expect_match "^ +(-., )?$option\\b" help
		done
		# No group is empty, and no option is outside one, unless there are only a few.
		! grep -A1 '^[A-Z]' help | grep -q '^$' || fail "$command has an empty group"
		[ "$(grep -cE '^ +-' help)" -lt 5 ] ||
			expect_match '^[A-Z]' <(grep -m1 -E '^[A-Z]|^ +-' help)
	done
}

help_lists_only_what_applies()
{
	local -A options=([of_events]='^ +(-., )?--(overhead|event|freq|count|data|weight) '
			  [of_stacks]='^ +(-g|--call-graph|-j, --branch-filter) ')
	local command kind want

	while read -r -u 3 command kind want; do
		perf branch "$command" -h > help 2>&1 || true
		! grep -q '^Error' help || skip "this perf was built without $command"
		expect_eq "$kind in $command -h" "$(grep -cE "${options[$kind]}" help || true)" \
			"$want"
	done 3<<-EOF
		record of_events 6
		record of_stacks 3
		snapshot of_events 0
		snapshot of_stacks 3
		why of_events 0
		why of_stacks 0
	EOF
}

advice_needs_no_hardware()
{
	need_soft_source
	need_stock_perf
	choices
	perf branch record -q --source soft -- ./choices 3000000 30
	perf branch record -q --source soft -j any_call -o calls.data -- ./choices 3000000 30
	"$PERF_BRANCH_STOCK" record -q -e cpu-clock:u -o plain.data -- ./choices 3000000 30
	while read -r -u 3 -a words; do
		expect_error 'Record with' perf branch "${words[@]}"
		! grep -iE 'lbr| -b\b|source hw' error.err || fail "that advice needs hardware"
	done 3<<-EOF
		report --by stack
		report --by path -i calls.data
		report -i plain.data
		diff --by caller perf.data perf.data
		export --format folded
	EOF
}

demo_fits_and_shows_odds()
{
	need_soft_source
	[ -x "$top/scripts/demo.sh" ] || skip "this is not the overlay's own checkout"
	PERF=perf "$top/scripts/demo.sh" "$PWD" > out
	expect_range "columns" "$(wc -L < out)" 1 100
	expect_match '\| +[0-9.]+% \| server\.c:[0-9]+ .*\| (if|while|for) \(' out
	expect_match 'class="listing"' report.html
}

run_cases help_has_examples_and_groups help_lists_only_what_applies advice_needs_no_hardware \
	demo_fits_and_shows_odds
