# SPDX-License-Identifier: GPL-2.0-only
"""Holds `perf script -F time,addr,weight,ip,sym` against the log of workloads/requests.c.

Usage: branch_requests.py LOG SCRIPT THRESHOLD_NS
Fails if a sample is not of a logged request, at a time and with a latency that the log
allows. Prints figures as NAME=VALUE, for the shell to read.
"""
import collections
import sys

Request = collections.namedtuple("Request", "planted before first last after")
# The recording's times are printed to the nanosecond, but the two clocks are read apart.
SLACK_NS = 2000


def read_log(path):
    with open(path) as log:
        return {int(words[0], 16): Request(*map(int, words[1:])) for words in map(str.split, log)}


def read_samples(path):
    with open(path) as script:
        for time, context, latency, _, *symbol in map(str.split, script):
            yield int(time.rstrip(":").replace(".", "")), int(context, 16), int(latency), symbol[0]


def check(request, time, latency, threshold):
    if request is None:
        return "it has the id of no request that ended"
    if not request.before - SLACK_NS <= time <= request.after + SLACK_NS:
        return "its time is outside its request"
    if not (request.last - request.first - SLACK_NS <= latency
            <= request.after - request.before + SLACK_NS):
        return "its latency is not its request's"
    return None if latency > threshold else "its request was fast"


def main(log, script, threshold):
    requests = read_log(log)
    times = collections.defaultdict(list)
    symbols = collections.Counter()
    for time, context, latency, symbol in read_samples(script):
        problem = check(requests.get(context), time, latency, int(threshold))
        if problem:
            sys.exit(f"sample at {time} of {context:x}, latency {latency}: {problem}: "
                     f"{requests.get(context)}")
        times[context].append(time)
        symbols[symbol] += 1

    planted = [number for number, request in requests.items() if request.planted]
    print(f"samples={sum(symbols.values())} unresolved={symbols['[unknown]']}",
          f"in_slow_path={symbols['slow_path']} logged={len(requests)} requests={len(times)}",
          f"found_percent={100 * sum(n in times for n in planted) // max(len(planted), 1)}")


main(*sys.argv[1:])
