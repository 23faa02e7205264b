#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""How long a filter takes to load in the Linux 6.12 guest, against perf record's."""
import os
import shutil
import statistics
import sys

from measure import TOP, compare, paired_ratio, row

FILTER = ["--filter", "period > 1000"]
# perf record's filter takes about a minute to verify under emulation.
ROUNDS = 2
TARGET = 10


def main() -> None:
    if "PERF_BRANCH_GUEST" not in os.environ:
        guest = str(TOP / "scripts/guest.sh")
        os.execv(guest, [guest, "--kernel", "6.12", "--", sys.executable,
                         os.path.realpath(__file__)])

    # The distribution's perf 6.1 has no BPF filter. Our build holds 6.12's, unchanged.
    perf = os.path.realpath(shutil.which("perf") or TOP / "build/perf")
    os.chdir("/tmp")
    ours = [perf, "branch", "record", "--source", "hw", "-e", "cycles"]
    stock = [perf, "record", "-o", "perf.data", "-b", "-B", "--no-bpf-event", "-e", "cycles"]
    compare({"warm the file cache": ours + ["true"]}, 1)
    runs = compare({
        "ours": ours + FILTER + ["true"],
        "control": ours + FILTER + ["true"],
        "ours, unfiltered": ours + ["true"],
        "stock": stock + FILTER + ["true"],
        "stock, unfiltered": stock + ["true"],
    }, ROUNDS)
    wall = {name: [run.wall for run in results] for name, results in runs.items()}

    def added(name: str) -> float:
        return statistics.median(wall[name]) - statistics.median(wall[name + ", unfiltered"])

    row("time that --filter adds: perf branch record", f"{added('ours'):.2f} s")
    row("time that --filter adds: perf record", f"{added('stock'):.2f} s")
    ratio = added("stock") / added("ours")
    row("filter's load: perf record / perf branch record", f"{ratio:.1f}x", f">= {TARGET}x",
        ratio >= TARGET)
    row("whole command: perf record / perf branch record",
        f"{paired_ratio(wall['stock'], wall['ours']):.1f}x")
    row("control: ours / ours", f"{paired_ratio(wall['control'], wall['ours']):.2f}x")


if __name__ == "__main__":
    main()
