#!/bin/bash
# perf branch: the commands of the guides work
# SPDX-License-Identifier: GPL-2.0-only

# shellcheck source=lib/branch.sh
. "$(dirname "$0")/lib/branch.sh"
# shellcheck source=lib/branch_views.sh
. "$(dirname "$0")/lib/branch_views.sh"

top=$(realpath "$tests_dir/../../..")

# Sets $guide. The guides to filters, servers and a fleet have tests of their own.
need_guide()
{
	guide=$top/Documentation/perf-branch/$1.rst
	need_soft_source
	need cc python3 strip
	[ -f "$guide" ] || skip "the guides are not installed"
	! perf branch probe | grep -q 'will use hw' || skip "the guides show the software source"
	ln -s "$top/tools" tools
}

# For a guide that shows what each command prints.
follow_guide()
{
	need_guide "$1"
	python3 -B "$views_lib/branch_guides.py" "$guide"
}

# Prints the guide's commands, made short, and with the example server for every program. Those
# that need the whole machine, branch hardware or another kind of program are left out.
commands()
{
	sed -z 's/\\\n *//g' "$guide" | sed -nE 's/^  +((perf|cc|gcc|clang) .*)/\1/p' |
		grep -vP ' -a |lbr|usdt:|vmlinux|--for (rustc|go)| (record|top|-b) (?!.*(-p|--) )' |
		sed -E -e 's/ +# .*//; s/ \| flamegraph.*//; s,/var/lib/,,g; s/ --duration [0-9]+s//' \
			-e 's/typical-input|--train//; s,-- \./(app|server),& -n 20000,' \
			-e 's/-p (PID|"[^"]*"|\$\([^)]*\))/-p "$pid" --duration 2s/' \
			-e 's/^clang/clang$llvm_suffix/'
}

# runs_commands GUIDE LEAST
runs_commands()
{
	local command pid

	need_guide "$1"
	cp tools/testing/perf-branch/examples/server.c app.c
	cc -O2 -g -Wl,--emit-relocs app.c -o app
	cp app server
	cp app running
	mkdir branches recordings
	./running -t 1 -n 9000000 &
	# shellcheck disable=SC2034 # The commands use it.
	pid=$!
	commands > list
	expect_range "commands" "$(wc -l < list)" "$2"
	while read -r -u 3 command; do
		[[ $command != *recordings/* ]] || perf branch record -q -o recordings/1 -- ./app -n 9000
		[[ $command != *--binary\ app* ]] || perf branch record -q -g -- ./app -n 9000
		eval "$command" > out 2> err || fail "$command: $(cat err)"
	done 3< list
}

first_walk_through()
{
	follow_guide start
}

views()
{
	follow_guide views
}

troubleshooting()
{
	follow_guide troubleshooting
}

failing_calls()
{
	example settings
	cp "$(workload bad-input -lz -lsqlite3)" bad-input
	cp "$(workload snapshot-app)" app
	follow_guide snapshots
}

slow_requests()
{
	runs_commands requests 13
}

faster_binary()
{
	need "llvm-bolt$llvm_suffix" "clang$llvm_suffix" "llvm-profgen$llvm_suffix"
	runs_commands pgo 16
}

counting_live()
{
	runs_commands live 6
}

leaving_it_running()
{
	runs_commands always-on 3
}

call_stacks()
{
	runs_commands stacks 2
}

# Its blocks run as they stand.
containers()
{
	need_guide containers
	need unshare redis-server redis-benchmark node java jcmd
	echo "trap 'kill -KILL \$(jobs -p) 2> /dev/null || true' EXIT" > script
	awk '/^[^ ]/ { is_block = /::$/; next } is_block { print substr($0, 5) }' "$guide" >> script
	bash -e script > out 2> err || fail "$(tail err)"
	expect_match '\| redis-server' out
	expect_match 'JS:.fib' out
	expect_match 'Fib\.fib' out
}

slow views troubleshooting failing_calls slow_requests faster_binary counting_live \
	leaving_it_running call_stacks containers
run_cases first_walk_through views troubleshooting failing_calls slow_requests faster_binary \
	counting_live leaving_it_running call_stacks containers
