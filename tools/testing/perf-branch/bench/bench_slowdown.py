#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""How much longer a program takes under the software source, with the timer's own cost."""
import os
import subprocess
import time
from typing import Mapping, Sequence

from measure import change, interleave, paired_ratio, pinned, row
from programs import RATE, RECORD, programs

ROUNDS = int(os.environ.get("ROUNDS", 250))
RECORDERS: dict[str, Sequence[object]] = {
    "alone": [], "control": [], "recorded": [*RECORD, "-q", "--"],
    "timer": ["perf", "record", "-q", "--no-bpf-event", "-B", "-N", "-F", RATE, "-e",
              "cpu-clock:u", "-o", "timer.data", "--"]}


class Repeater:
    """Runs a command whenever asked, under one long recording whose start is not timed."""

    def __init__(self, recorder: Sequence[object], command: Sequence[str]) -> None:
        loop = 'while read -r; do "$@" > /dev/null < /dev/null || exit; echo; done'
        words = [*recorder, *pinned(["bash", "-c", loop, "-", *command])]
        self.child = subprocess.Popen([str(word) for word in words], bufsize=0,
                                      stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self()

    def __call__(self) -> float:
        assert self.child.stdin and self.child.stdout
        start = time.perf_counter()
        self.child.stdin.write(b"\n")
        if not self.child.stdout.readline():
            raise SystemExit(f"{self.child.args!r} failed")
        return time.perf_counter() - start


def show(name: str, times: Mapping[str, list[float]]) -> None:
    row(f"{name}: slowdown", change(times["recorded"], times["alone"]), "at most 3%",
        paired_ratio(times["recorded"], times["alone"]) <= 1.03)
    row("  perf record's timer alone", change(times["timer"], times["alone"]))
    row("  control", change(times["control"], times["alone"]))


def main() -> None:
    """A shared machine's speed drifts within a second, so this takes many short runs in turn."""
    pooled: dict[str, list[float]] = {key: [] for key in RECORDERS}
    for name, command in programs(0.1).items():
        jobs = {key: Repeater(recorder, command) for key, recorder in RECORDERS.items()}
        times = interleave(jobs, ROUNDS)
        for key, job in jobs.items():
            job.child.communicate()
            pooled[key] += times[key]
        show(name, times)
    show("all programs", pooled)


main()
