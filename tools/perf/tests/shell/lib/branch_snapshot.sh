# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154 # lib/branch.sh sets tests_dir.
# What the tests of perf branch snapshot share. Source it after lib/branch.sh.

# snapshots ARGUMENT...: leaves the snapshots in out.json, and the account in out.err.
snapshots()
{
	perf branch snapshot --json "$@" > out.json 2> out.err || fail "$(cat out.err)"
}

read_snapshots()
{
	/usr/bin/python3 -IS "$tests_dir/shell/lib/branch_snapshot.py" "$1" out.json "${@:2}"
}

# expect_fields EXPECTED PATH...: those fields of each snapshot, with '; ' between snapshots.
expect_fields()
{
	expect_eq "${*:2}" "$(read_snapshots fields "${@:2}" | sed -z 's/\n$//; s/\n/; /g')" "$1"
}

# expect_hits SEEN KEPT
expect_hits()
{
	expect_match "^Samples: $1 seen, $2 kept, $(($1 - $2)) dropped" out.err
}
