#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# What make run shows: records Python at work, and reports its hottest branches.
set -eu

cd "$(dirname "$0")/.."
python=$(command -v /usr/bin/python3 || command -v python3)
sudo=()
if [ "$(id -u)" != 0 ]; then
	echo "Recording loads a BPF program, so it runs under sudo." >&2
	sudo=(sudo)
fi

show()
{
	local word

	printf '\n$'
	for word in "$@"; do
		[[ $word != *[\ \(]* ]] || word="'$word'"
		printf ' %s' "$word"
	done
	echo
	"$@"
}

export PERF_PAGER=cat
show "${sudo[@]}" build/perf branch record -o build/demo.data -- \
	"$python" -m timeit -n 400 -r 3 -s 'import json' 'json.loads(json.dumps(list(range(9999))))'
[ "${#sudo[@]}" = 0 ] || sudo chown "$(id -u):$(id -g)" build/demo.data
show build/perf branch report -i build/demo.data --top 20
