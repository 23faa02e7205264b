#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""How long a filter takes to load in the Linux 6.12 guest, against perf record's."""
import os
import shutil
import statistics
import sys

from measure import TOP, compare, row, run

FILTER = ["--filter", "period > 1000"]
ROUNDS = 2
TARGET = 10
PATIENCE = 2 * TARGET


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
        "stock, unfiltered": stock + ["true"],
    }, ROUNDS)
    wall = {name: statistics.median(one.wall for one in some) for name, some in runs.items()}
    # Ours can be lost in the noise, which then stands for it.
    added = max(wall["ours"] - wall["ours, unfiltered"], abs(wall["ours"] - wall["control"]), 0.1)

    # perf record's filter can take many minutes to verify here, so it is stopped in time.
    limit = wall["stock, unfiltered"] + PATIENCE * added
    theirs = run(["sh", "-c", f'timeout -s KILL {limit:.1f} "$@" || [ $? = 137 ]', "-",
                  *stock, *FILTER, "true"]).wall
    bound = "over " if theirs >= limit else ""
    theirs -= wall["stock, unfiltered"]

    row("time that --filter adds: perf branch record", f"{added:.2f} s")
    row("time that --filter adds: perf record", f"{bound}{theirs:.2f} s")
    row("filter's load: perf record / perf branch record", f"{bound}{theirs / added:.1f}x",
        f">= {TARGET}x", theirs / added >= TARGET)
    row("control: ours / ours", f"{wall['control'] / wall['ours']:.2f}x")


if __name__ == "__main__":
    main()
