# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the tests of export share. Source it after branch.sh.

# synth [ARG...] <<EOF: runs Python that has branch_perfdata's names, and these:
#   app(...)  a Recording of the program ./app, whose code at 0x401000 is mapped at T
#   STACK     three branches in it, for which the profile is $stack_profile
synth()
{
	need python3
	# shellcheck disable=SC2154 # branch.sh sets tests_dir.
	PYTHONPATH=$tests_dir/shell/lib python3 -B -c '
import os, struct, sys
from branch_perfdata import *
T, APP, APP_ID = 0x555500001000, os.path.abspath("app"), bytes(range(1, 21))
STACK = [(T + 0x58, T + 0x60), Branch(T + 0x38, T + 0x50, mispred=True), (T + 0x18, T + 0x30)]
def app(*events, **settings):
    write_elf(APP, APP_ID)
    r = Recording(*events, **settings)
    r.comm(PID, "app")
    r.mmap(PID, T, 0x10000, APP, 0x1000, build_id=APP_ID)
    return r
exec(sys.stdin.read())' "$@"
}

# stack_profile N: the BOLT profile of N samples of STACK, on one line.
stack_profile()
{
	echo "B 401018 401030 $1 0,B 401038 401050 $1 $1,B 401058 401060 $1 0," |
		tr -d '\n'
	echo "f 401030 401038 $1,f 401050 401058 $1"
}

# bolt OPTION...: the BOLT profile of ./app on one line. The account goes to ./err.
bolt()
{
	perf branch export --format bolt --binary app "$@" 2> err | paste -sd,
}

# expect_samples N OPTION...: the export is that of N samples of STACK.
expect_samples()
{
	local profile

	profile=$(bolt "${@:2}")
	expect_eq "export ${*:2}: $(cat err)" "$profile" "$(stack_profile "$1")"
}

# export_fails REGEX OPTION...
export_fails()
{
	expect_error "$1" perf branch export --format bolt -o out "${@:2}"
	[ ! -e out ] || fail "a failed export left its output"
	expect_eq "files left behind" "$(find . -name '.perf-branch-*')" ""
}
