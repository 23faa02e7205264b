# SPDX-License-Identifier: GPL-2.0-only
"""Reads and writes summaries as perf-branch-summary(1) describes them, with Python's own CSV."""
import collections
import csv
import glob
import gzip
import os
import sys

KEY = ("build_id", "kind", "type", "from", "to", "via", "other_build_id", "name")
FIGURES = ("count", "weight", "mispredicted", "predictions", "cycles", "timed")
# Their counts say nothing.
FACTS = ("binary", "symbol", "trait")


def load(path):
    with gzip.open(path, "rt", newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, strict=True))


def save(path, rows, columns=None, **dialect):
    opener = gzip.open if path.endswith(".gz") else open
    with opener(path, "wt", newline="", encoding=dialect.pop("encoding", "utf-8")) as file:
        writer = csv.DictWriter(file, columns or list(rows[0]), extrasaction="ignore", **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path


def files(*paths):
    return [file for path in paths
            for file in (sorted(glob.glob(f"{path}/*.csv.gz")) if os.path.isdir(path) else [path])]


def add_up(*paths):
    """As in a merge, only the greatest depth and the first path of each build are left."""
    sums = collections.defaultdict(lambda: [0] * len(FIGURES))
    for row in (row for file in files(*paths) for row in load(file)):
        figures = sums[tuple(row[column] for column in KEY)]
        for at, column in enumerate(FIGURES):
            figures[at] += float(row[column]) if column == "weight" else int(row[column])
        if row["kind"] in FACTS:
            figures[0] = 1
    depths = sorted((int(key[3]), key) for key in sums if (key[1], key[-1]) == ("trait", "depth"))
    for _, lesser in depths[:-1]:
        del sums[lesser]
    paths_of_builds = sorted(key for key in sums if key[1] == "binary")
    for earlier, key in zip(paths_of_builds, paths_of_builds[1:]):
        if key[0] == earlier[0]:
            del sums[key]
    return dict(sums)


def expect_equal(found, expected):
    assert expected, "there are no rows"
    assert found.keys() == expected.keys(), sorted(found.keys() ^ expected.keys())[:5]
    for key, (count, weight, *rest) in expected.items():
        assert [found[key][0], *found[key][2:]] == [count, *rest], (key, found[key], expected[key])
        assert abs(found[key][1] - weight) <= 1e-9 * weight, (key, found[key], expected[key])


def total(name, *paths):
    return sum(int(row["count"]) for file in files(*paths) for row in load(file)
               if row["kind"] == "account" and row["name"] == name)


if __name__ == "__main__":
    if sys.argv[1] == "equal":
        expect_equal(add_up(sys.argv[2]), add_up(*sys.argv[3:]))
    else:
        print(total(*sys.argv[1:]))
