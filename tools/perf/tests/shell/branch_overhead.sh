#!/bin/bash
# perf branch: --overhead keeps to its budget with true periods, and every account has the cost
# SPDX-License-Identifier: GPL-2.0-only
# Runs on: host arm64

# shellcheck source=lib/branch.sh
. "$(dirname "$0")/lib/branch.sh"
# shellcheck source=lib/branch_record.sh
. "$(dirname "$0")/lib/branch_record.sh"

# stated percent|seconds|interrupts|switches: from the account in record.err.
stated()
{
	case $1 in
	percent)
		sed -nE 's/^Cost: ([0-9.]+)% .*/\1/p' record.err ;;
	seconds)
		sed -nE "s/^Cost: .* target's ([0-9.]+) s .*/\\1/p" record.err ;;
	interrupts)
		sed -nE 's/.* in ([0-9]+) interrupts.*/\1/p' record.err ;;
	switches)
		sed -nE 's/.* in ([0-9]+) context switches.*/\1/p' record.err ;;
	esac
}

# weight_of FUNCTION...: the periods of the samples that call from there, or to there, in ms.
weight_of()
{
	local IFS='|'

	perf script -F period,brstacksym |
		awk -v name="[ /]($*)\\\\+" '$0 ~ name { ns += $1 } END { print ns / 1e6 }'
}

# periods_in FUNCTION...: how many different periods their samples have.
periods_in()
{
	local IFS='|'

	perf script -F period,brstacksym | grep -E " ($*)\\+" | awk '{ print $1 }' | sort -u | wc -l
}

# set_budget PERCENT LEAST MOST: sets $budget, and the $costs that expect_cost allows.
# Under emulation the recorder's fixed work alone takes several percent.
set_budget()
{
	[ -z "${PERF_BRANCH_GUEST:-}" ] || set -- 20 1 30
	budget=$1% costs=("$2" "$3")
}

# A crowded machine switches the target so often that no rate keeps the budget. So towards
# the most, switches count for no more than a quarter of it, which the regulator must absorb.
expect_cost()
{
	local regulated

	regulated=$(awk -v absorbed="$budget" 'BEGIN { absorbed /= 4 }
		/^Cost:/ { cost = $2 + 0 }
		/ in [0-9]+ context switches/ && $3 + 0 > absorbed { cost -= $3 - absorbed }
		END { print cost }' record.err)
	expect_range "cost in: $(cat record.err)" "$(stated percent)" "${costs[0]}"
	expect_range "regulated cost in: $(cat record.err)" "$regulated" 0 "${costs[1]}"
}

# least_sampled LEAST: the bound on a sum of periods. A guest loses any number of ticks while
# its host stalls it, so there the sum need only be more than none.
least_sampled()
{
	if [ -n "${PERF_BRANCH_GUEST:-}" ]; then echo 0.01; else echo "$1"; fi
}

# The workload stops by its own CPU time. The host's may be stolen from it, but not added.
states_the_cost()
{
	need_real_speed
	record -F 2000 -- "$(workload family)" 150
	expect_range "CPU time" "$(stated seconds)" 0.2 0.45
	expect_range interrupts "$(stated interrupts)" "$(account seen)" 1000
	expect_range cost "$(stated percent)" 0.5 60
	expect_match ' ms .* in BPF$' record.err
	expect_match ' ms .* in the recorder' record.err
	expect_match '32 deep' record.err
}

# The second thread has only inherited events, which PERF_EVENT_IOC_PERIOD would not reach.
regulates_every_thread()
{
	need_real_speed
	record --overhead 4% -- "$(workload family)" 1000
	expect_match '128 deep.* within 4%' record.err
	expect_range cost "$(stated percent)" 1.5 6
	expect_range "time that in_main() stands for" "$(weight_of in_main)" 800 1300
	expect_range "time that in_thread() stands for" "$(weight_of in_thread)" 800 1300
	expect_eq "events" "$(perf evlist 2>/dev/null | grep -c soft/)" 1
}

# A burst of this depth takes longer than the period. The workload runs only its own code.
counts_no_tick_that_was_skipped()
{
	need_real_speed
	record -c 10000 --depth 512 -- "$(workload family)" 50
	expect_range interrupts "$(stated interrupts)" "$(account seen)" "$((2 * $(account seen)))"
}

bad_options()
{
	local value

	for value in 0 -1% 51% 1%% nan 1x ''; do
		expect_error "bad percentage '$value'" perf branch record --overhead "$value" true
	done
	expect_error 'mean nothing for a recording' perf branch report --overhead 1%
	need_soft_source
	expect_error 'in a group' perf branch record --source soft --overhead 1% \
		-e '{cpu-clock,task-clock}' true
}

follows_children()
{
	local place

	set_budget 2 1.3 2.1
	record --overhead "$budget" --depth 16 -g -- \
		"$(workload family)" 3000 "$(workload family -shared -fPIC)"
	expect_match '16 deep' record.err
	expect_cost
	# Under emulation a step is so dear that the whole run has only four or five.
	if [ -z "${PERF_BRANCH_GUEST:-}" ]; then
		expect_range "periods in the thread" "$(periods_in in_thread)" 2
		expect_range "periods in the child" "$(periods_in in_child in_exec)" 2
	fi
	for place in in_thread in_child in_exec; do
		expect_range "time that $place() stands for" "$(weight_of "$place")" \
			"$(least_sampled 2600)" 3600
	done
}

# Samples that the filter rejects at once cost their interrupts, and the rate rises to match.
counts_dropped_samples()
{
	local all script='
import json, time
while time.process_time() < 3:
    json.loads(json.dumps({str(i): [i] for i in range(2000)}))'

	need_real_speed
	need python3
	record --overhead 1% --depth 256 -- python3 -c "$script"
	all=$(account seen)
	record --overhead 1% --depth 256 --filter 'pid == 1' -- python3 -c "$script"
	expect_range "samples seen" "$(account seen)" $((all * 3 / 2))
	expect_range interrupts "$(stated interrupts)" "$(account seen)"
	expect_range cost "$(stated percent)" 0.05 1.1
}

# With ample budget the rate is that of -F, which is the workload's own.
stays_out_of_step()
{
	local tick tock

	need_real_speed
	record --overhead 50% -F 250 -- "$(workload metronome)" 1000 4000
	expect_range "shortest period" "$(perf script -F period | sort -n | head -1 | tr -d ' ')" \
		4000000 4400000
	tick=$(weight_of tick)
	tock=$(weight_of tock)
	expect_range "share of tick()" "$(percent "$tick" "$tock")" 38 62
}

running_target()
{
	"$(workload family)" 600000 &
	set_budget 3 1.5 3.5
	record --overhead "$budget" -D 300 --duration 3 -p $!
	expect_cost
	# A sample's time is in seconds, and its period in nanoseconds.
	perf script -F time,period | tr -d : | sort -n |
		awk 'NR == 1 { first = $1 } { ns += $2 } END { print $1 - first, ns / 1e9 }' > sums
	read -r span seconds < sums
	expect_range "span of the samples" "$span" 2 3.3
	expect_range "their share of the CPU time" \
		"$(awk "BEGIN { print $seconds / $(stated seconds) }")" "$(least_sampled 0.9)" 1.1

	record --overhead 3% -D -1 --duration 0.5 -p $!
	expect_eq "samples with -D -1" "$(account seen)" 0
}

counts_in_the_kernel()
{
	need_soft_source
	set_budget 3 1.5 3.5
	perf branch report -b --source soft --overhead "$budget" --by call -- \
		"$(workload metronome)" 3 1000000 > calls.txt 2> record.err
	expect_match '^Counted: .* 0 in user space' record.err
	expect_cost
	expect_range "share of tick()" \
		"$(awk -F ' *[|] *' '/tick/ { print $1 + 0 }' calls.txt)" 42 58
}

# The workload counts its own sleeps. No rate pays for so many, and the account says so.
counts_context_switches()
{
	need_real_speed
	need python3
	# With -D, only BPF counts them.
	record --overhead 1% -D 1 -- python3 -c '
import resource, time
while time.process_time() < 1:
    sum(range(2000))
    time.sleep(1e-6)
usage = resource.getrusage(resource.RUSAGE_SELF)
print(usage.ru_nvcsw + usage.ru_nivcsw)' > switches
	expect_range switches "$(stated switches)" $(($(< switches) * 7 / 10)) \
		$(($(< switches) + 100))
	expect_match '^Warning: .*above the budget.* context switch' record.err
}

# They all come before the first sample.
counts_switches_outside_the_samples()
{
	need_real_speed
	need python3
	record -c 500000000 -- python3 -c '
import resource, time
for _ in range(3000):
    time.sleep(1e-4)
while time.process_time() < 1.2:
    sum(range(100000))
own = resource.getrusage(resource.RUSAGE_SELF)
print(own.ru_nvcsw + own.ru_nivcsw, file=open("own.txt", "w"))'
	expect_range "the command's own count" "$(< own.txt)" 3000
	expect_range switches "$(stated switches)" "$(< own.txt)" $(($(< own.txt) + 300))
}

warns_of_short_tasks()
{
	record --overhead 1% -- bash -c 'for ((i = 0; i < 50; i++)); do /bin/true; done'
	expect_match '^Warning: 5[01] threads ended' record.err
}

slow counts_context_switches counts_switches_outside_the_samples
slow follows_children counts_dropped_samples stays_out_of_step running_target counts_in_the_kernel
run_cases states_the_cost regulates_every_thread bad_options follows_children \
	counts_dropped_samples stays_out_of_step running_target counts_in_the_kernel \
	counts_context_switches counts_switches_outside_the_samples warns_of_short_tasks \
	counts_no_tick_that_was_skipped
