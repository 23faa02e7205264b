# SPDX-License-Identifier: GPL-2.0-only
"""Makes stacks for count_firer, and picks answers out of a report's JSON."""
import json
import random
import re
import sys

TYPES = ["COND", "CALL", "RET", "UNCOND", "IND_CALL", "IND"]


def stacks(count, depth, sites, kernel):
    """Seeded stacks, with every fault that the clean-up knows."""
    rng = random.Random(8)

    def entry():
        site = rng.randrange(int(sites))
        ends = [f"@{site * 16 + 8:x}", f"@{site * 112 % 1024:x}"]
        kind, spec, luck = TYPES[site % len(TYPES)], "-", rng.random()
        if luck < 0.04:
            return "0x0/0x0"
        if luck < 0.10:
            ends[rng.randrange(2)] = kernel
        elif luck < 0.13:
            ends[0] = f"{0x7000 + site:#x}"
        elif luck < 0.18:
            spec = "SPEC_WRONG_PATH"
        return "/".join(ends + [rng.choice("MPP-"), "-", "-", str(rng.randrange(4)), kind, spec])

    for _ in range(int(count)):
        entries = [entry() for _ in range(rng.choice([0, 1, 2, 3] + [int(depth)] * 6))]
        for index in range(1, min(len(entries), rng.choice([0, 0, 2, 2, 3, 4]))):
            entries[index] = "/".join(entries[0].split("/")[:7] + entries[index].split("/")[7:])
        print(f"ip=@{rng.randrange(8):x} repeat={rng.randrange(1, 4)}", *entries)


def same(live_path, file_path):
    """Only the times, and where the filter ran, may differ."""
    live, recorded = (json.load(open(path)) for path in (live_path, file_path))
    if "record_filter" in recorded["dropped"]:
        recorded["dropped"]["filter"] = recorded["dropped"].pop("record_filter")
    for report in live, recorded:
        report.get("summary", {}).pop("span_ns", None)
    assert recorded["rows"], "there is nothing to compare"
    for key in recorded:
        if key == "rows" and live[key] != recorded[key]:
            differing = [pair for pair in zip(live[key], recorded[key]) if pair[0] != pair[1]]
            sys.exit(f"{len(live[key])} rows, not {len(recorded[key])}: {differing[:1]}")
        assert live[key] == recorded[key], (key, live[key], recorded[key])


def value(path, expression):
    """The report is r. total(f) adds up the counts of the rows that f picks."""
    report = json.load(open(path))

    def total(picks):
        return sum(row["count"] for row in report["rows"] if picks(row))

    def in_stacks(pattern):
        return total(lambda row: re.search(
            pattern, " ".join(frame["symbol"] or "?" for frame in row["stack"])))

    def returns(names):
        return total(lambda row: row["type"] == "ret" and row["from"]["symbol"] in names.split())

    print(eval(expression, {"r": report, "total": total, "stacks": in_stacks, "returns": returns}))


globals()[sys.argv[1]](*sys.argv[2:])
