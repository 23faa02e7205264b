#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Usage: test.sh [--host] [WORD]
# Runs perf branch's tests under perf test: on this machine, then the C suites
# under the sanitizers, then in each guest. WORD picks tests by description or
# file name. A shell test says where it runs in a "# Runs on:" line.
set -u -o pipefail

top=$(cd "$(dirname "$0")/.." && pwd)
shell_tests=$top/tools/perf/tests/shell
guests=(6.12 6.1)
here=host
case ${1:-} in
--host)
	guests=()
	shift ;;
--guest)
	here=$PERF_BRANCH_GUEST
	shift ;;
esac
word=${1:-}
log=$top/build/test/$here.log
results=$top/build/test/$here.results

# Prints the description of each shell test that runs on $1 and that WORD picks.
shell_tests_on()
{
	local file

	for file in "$shell_tests"/branch_*.sh; do
		awk -v place="$1" -v word="$word" -v name="${file##*/}" '
			NR == 2 { description = substr($0, 3); sub(/ \(exclusive\)$/, "", description) }
			/^# Runs on:/ { places = $0 " " }
			END {
				if (index(places ? places : " host ", " " place " ") &&
				    index(name " " description, word))
					print description
			}' "$file"
	done
}

c_suites()
{
	perf test list 2>&1 | sed -n 's/^ *[0-9]*: \(perf branch: .*\)/\1/p' | grep -F -- "$word" |
		grep -vxFf <(sed -sn '2{s/^# //;s/ (exclusive)$//;p}' "$shell_tests"/branch_*.sh)
}

# run_test PERF PLACE DESCRIPTION: adds a result for each of the test's cases.
run_test()
{
	local number cases=$log.cases

	# By number, since perf test would take a description as part of longer ones too.
	number=$("$1" test list 2>&1 | sed 's/^ *//' |
		 awk -F ': ' -v want="$3" 'substr($0, length($1) + 3) == want { print $1; exit }')
	: > "$cases"
	PERF_BRANCH_RESULTS=$cases "$1" test -v "${number:-$3}" > "$log" 2>&1 < /dev/null
	if [ ! -s "$cases" ]; then
		sed -nE 's/^ *[0-9.]+: (.*[^ ]) *: Ok$/ok \1/p
			 s/^ *[0-9.]+: (.*[^ ]) *: Skip ?\(?([^)]*)\)?$/skip \1: \2/p
			 s/^ *[0-9.]+: (.*[^ ]) *: FAILED!$/FAILED \1/p' "$log" > "$cases"
	fi
	if [ ! -s "$cases" ] || { grep -q 'FAILED!$' "$log" && ! grep -q ^FAILED "$cases"; }; then
		echo "FAILED to finish" >> "$cases"
	fi
	sed -E "s|^([a-zA-Z]+) |\1 [$2] ${3#perf branch: }: |" "$cases" | tee -a "$results"
	if grep -q ^FAILED "$cases"; then
		tail -n 200 "$log" | sed 's/^/    /'
	fi
}

# run_tests PERF PLACE: runs the tests described on standard input.
run_tests()
{
	local description

	while read -r description; do
		run_test "$1" "$2" "$description"
	done
}

run_sanitized()
{
	[ -n "$(c_suites)" ] || return 0
	if "$top/scripts/objects.py" sanitize; then
		c_suites | run_tests "$top/build/sanitize/perf" sanitized
	else
		echo "FAILED [sanitized] to build" | tee -a "$results"
	fi
}

# A fault of QEMU's own (see guest.sh) gets a new guest, which goes on with the same test.
run_guest()
{
	local emulator_fault=123 status boots

	[ -n "$(shell_tests_on "$1")" ] || return 0
	: > "$top/build/test/$1.done"
	for ((boots = 0; boots < 10; boots++)); do
		"$top/scripts/guest.sh" --kernel "$1" --timeout 3600 -- \
			"$top/scripts/test.sh" --guest "$word"
		status=$?
		[ "$status" = "$emulator_fault" ] || break
	done
	[ "$status" = 0 ] || echo "FAILED [$1] the guest" | tee -a "$results"
}

run_in_guest()
{
	local description finished=$top/build/test/$here.done holder

	# The kernel patches its scheduler at the first event and after the last: spare QEMU that.
	perf stat -e task-clock sleep 1d < /dev/null > /dev/null 2>&1 &
	holder=$!
	shell_tests_on "$here" | while read -r description; do
		! grep -qxF "$description" "$finished" || continue
		run_test perf "$here" "$description"
		echo "$description" >> "$finished"
		sync
	done
	kill -KILL "$holder"
}

count()
{
	cat "$top"/build/test/*.results | grep -c "^$1 "
}

cd "$top" || exit
if [ "$here" != host ]; then
	run_in_guest
	exit 0
fi

rm -rf build/test
mkdir -p build/test/bin
ln -s ../../obj/perf build/test/bin/perf
: > "$results"
export PATH=$top/build/test/bin:$PATH
export PERF_BRANCH_STOCK=${PERF_BRANCH_STOCK:-/usr/bin/perf}
export PERF_BRANCH_CACHE=$top/build/workloads
if [ -z "${PERF_BRANCH_CORPUS:-}" ] && [ -d ../shared/corpus ]; then
	PERF_BRANCH_CORPUS=$(realpath ../shared/corpus)
	export PERF_BRANCH_CORPUS
fi

{ c_suites; shell_tests_on host; } | run_tests perf host
run_sanitized
# Side by side, since each mostly keeps one CPU busy.
for kernel in "${guests[@]}"; do
	run_guest "$kernel" &
done
wait

echo
grep -h ^FAILED build/test/*.results
skipped=$(count skip)
echo "$(count ok) passed, $(count FAILED) failed$([ "$skipped" = 0 ] || echo ", $skipped skipped")"
[ "$(count FAILED)" = 0 ] && [ "$(count ok)" != 0 ]
