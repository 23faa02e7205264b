#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""perf branch report and diff beside perf report -b, by CPU time on one core."""
import os
import statistics
from pathlib import Path

from big_recording import make_big
from measure import compare, paired_ratio, row

ROUNDS = int(os.environ.get("ROUNDS", "3"))
TARGET = 25


def main() -> None:
    big = Path("big.data")
    make_big(big)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    report: list[object] = ["perf", "branch", "report", "-i", big]
    ours: dict[str, list[object]] = {
        "300 MB: speed against perf report -b --stdio": report,
        "  --by function": [*report, "--by", "function"],
        "  --by line": [*report, "--by", "line"],
        "  --by path": [*report, "--by", "path"],
        "  --html": [*report, "--html", "page.html"],
        "  diff, which reads it twice": ["perf", "branch", "diff", big, big],
    }
    peer = [os.environ["PERF_BRANCH_STOCK"], "report", "-b", "--stdio", "-i", big]
    runs = compare({**ours, "control": report, "peer": peer}, ROUNDS)
    cpu = {name: [one.cpu for one in some] for name, some in runs.items()}

    for name, command in ours.items():
        ratio = paired_ratio(cpu["peer"], cpu[name])
        figure = (f"{ratio:.1f}x ({statistics.median(cpu[name]):.3f} / "
                  f"{statistics.median(cpu['peer']):.2f} s)")
        if command is report:
            row(name, figure, f"at least {TARGET}x", ratio >= TARGET)
            row("  control: report against itself",
                f"{paired_ratio(cpu['control'], cpu[name]):.2f}x")
        else:
            row(name, figure)


main()
