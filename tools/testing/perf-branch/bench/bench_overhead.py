#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""What --overhead 1% costs, whether the account says so, and how good its profile is.

Arguments choose among the parts: gaps, whole_runs, switches and accuracy.
"""
import array
import bisect
import os
import re
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Callable, Iterable, Sequence

from kinds import HERE, build
from measure import Repeater, change, interleave, pinned, row, run
from optimise import (build_library, compare, exact_profile, read_edges, requests_for,
                      sampled_profile)
from programs import RATE, RECORD, number, programs

SECONDS = int(os.environ.get("SECONDS_EACH", 12))
ROUNDS = int(os.environ.get("ROUNDS", 150))
BUDGET = ["--overhead", "1%"]
# The piece of work that a sample falls in, and the next ones, which find the caches colder.
PIECES = 3
# The control looks at moments this long before the samples.
SHIFT_NS = 700_000
# A longer gap is another task's turn on the CPU.
LONGEST_NS = 3_000_000


def mean_gap(log: Sequence[int], moments: Iterable[int]) -> float:
    """How long the pieces of work took that began with the one in progress at each moment."""
    firsts = (bisect.bisect(log, moment) - 1 for moment in moments)
    spans = [log[i + PIECES] - log[i] for i in firsts if 0 <= i < len(log) - PIECES]
    return statistics.mean(span for span in spans if span < LONGEST_NS)


def lost_to_samples() -> float:
    """In nanoseconds. The host's own gaps are as likely to hold a moment with no sample."""
    text = run(["perf", "script", "-G", "-F", "tid,time", "--ns"], keep_stdout=True).stdout
    samples = [(tid, int(time.replace(".", "")))
               for tid, time in re.findall(r"(\d+) +(\S+):", text)]
    lost = 0.0
    for path in Path().glob("gaps.*"):
        log = array.array("q", path.read_bytes())
        path.unlink()
        moments = [time for tid, time in samples
                   if path.suffix == "." + tid and log[0] < time < log[-1]]
        lost += len(moments) * (mean_gap(log, moments) -
                                mean_gap(log, (moment - SHIFT_NS for moment in moments)))
    return lost


def gaps() -> None:
    program = build("cc", HERE / "gaps.c", "-march=native", "-fno-omit-frame-pointer", "-pthread",
                    "-lsqlite3")
    cases: dict[str, tuple[str, int, list[str]]] = {
        "SQLite": ("sql", 1, BUDGET),
        "SQLite, two threads": ("sql", 2, BUDGET),
        "vectors": ("vectors", 1, BUDGET),
        "SQLite with -g": ("sql", 1, [*BUDGET, "-g"]),
        "40 frames with -g": ("calls", 1, [*BUDGET, "-g"]),
        "control: SQLite at the default rate": ("sql", 1, []),
        "control: vectors at the default rate": ("vectors", 1, [])}
    for name, (kind, threads, options) in cases.items():
        done = run([*RECORD, *options, "--", program, kind, threads, SECONDS], keep_stdout=True)
        recorder, own = map(int, done.stdout.split())
        lost, stated = lost_to_samples(), number(r"Cost: ([\d.]+)%", done.stderr)
        # No sample marks these, so the account's word is taken. switches() checks it.
        switching = sum(map(float, re.findall(r"([\d.]+)%  in \d+ context", done.stderr)))
        seen = 100 * (lost + recorder) / (own - lost)
        cost = seen + switching
        row(f"{name}: cost", f"{cost:.2f}%, recorder {100 * recorder / own:.2f}",
            "at most 1.0%" if options else "", cost < 1.05 if options else None)
        row("  as stated", f"{stated:.2f}%, switches {switching:.2f}", "within a quarter",
            abs(stated - cost) <= seen / 4)


def whole_runs() -> None:
    """They see all that a burst does to the caches, but only a cost ten times as large."""
    recorders: dict[str, Sequence[object]] = {
        "alone": [], "control": [], "recorded": [*RECORD, "--overhead", "10%", "--"]}
    for name in "python3", "sqlite3":
        command = programs(0.1)[name]
        jobs = {key: Repeater(recorder, command, subprocess.PIPE)
                for key, recorder in recorders.items()}
        times = interleave(jobs, ROUNDS)
        accounts = {key: job.child.communicate()[1].decode() for key, job in jobs.items()}
        stated = re.findall(r"([\d.]+)%  in (?:BPF|\d+ interrupts)", accounts["recorded"])
        row(f"{name}, whole runs at 10%: slowdown", change(times["recorded"], times["alone"]))
        row("  as stated, without the recorder", f"{sum(map(float, stated)):.1f}%")
        row("  control", change(times["control"], times["alone"]))


def switches() -> None:
    """A program that does nothing but take turns, on one CPU, with one that is not recorded."""
    program = build("cc", HERE / "turns.c")
    echo = subprocess.Popen(list(map(str, pinned(["cat"]))), stdin=subprocess.PIPE,
                            stdout=subprocess.PIPE)

    def job(*recorder: str) -> Callable[[], str]:
        return lambda: subprocess.run([*recorder, *map(str, pinned([program]))], text=True,
                                      stdin=echo.stdout, stdout=echo.stdin, check=True,
                                      stderr=subprocess.PIPE).stderr

    logs = interleave({"alone": job(), "control": job(), "default rate": job(*RECORD),
                       "--overhead 1%": job(*RECORD, *BUDGET)}, 5)
    echo.communicate()
    turns = {key: statistics.median(number(r"([\d.]+) us a turn", log) for log in logs[key])
             for key in logs}
    for key in "default rate", "--overhead 1%":
        stated = statistics.median(number(r"switches, about ([\d.]+)", log) for log in logs[key])
        row(f"a context switch, {key}", f"{turns[key] - turns['alone']:+.1f} us, stated {stated}")
    row("  control", f"{turns['control'] - turns['alone']:+.1f} us")


def accuracy() -> None:
    build_library()
    exact = read_edges(exact_profile("exact", [400000, 1, 0]))
    arguments = [requests_for(40 * RATE), 1, 0]
    for options in BUDGET, [*BUDGET, "--depth", "32"]:
        profile = sampled_profile("soft", arguments, ["--source", "soft", *options])
        error, _, overlap = compare(exact, read_edges(profile))
        if options == BUDGET:
            row("SQLite, 40 s: error in odds", f"{error:.1f} points", "at most 2.4", error < 2.45)
            row("  overlap of edges", f"{overlap:.3f}", "at least 0.91", overlap >= 0.91)
        else:
            row("  control: at depth 32", f"{error:.1f} points, overlap {overlap:.3f}")


for part in gaps, whole_runs, switches, accuracy:
    if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
        part()
