#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""What counting in the kernel saves: CPU against record and perf report -b, and memory."""
import os
import re
import statistics
import subprocess
import sys
from typing import Callable, NamedTuple

from measure import Run, interleave, paired_ratio, row, run

STOCK = os.environ.get("PERF_BRANCH_STOCK") or "perf"
CAPTURE = ["--source", "soft", "-e", "cpu-clock:u", "-F", "10000"]
# Of the workload's CPU time, so that a busy machine gives as many samples.
SECONDS = 20
ROUNDS = 3
CPU_TARGET = 0.1
FLAT = 1.1
# An interpreter has some thousands of hot edges, as a server has.
PROGRAM = """
import json, re, sys, textwrap, time
data = {str(n): [n, n / 7, "word " * (n % 9)] for n in range(300)}
while time.process_time() < float(sys.argv[1]):
    text = json.dumps(json.loads(json.dumps(data)), sort_keys=True, indent=1)
    sorted(re.findall(r"\\w+", textwrap.fill(text[:2000])))
"""
SHORT_LIVES = """
import os, subprocess, sys
while sum(os.times()[:4]) < float(sys.argv[1]):
    subprocess.run(["ls", "/usr/bin"], stdout=subprocess.DEVNULL)
"""


class Cost(NamedTuple):
    user: float     # seconds
    samples: int

    @property
    def each(self) -> float:
        return self.user / self.samples


def kept(result: Run) -> int:
    found = re.search(r"(\d+) kept", result.stderr)
    if not found:
        sys.exit(f"no account in: {result.stderr}")
    return int(found[1])


def watch(action: str, program: str, seconds: float) -> Run:
    """The workload is not the tool's child, so none of its time or memory is the tool's."""
    with subprocess.Popen([sys.executable, "-c", program, str(seconds)]) as workload:
        try:
            return run(["perf", "branch", *action.split(), *CAPTURE, "-p", workload.pid])
        finally:
            workload.kill()


def count() -> Cost:
    result = watch("report -b", PROGRAM, SECONDS)
    return Cost(result.user, kept(result))


def record_and_report() -> Cost:
    recorded = watch("record", PROGRAM, SECONDS)
    reported = run([STOCK, "report", "-b", "--stdio"])
    os.unlink("perf.data")
    return Cost(recorded.user + reported.user, kept(recorded))


def compare_cpu() -> None:
    jobs: dict[str, Callable[[], Cost]] = {
        "ours": count, "control": count, "peer": record_and_report}
    costs = interleave(jobs, ROUNDS)
    each = {name: [cost.each for cost in results] for name, results in costs.items()}
    for name, title in ("ours", "report -b"), ("peer", "record, then perf report -b"):
        user = statistics.median(cost.user for cost in costs[name])
        samples = statistics.median(cost.samples for cost in costs[name])
        row(f"user CPU: {title}", f"{user:.2f} s, {samples:.0f} samples")
    row("user CPU: report -b's start-up, which is included",
        f"{run(['perf', 'branch', 'report', '-b', *CAPTURE, 'true']).user:.2f} s")
    ratio = paired_ratio(each["ours"], each["peer"])
    row("user CPU for each sample, against that", f"{ratio:.3f}x", f"<= {CPU_TARGET}x",
        ratio <= CPU_TARGET)
    row("control: report -b against itself", f"{paired_ratio(each['ours'], each['control']):.2f}x")


def compare_memory(what: str, program: str) -> None:
    short, long = (watch("report -b", program, seconds).rss_mb
                   for seconds in (SECONDS / 10, SECONDS))
    row(f"peak memory, ten times longer: {what}",
        f"{long / short:.2f}x ({short:.0f}, {long:.0f} MB)", f"<= {FLAT}x", long / short <= FLAT)


def main() -> None:
    compare_cpu()
    compare_memory("one process", PROGRAM)
    compare_memory("short-lived ones", SHORT_LIVES)


if __name__ == "__main__":
    main()
