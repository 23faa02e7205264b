#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""The kernel's time to reject a sample with a 16-term filter, beside perf record's."""
import ctypes
import os
import platform
import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path

from measure import interleave, paired_ratio, row

ROUNDS = 9
TARGET = 0.6
BPF_SYSCALL = {"x86_64": 321, "aarch64": 280}
BPF_ENABLE_STATS = 32

# Fifteen tests that hold and then one that does not, so that both tools run them all.
FILTERS = {
    "16 terms, period only": ", ".join([f"period > {n}" for n in range(15)] + ["period == 99"]),
    "16 terms, mixed": ", ".join(
        ["period > 1", "pid > 1", "tid > 1", "cpu < 100000", "uid < 100000"] * 3 + ["gid == 9999"]),
}
EVENT = ["-e", "cpu-clock:u", "-F", "5000"]
STOCK = ["perf", "record", "--sample-cpu", "-N", "-B", "--no-bpf-event"]
OURS = ["perf", "branch", "record", "--source", "soft"]
# Spins, and then waits for its input to end, while the counts are read.
WORKLOAD = ["sh", "-c", "i=0; while [ $i -lt 400000 ]; do i=$((i + 1)); done; echo; cat"]


def time_programs() -> None:
    """Has the kernel time every BPF program, until this process ends."""
    attr = ctypes.create_string_buffer(4)
    if ctypes.CDLL(None).syscall(BPF_SYSCALL[platform.machine()], BPF_ENABLE_STATS, attr, 4) < 0:
        sys.exit("bench_filter needs root, to switch on BPF's statistics")


def busiest_program(pid: int) -> tuple[int, int]:
    """The runs and the nanoseconds of the process's most used BPF program."""
    programs = []
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        info = dict(line.partition(":")[::2] for line in path.read_text().splitlines())
        if "run_cnt" in info:
            programs.append((int(info["run_cnt"]), int(info["run_time_ns"])))
    return max(programs)


def nanoseconds(recorder: list[str], expression: str) -> float:
    command = [*recorder, "-q", "-o", "perf.data", *EVENT, "--filter", expression, "--", *WORKLOAD]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdout
        if not child.stdout.readline():
            sys.exit(f"{' '.join(command)} failed")
        runs, total = busiest_program(child.pid)
    os.unlink("perf.data")
    return total / runs


def main() -> None:
    time_programs()
    for name, expression in FILTERS.items():
        times = interleave({"ours": partial(nanoseconds, OURS, expression),
                            "stock": partial(nanoseconds, STOCK, expression),
                            "control": partial(nanoseconds, STOCK, expression)}, ROUNDS)
        ratio = paired_ratio(times["ours"], times["stock"])
        ours, stock = statistics.median(times["ours"]), statistics.median(times["stock"])
        row(f"Rejecting a sample, {name}", f"{ratio:.2f} ({ours:.0f} ns, {stock:.0f} ns)",
            f"<= {TARGET}", ratio <= TARGET)
        row("  control: perf record against itself",
            f"{paired_ratio(times['control'], times['stock']):.2f}")


main()
