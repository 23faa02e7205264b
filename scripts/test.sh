#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Usage: test.sh [--quick] [--host | --arm64] [WORD]
# Runs perf branch's tests under perf test, side by side: on this machine, under the
# sanitizers and in each guest. WORD picks tests by description or file name. --quick
# leaves out the slow cases and runs the C suites only sanitized; --host leaves out the guests,
# and --arm64 all but that one.
# A shell test says where it runs in a "# Runs on:" line, and has a "# Slow:" line if --quick
# leaves out all of it. On arm64, only those run that name it there.
set -u -o pipefail

top=$(cd "$(dirname "$0")/.." && pwd)
shell_tests=$top/tools/perf/tests/shell
tree=${PERF_BRANCH_TREE:-$top/build}
out=$tree/test
list=$out/list
# The first is the one that --quick uses for what does not depend on the kernel.
guests=(6.12 6.1)
is_arm64=
[ "$(uname -m)" != aarch64 ] || is_arm64=1
# One more than there are CPUs, since tests also sleep.
most_jobs=$((${JOBS:-$(nproc)} + 1))

# Prints the description of each shell test that runs on $1 and that WORD picks.
shell_tests_on()
{
	awk -v place="$1" -v word="$word" -v quick="${PERF_BRANCH_QUICK:-}" \
	    -v is_arm64="$is_arm64" -v other_kernel="$(is_other_kernel "$1" && echo 1)" '
		function has(one) { return index(places, " " one " ") }
		# An arm64 machine needs its guest only for what may not run on a host.
		function is_here() {
			if (!is_arm64 || place == "sanitized")
				return has(place)
			return has("arm64") && (place == "host" ? has("host") : !has("host"))
		}
		function finish() {
			if (is_here() && index(name " " description, word) &&
			    !(quick && (slow || (other_kernel && !on_every_kernel))))
				print description
		}
		FNR == 1 {
			finish()
			name = FILENAME
			sub(/.*\//, "", name)
			places = " host "
			slow = on_every_kernel = 0
		}
		FNR == 2 { description = substr($0, 3); sub(/ \(exclusive\)$/, "", description) }
		/^# Runs on:/ { places = $0 " " }
		/^# Slow:/ { slow = 1 }
		/^on_every_kernel / { on_every_kernel = 1 }
		END { finish() }' "$shell_tests"/branch_*.sh
}

is_other_kernel()
{
	[[ $1 = [0-9]* && $1 != "${guests[0]}" ]]
}

list_tests()
{
	perf test list 2>&1 | sed 's/^ *//; s/ (exclusive)$//' > "$list"
}

c_suites()
{
	sed -n 's/^[0-9]*: \(perf branch: .*\)/\1/p' "$list" | grep -F -- "$word" |
		grep -vxFf <(sed -sn '2{s/^# //;s/ (exclusive)$//;p}' "$shell_tests"/branch_*.sh)
}

# report PLACE: prints standard input in one piece, and keeps it for the count.
report()
{
	local text

	text=$(cat)
	echo "$text" >> "$out/$1.results"
	echo "$text"
}

# run_test PLACE DESCRIPTION: reports each of the test's cases, and its duration.
run_test()
{
	local TIMEFORMAT='%1R s, %P%% CPU' title="[$1] ${2#perf branch: }" number log cases took

	# By number, since perf test would take a description as part of longer ones too.
	number=$(awk -F ': ' -v want="$2" 'substr($0, length($1) + 3) == want { print $1; exit }' \
		 "$list")
	log=$out/$1-$number.log
	cases=$out/$1-$number.cases
	: > "$cases"
	took=$({ time PERF_BRANCH_RESULTS=$cases perf test -v "${number:-$2}" \
		> "$log" 2>&1 < /dev/null; } 2>&1)
	if [ ! -s "$cases" ]; then
		sed -nE 's/^ *[0-9.]+: (.*[^ ]) *: Ok$/ok \1/p
			 s/^ *[0-9.]+: (.*[^ ]) *: Skip ?\(?([^)]*)\)?$/skip \1: \2/p
			 s/^ *[0-9.]+: (.*[^ ]) *: FAILED!$/FAILED \1/p' "$log" > "$cases"
	fi
	if [ ! -s "$cases" ] || { grep -q 'FAILED!$' "$log" && ! grep -q ^FAILED "$cases"; }; then
		echo "FAILED to finish" >> "$cases"
	fi
	{
		sed -E "s|^([a-zA-Z]+) (perf branch: )?|\1 $title: |" "$cases"
		! grep -q ^FAILED "$cases" || tail -n 200 "$log" | sed 's/^/    /'
		echo "took $title ($took)"
	} | report "$1"
}

# Runs a command in the background, once there is room for one more.
start()
{
	while [ "$(jobs -pr | wc -l)" -ge "$most_jobs" ]; do
		wait -n
	done
	"$@" < /dev/null &
}

run_sanitized()
{
	local tests description began=$SECONDS

	tests=$(c_suites; shell_tests_on sanitized)
	[ -n "$tests" ] || return 0
	if ! "$top/scripts/objects.py" sanitize; then
		echo "FAILED [sanitized] to build" | report sanitized
		return
	fi
	echo "took [sanitized] the build ($((SECONDS - began)) s)" | report sanitized
	export PATH=$tree/sanitize:$PATH PERF_BRANCH_SANITIZED=1
	while read -r description; do
		run_test sanitized "$description"
	done <<< "$tests"
}

# The arm64 guest of another machine has a perf and workloads of its own.
prepare_to_cross()
{
	if [ ! -x build/arm64/obj/perf ]; then
		echo "FAILED [arm64] there is no perf: run make ARCH=arm64" | report arm64
		return 1
	fi
	mkdir "$out/arm64"
	ln -s "$top/build/arm64/obj/perf" "$out/arm64/perf"
	export PATH=$out/arm64:$PATH PERF_BRANCH_CACHE=$top/build/arm64/workloads
	export PERF_BRANCH_CROSS=$top/build/arm64/cross/bin/aarch64-linux-gnu-
}

# A fault of QEMU's own (see guest.sh) gets a new guest, which goes on with the same test.
run_guest()
{
	local emulator_fault=123 description status boots options=(--kernel "$1")

	# The newest kernel runs what the first does.
	shell_tests_on "${1/#$newest/${guests[0]}}" > "$out/$1.tests"
	if [ "$1" = arm64 ]; then
		options=(--arch arm64)
		[ -n "$is_arm64" ] || prepare_to_cross || return
	fi
	[ -s "$out/$1.tests" ] || [ -n "${PERF_BRANCH_CROSS:-}" ] || return 0
	! is_other_kernel "$1" || export PERF_BRANCH_OTHER_KERNEL=1
	while read -r description; do
		PERF_BRANCH_PREPARE=1 "$(grep -lxF -e "# $description" -e "# $description (exclusive)" \
					 "$shell_tests"/branch_*.sh)"
	done < "$out/$1.tests"
	: > "$out/$1.done"
	for ((boots = 0; boots < 10; boots++)); do
		"$top/scripts/guest.sh" "${options[@]}" --timeout 14400 -- \
			"$top/scripts/test.sh" "$word" --in-guest "$1"
		status=$?
		[ "$status" = "$emulator_fault" ] || break
	done
	[ "$status" = 0 ] || echo "FAILED [$1] the guest" | report "$1"
}

run_in_guest()
{
	local here=$1 description holder

	if [ -n "${PERF_BRANCH_CROSS:-}" ]; then
		list=$out/$here.list
		list_tests
		c_suites >> "$out/$here.tests"
	fi
	# The kernel patches its scheduler at the first event and after the last: spare QEMU that.
	perf stat -e task-clock sleep 1d < /dev/null > /dev/null 2>&1 &
	holder=$!
	disown
	while read -r description; do
		! grep -qxF "$description" "$out/$here.done" || continue
		run_test "$here" "$description"
		echo "$description" >> "$out/$here.done"
		sync
	done < "$out/$here.tests"
	kill -KILL "$holder"
}

set_up()
{
	rm -rf "$out"
	mkdir -p "$out/bin"
	ln -s ../../obj/perf "$out/bin/perf"
	: > "$out/host.results"
	export PATH=$out/bin:$PATH
	export PERF_BRANCH_STOCK=${PERF_BRANCH_STOCK:-/usr/bin/perf}
	PERF_BRANCH_LLVM=$(scripts/llvm-suffix.sh)
	export PERF_BRANCH_LLVM
	export PERF_BRANCH_CACHE=$top/build/workloads
	if [ -z "${PERF_BRANCH_CORPUS:-}" ] && [ -d ../shared/corpus ]; then
		PERF_BRANCH_CORPUS=$(realpath ../shared/corpus)
		export PERF_BRANCH_CORPUS
	fi
	list_tests
}

count()
{
	cat "$out"/*.results | grep -c "^$1 "
}

summarize()
{
	local skipped

	echo
	echo "The tests took $((SECONDS / 60)) min $((SECONDS % 60)) s."
	[ -z "${PERF_BRANCH_QUICK:-}" ] || echo "'make test-all' also runs the slow ones."
	[ -z "$is_arm64" ] || echo "Those that need x86-64 or its virtual PMU were left out."
	grep -h ^FAILED "$out"/*.results
	skipped=$(count skip)
	echo "$(count ok) passed, $(count FAILED) failed$([ "$skipped" = 0 ] || echo ", $skipped skipped")"
	[ "$(count FAILED)" = 0 ] && [ "$(count ok)" != 0 ]
}

cd "$top" || exit
word=
only_guests=
while [ $# != 0 ]; do
	case $1 in
	--quick) export PERF_BRANCH_QUICK=1 ;;
	--host) guests=() ;;
	--arm64) guests=(arm64) only_guests=1 ;;
	--in-guest) run_in_guest "$2"; exit 0 ;;
	*) word=$1 ;;
	esac
	shift
done

newest=none
if [ "${#guests[@]}" = 0 ] || [ -n "$only_guests" ]; then
	:
elif [ -n "$is_arm64" ]; then
	guests=(arm64)
elif [ -z "${PERF_BRANCH_QUICK:-}" ]; then
	# shellcheck source=debian.sh
	. scripts/debian.sh
	newest=$(debian_newest_kernel) || exit
	[[ " ${guests[*]} " = *" $newest "* ]] || guests+=("$newest")
	guests+=(arm64)
fi

set_up
# A script's background jobs ignore Ctrl-C, and perf's tests need to send it.
set -m
trap 'kill -- $(jobs -pr | sed "s/^/-/"); exit 130' INT TERM HUP
# The longest jobs come first.
for kernel in "${guests[@]}"; do
	start run_guest "$kernel"
done
if [ -z "$only_guests" ]; then
	start run_sanitized
	while read -r description; do
		start run_test host "$description"
	done < <(shell_tests_on host; [ -n "${PERF_BRANCH_QUICK:-}" ] || c_suites)
fi
wait
summarize
