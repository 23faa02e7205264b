# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the filter's shell tests share. Source it after lib/branch.sh.

# Counts lines as grep -c does, but none is no failure.
matches()
{
	grep -c "$@" || [ $? = 1 ]
}

# record_with FILTER [OPTION...] -- COMMAND...
# Records into perf.data, leaves the messages in log, and sets seen, kept,
# filtered and undecided from the account, which must add up.
record_with()
{
	local dropped

	perf branch record --filter "$@" 2> log || fail "$1: $(cat log)"
	read -r seen kept dropped < <(awk '/^Samples:/ { print $2, $4, $6 }' log)
	filtered=$(awk '/rejected by the filter/ { n = $1 } END { print n + 0 }' log)
	# shellcheck disable=SC2034 # For the caller.
	undecided=$(awk '/%.*undecided/ { n = $1 } END { print n + 0 }' log)
	expect_eq "$1: samples seen" "$seen" $((kept + dropped))
	expect_range "$1: samples filtered" "$filtered" 0 "$dropped"
	expect_eq "$1: samples in the file" "$(perf script -i perf.data -F tid | wc -l)" "$kept"
}

# Prints a line for each sample: its pid, then NAME/BINARY for each branch target.
targets()
{
	perf script -i perf.data -F pid,brstacksym,dso "$@" | awk '{
		gsub(/ \(deleted\)/, "")
		gsub(/ \(/, "(")
		line = $1
		for (i = 2; i <= NF; i++) {
			if (!match($i, /\)\/[^(]*\([^)]*\)/))
				continue
			target = substr($i, RSTART + 2, RLENGTH - 3)
			sub(/(\+0x[0-9a-f]+)?\((.*\/)?/, "/", target)
			line = line " " target
		}
		print line " "
	}'
}

# expect_split SET REGEX COMMAND...
# Checks any(to in SET) and its opposite against perf script's names for the
# targets. A sample that one drops wrongly is of a kind that the other keeps.
expect_split()
{
	local set=$1 pattern=$2

	shift 2
	record_with "!any(to in $set)" --source soft -F 4000 -- "$@"
	expect_range "kept without $set" "$kept" 1
	expect_eq "undecided without $set" "$undecided" 0
	expect_eq "kept, though in $set" "$(targets --no-demangle | matches -E -- "$pattern")" 0

	record_with "any(to in $set)" --source soft -F 4000 -- "$@"
	expect_range "kept with $set" "$kept" 1
	expect_eq "undecided with $set" "$undecided" 0
	targets --no-demangle > reached
	expect_eq "kept, though not in $set" "$(matches -vE -- "$pattern" reached)" 0
}
