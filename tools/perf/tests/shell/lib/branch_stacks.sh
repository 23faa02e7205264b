# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# For the tests of call stacks. Source it after lib/branch_record.sh.

# Prints each stack of perf.data on a line, as perf names its functions, innermost first.
stacks()
{
	perf script -F ip,sym --no-inline 2> script.err |
		awk 'NF { line = line (line ? " " : "") $2; next } line { print line; line = "" }'
}

# expect_stacks INNERMOST REGEX: there are stacks in that function, and all go on like this.
expect_stacks()
{
	stacks | grep -E "^$1( |\$)" > stacks.txt || fail "no stack in $1: $(cat record.err)"
	expect_eq "other stacks than '$1 $2'" "$(sed -E "/^$1( $2)\$/d" stacks.txt | head -3)" ""
}

# expect_whole: all but the stacks of a program's first and last moments reached the entry.
expect_whole()
{
	expect_range "stacks that were cut in: $(cat record.err)" "$(account ' cut ')" 0 \
		$((2 + $(account kept) / 50))
}

# agrees_with_gdb PID STOPS DEPTH: see branch_gdb_stacks.py.
# shellcheck disable=SC2154 # lib/branch.sh sets it.
agrees_with_gdb()
{
	local compared same

	need gdb
	need_soft_source
	rm -f gdb.data
	STOPS=$2 DEPTH=$3 gdb -batch -nx -iex 'set debug-file-directory' \
		-x "$tests_dir/shell/lib/branch_gdb_stacks.py" -p "$1" > gdb.out 2>&1 || true
	read -r compared _ same _ < <(grep ' compared, ' gdb.out) ||
		fail "$(tail gdb.out) $(cat gdb.err)"
	expect_range "stacks compared" "$compared" $(($2 < 60 ? $2 / 3 : 20))
	expect_eq "stacks like gdb's: $(sed -n '/^ours:/,$p' gdb.out; cat gdb.err)" "$same" "$compared"
}
