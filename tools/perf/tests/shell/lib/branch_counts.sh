# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the tests of counting in the kernel share. Source branch.sh first.

counts_py=$(dirname "$(realpath "${BASH_SOURCE[0]}")")/branch_counts.py

counts()
{
	need /usr/bin/python3
	/usr/bin/python3 -IBS "$counts_py" "$@"
}

# value JSON-FILE PYTHON-EXPRESSION
value()
{
	counts value "$@"
}

# from_symbol JSON-FILE NAME: the branches that start in a function.
from_symbol()
{
	value "$1" "total(lambda row: row['from']['symbol'] == '$2')"
}

# counted_in kernel|user ACCOUNT-FILE
counted_in()
{
	sed -nE "s/^Counted:.* ([0-9]+) in (the )?$1.*/\1/p" "$2"
}

# firer [LANDING [CC-FLAG...]]: prints the path of a build of count_firer.
firer()
{
	workload count_firer -fno-omit-frame-pointer -Wl,--build-id "-DLANDING=${1:-landing}" \
		"${2:--no-pie}" "${@:3}"
}

# both_ways CAPTURE-OPTIONS VIEW-OPTIONS COMMAND...
# Counts the command in the kernel, to live.json and live.err, and expects the
# same of a recording. LIVE holds more options for the first.
both_ways()
{
	local capture view live

	eval "capture=($1) view=($2) live=(${LIVE:-})"
	shift 2
	perf branch report -b "${capture[@]}" "${view[@]}" "${live[@]}" -S --json -- "$@" \
		> live.json 2> live.err || fail "$(cat live.err)"
	perf branch record -q "${capture[@]}" -- "$@" 2> record.err || fail "$(cat record.err)"
	perf branch report -q "${view[@]}" -S --json > file.json
	counts same live.json file.json
}
