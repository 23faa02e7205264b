# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154 # judge() sets the figures.
# What the tests of requests share. Source it after lib/branch.sh.

# Options that choose the source, for every recording.
source_options=(--source soft)

# serve OPTION... -- COMMAND...: records a server, whose log goes to "log".
serve()
{
	perf branch record "${source_options[@]}" --context request_id "$@" > log 2> record.err ||
		fail "$(cat record.err)"
	expect_adds_up
}

# account_line TEXT: prints the count on the line of record.err that ends so, or 0.
# If several do, it prints them, which no comparison takes for a count.
account_line()
{
	awk -v text="$1\$" '$0 ~ text { count = $1; all = all $0 ";"; lines++ }
		END { print (lines > 1 ? "several lines:" all : count + 0) }' record.err
}

# Sets seen, kept and dropped, and ended if requests were followed.
expect_adds_up()
{
	read -r seen kept dropped < <(awk '/^Samples:/ { print $2, $4, $6 }' record.err)
	expect_eq "kept and dropped, in $(cat record.err)" $((kept + dropped)) "$seen"
	# shellcheck disable=SC2034 # It is for the tests.
	ended=$(awk '/^Requests:/ { print $2 }' record.err)
}

# judge THRESHOLD_NS [PERF]: checks perf.data against the log, and sets the figures.
judge()
{
	"${2:-perf}" script --ns -G -F time,addr,weight,ip,sym > script 2> script.err ||
		fail "$(cat script.err)"
	! grep -i 'out of order' script.err || fail "samples are out of order"
	# With an addr, perf script names a symbol for it too.
	awk '{ print $1, $2, $(NF - 2), $(NF - 1), $NF }' script > samples
	/usr/bin/python3 -IS "$tests_dir/shell/lib/branch_requests.py" log samples "$1" > figures
	# shellcheck source=/dev/null
	. ./figures
	expect_eq "samples in the file" "$samples" "$kept"
}

# expect_slow_requests THRESHOLD_NS [PERF]: the planted ones are there, with their code.
expect_slow_requests()
{
	judge "$@"
	# An emulated CPU may not run at all for the milliseconds that such a request lasts.
	if is_arm64 && [ -n "${PERF_BRANCH_GUEST:-}" ]; then
		expect_range "samples in slow_path" "$in_slow_path" 1
		return
	fi
	expect_range "percent of the slow requests found" "$found_percent" 97
	expect_range "samples in slow_path, of $samples" "$in_slow_path" $((samples / 3))
	expect_range "samples with no symbol, of $samples" "$unresolved" 0 $((samples / 20))
}

# The bytes of perf.data that are samples, by perf's own dump.
sample_bytes()
{
	local size total=0

	for size in $(perf script -D | sed -nE 's/.* \[(0x[0-9a-f]+)\]: PERF_RECORD_SAMPLE.*/\1/p'); do
		total=$((total + size))
	done
	echo "$total"
}

# first_change LATENCY [OPTION...]: prints the function that diff names first.
first_change()
{
	perf branch diff --split "latency > $1" --by function "${@:2}" > diff.out
	grep -oE -m1 '(slow|common)_path|between_requests' diff.out
}
