#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""How close the software source's profile is to exact counts, on SQLite."""
from collections import Counter, defaultdict
from pathlib import Path

from measure import row
from optimise import build_library, exact_profile, sampled_profile

Site = tuple[str, str]
ARGUMENTS = [400000, 1, 0]


def read_edges(profile: Path) -> dict[Site, Counter[str]]:
    """The counts of the edges within functions, taken or not, by the branch they leave."""
    edges: dict[Site, Counter[str]] = defaultdict(Counter)
    for line in profile.read_text().splitlines():
        words = line.split()
        if len(words) == 8 and words[0] == "1" and words[1] == words[4]:
            edges[words[1], words[2]][words[5]] += int(words[7])
    return edges


def compare(exact: dict[Site, Counter[str]], ours: dict[Site, Counter[str]]) -> tuple[float, ...]:
    """The weighted error in branch probabilities, the weight sampled, and the edges' overlap."""
    total = sum(targets.total() for targets in exact.values())
    our_total = sum(ours[site].total() for site in exact)
    error = weight = covered = overlap = 0.0
    for site, targets in exact.items():
        seen = ours[site]
        overlap += sum(min(count / total, seen[to] / our_total) for to, count in targets.items())
        if not seen.total():
            continue
        covered += targets.total() / total
        # A branch that only ever goes one way would flatter the figure.
        if len(+targets) > 1:
            weight += targets.total()
            error += sum(abs(targets[to] - seen[to] * targets.total() / seen.total())
                         for to in targets | seen) / 2
    return 100 * error / weight, 100 * covered, overlap


def main() -> None:
    build_library()
    exact = read_edges(exact_profile("exact", ARGUMENTS))
    error, _, overlap = compare(exact, read_edges(exact_profile("other", [400000, 2, 0])))
    row("control: exact counts of another input", f"{error:.1f} points, overlap {overlap:.2f}")
    for name, options in [("defaults", []), ("5000 Hz", ["-F", 5000]),
                          ("depth 128", ["--depth", 128]), ("depth 512", ["--depth", 512])]:
        ours = read_edges(sampled_profile("soft", ARGUMENTS, ["--source", "soft", *options]))
        error, covered, overlap = compare(exact, ours)
        row(f"probability error, {name}", f"{error:.1f} points",
            *(() if options else ("at most 4", error <= 4)))
        row(f"edge overlap, {name}", f"{overlap:.2f}; {covered:.1f}% covered")


main()
