# SPDX-License-Identifier: GPL-2.0-only
"""The cases of branch_summary.sh. What is expected is added up here, from the stacks themselves."""
import collections
import csv
import gzip
import json
import os
import random
import re
import shutil
import subprocess
import urllib.parse
from pathlib import Path

from branch_choices import add_sample, as_json, main, one, refused, run, same, succeed
from branch_perfdata import (ANY, ANY_CALL, CALLCHAIN, CONTEXT_USER, KERNEL, PID, PLAIN, SOFT,
                             TRANSACTION, USER, Branch, Event, Recording)
from branch_summaries import add_up, expect_equal, load, save

BURSTS = {"origin": SOFT | 32 << 16, "more_fields": TRANSACTION}
TYPES = {"cond": 1, "uncond": 2, "call": 4, "ind_call": 5, "ret": 6}


def flags(step):
    return {"type": TYPES[step.type], "mispred": step.type == "cond", "cycles": 3,
            "predicted": step.type == "ret"}


def record(program, name, count=40, period=1000, seed=1, percent=30, depth=32, **event):
    """Every fourth stack is short, as a burst that stopped."""
    recording = program.recording(chains=True, period=period, **event)
    stacks = [stack[:3] if number % 4 == 3 else stack for number, stack in
              enumerate(program.stacks(count, percent, depth, seed))]
    for number, stack in enumerate(stacks):
        add_sample(recording, stack, flags, time=1000 * (number + 1), period=period,
                   start=recording.base + stack[0].source)
    recording.write(name)
    return stacks


def summarise(output, *inputs):
    succeed("export", "--format", "summary", "-o", output, *(f"--input={path}" for path in inputs))
    return output


def summary(program, name, **options):
    record(program, "one.data", **options)
    return summarise(name, "one.data")


def exported(program, path, form="bolt", *options):
    done = run("export", "-i", path, "--format", form, "--binary", program.path, *options)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode("latin-1")


def its_rows(program):
    stacks = record(program, "a.data", period=4000)
    rows = load(summarise("a.csv.gz", "a.data"))
    shift, build_id = program.segment[0] - program.segment[1], program.build_id.hex()
    edges = collections.Counter(step[:3] for stack in stacks for step in stack)
    ranges = collections.Counter((a.source, a.target, b.source) for stack in stacks
                                 for a, b in zip(stack, stack[1:]))
    calls = collections.Counter((stack[-1].target, *(at - 1 for at in stack[-1].callers))
                                for stack in stacks)

    def of(kind, *columns):
        return sorted(tuple(row[c] for c in columns) for row in rows if row["kind"] == kind)

    def spelled(items):
        return sorted(tuple(map(str, item)) for item in items)

    same({row["version"] for row in rows}, {"1"})
    same(of("binary", "build_id", "type", "name"), [(build_id, "file", program.path)])
    same(of("edge", "build_id", "from", "to", "type", "count", "weight", "mispredicted",
            "predictions", "cycles", "timed"),
         spelled((build_id, a + shift, b + shift, kind, n, n * 4000 / 32, n * (kind == "cond"),
                  n * (kind in ("cond", "ret")), 3 * n, n) for (a, b, kind), n in edges.items()))
    same(of("range", "via", "from", "to", "count"),
         spelled((*(at + shift for at in key), n) for key, n in ranges.items()))
    same(of("stack", "from", "name", "count", "weight"),
         spelled((key[0] + shift, " ".join(str(at + shift) for at in key[1:]), n, n * 4000.0)
                 for key, n in calls.items()))
    same(of("account", "name", "count", "weight"),
         spelled([("samples", 40, 160000.0), ("branches", edges.total(), edges.total() * 125.0),
                  ("duration", 40, 39000.0)]))


def fleet(program, settings):
    for folder in "recordings", "summaries":
        shutil.rmtree(folder, ignore_errors=True)
        os.mkdir(folder)
    for number, setting in enumerate(settings):
        record(program, f"recordings/{number}", seed=number, percent=10 + 20 * number, **setting)
        summarise(f"summaries/{number}.csv.gz", f"recordings/{number}")


def unordered(report):
    report["rows"].sort(key=repr)
    return report


def same_results(program):
    for settings in ([{}, {}], [{"period": 999983, "depth": 24}, {"period": 7}, {"depth": 7}],
                     [BURSTS, {**BURSTS, "period": 2004008}]):
        fleet(program, settings)
        summarise("merged.csv.gz", "summaries")
        expect_equal(add_up("merged.csv.gz"), add_up("summaries"))
        for form in "bolt", "llvm", "autofdo", "gcov", "folded":
            expected = exported(program, "recordings", form)
            same(exported(program, "summaries", form), expected)
            same(exported(program, "merged.csv.gz", form), expected)
        same(*(exported(program, path, "pprof") for path in ("summaries/0.csv.gz", "recordings/0")))
        for view in "edge", "function", "call", "line", "stack":
            same(*(unordered(as_json("report", "-i", path, "--by", view))
                   for path in ("summaries", "recordings")))
        same(exported(program, "summaries/0.csv.gz", "bolt", "-i", "recordings/1"),
             exported(program, "recordings/0", "bolt", "-i", "recordings/1"))
        same(*(succeed("report", "-i", path)[1] for path in ("summaries", "recordings")))


def other_code(program):
    """The kernel, a module, a file with no build id, generated code, and no mapping at all."""
    odd = os.fsdecode(b'/no/such, "file"\n%41\xff\\ ')
    text, starts = 0xffffffff81000000, [0x10000, 0x20000, 0x30000, 0x40000, 0xffffffffc0000000]
    recording = Recording(Event(PLAIN | CALLCHAIN, ANY | USER | KERNEL))
    recording.mmap(-1, text, 1 << 20, "[kernel.kallsyms]_stext", text)
    recording.mmap(-1, starts[4], 4096, "/lib/modules/none.ko")
    recording.build_id("[kernel.kallsyms]", b"k" * 20, kernel=True)
    recording.mmap(PID, starts[0], 4096, odd)
    recording.mmap(PID, starts[1], 4096, "//anon")
    recording.mmap(PID, starts[2], 4096, "=1+1", build_id=b"short")
    places = [at + 16 for at in (*starts, text, 0xffff800000000000)]
    for number, (a, b) in enumerate(zip(places, places[1:] + places[:1])):
        for _ in range(number + 1):
            recording.sample([Branch(b + 8, b), Branch(a, b)], chain=[CONTEXT_USER, *places])
    recording.write("a.data")
    rows = load(summarise("a.csv.gz", "a.data"))
    same({os.fsdecode(urllib.parse.unquote_to_bytes(row["name"])): row["type"]
          for row in rows if row["kind"] == "binary"},
         {odd: "file", "//anon": "generated", "=1+1": "file", "[unknown]": "unknown",
          "[kernel.kallsyms]_stext": "kernel", "/lib/modules/none.ko": "module"})
    assert not re.search(rb'"|,=|\\| $', gzip.open("a.csv.gz").read(), re.M)
    assert any(row["from"] == str(places[-1] - 2**64) for row in rows)
    for view in "edge", "stack":
        same(*(unordered(json.loads(run("report", "--json", "-i", path, "--by", view).stdout))
               for path in ("a.csv.gz", "a.data")))
    same(Path(summarise("b.csv.gz", "a.csv.gz")).read_bytes(), Path("a.csv.gz").read_bytes())


def copies(program):
    os.makedirs("all/more")
    expected = exported(program, summary(program, "all/a.csv.gz"))
    shutil.copy("all/a.csv.gz", "all/more/renamed")
    with gzip.open("all/latencies.csv.gz", "wt") as log:
        log.write("id,latency_ms\n1,2\n")
    Path("all/notes.json").write_text('{"kind": 1, "build_id": 2}\n')
    same(exported(program, "all/a.csv.gz", "bolt", "-i", "all/a.csv.gz"), expected)
    profile, errors = succeed("export", "-i", "all", "--format", "bolt", "--binary", program.path)
    same(profile, expected)
    assert "Read 1 file, and skipped 3" in errors and "a copy of all/a.csv.gz" in errors, errors


def two_paths(program):
    """A build that hosts have in different places is one binary, whichever is read first."""
    expected = exported(program, summary(program, "a.csv.gz"))
    save("b.csv.gz", [{**row, "name": row["name"] + "-moved"} if row["kind"] == "binary" else row
                      for row in load("a.csv.gz")])
    same(exported(program, "b.csv.gz"), expected)
    for inputs in ("a.csv.gz", "b.csv.gz"), ("b.csv.gz", "a.csv.gz"):
        rows = load(summarise("merged.csv.gz", *inputs))
        same([row["name"] for row in rows if row["kind"] == "binary"], [program.path])
        expect_equal(add_up("merged.csv.gz"), add_up(*inputs))


def damage(program):
    os.mkdir("all")
    whole = Path(summary(program, "whole.csv.gz", seed=2, period=77)).read_bytes()
    expected = exported(program, summary(program, "all/a.csv.gz"))
    rows = load("whole.csv.gz")
    edge = next(row for row in rows if row["kind"] == "edge")

    def ending(**changes):
        return Path(save("bad.csv.gz", [*rows, {**edge, **changes}])).read_bytes()

    last = f"line {len(rows) + 2}: "
    cases = [
        (b"", "it is empty"), (whole[:-1], "it is cut short"), (whole[:300], "it is cut short"),
        (whole[:5], "it is cut short"), (bytes(4096), "it is not text"),
        (whole[:-8] + bytes(4) + whole[-4:], "it is corrupt"),
        (gzip.compress(gzip.decompress(whole) + b"1,2\n"), last),
        (gzip.compress(gzip.decompress(whole) + b"1" * (2 << 20)), last + "it is longer"),
        (Path(save("bad.csv.gz", rows, list(edge)[:7])).read_bytes(), "lacks the column 'via'"),
        (ending(version=2), "version 2, which needs a newer"),
        (ending(count=-1), last + "a count is negative"),
        (ending(count=""), last + "it has no count"),
        (ending(count="1.5"), last + "'1.5' is no count"), (ending(to="0x10"), "'0x10' is no to"),
        (ending(to=2**64), "is no to"), (ending(weight="nan"), "'nan' is no weight"),
        (ending(weight=""), "its weight is missing"), (ending(kind="ede"), "'ede' is no kind"),
        (ending(type="head"), "its type is unknown"), (ending(build_id=""), "a build id"),
        (ending(mispredicted=10**9), "more than the whole"),
        (ending(time="12/31/26"), "is no time"),
        (ending(kind="stack", type="", name="1 x"), "its callers"),
        (ending(kind="range", type="", to=0), "runs backwards"),
        (ending(kind="account", type="", name="x"), "its name is unknown"),
    ]
    for number, (data, _) in enumerate(cases):
        Path(f"all/bad{number}.csv.gz").write_bytes(data)
    for force in [], ["-f"]:
        done = run("export", "-i", "all", "--format", "bolt", "--binary", program.path, *force,
                   text=True)
        same((done.returncode, done.stdout), (0 if force else 1, expected))
        same(done.stderr.count("Error:"), 0 if force else 1)
        for number, (_, why) in enumerate(cases):
            assert re.search(rf"skipped all/bad{number}.csv.gz: .*{why}", done.stderr), done.stderr
    assert as_json("report", "-f", "-i", "all")["incomplete"]
    same(run("diff", "all", "whole.csv.gz").returncode, 1)
    refused("cannot read the summary all/bad1.csv.gz: it is cut", "report", "-i", "all/bad1.csv.gz")
    refused("every summary is damaged", "report", "-f", "-i", "all/bad1.csv.gz", "-i",
            "all/bad2.csv.gz")
    huge = {**edge, "count": 2**61, "weight": 2**61}
    refused("add up to 2\\^62", "report", "-i", save("huge.csv.gz", [*rows, *[huge] * 8]))


def from_engines(program):
    expected = exported(program, summary(program, "a.csv.gz", **BURSTS))
    rows = load("a.csv.gz")
    random.Random(1).shuffle(rows)
    os.mkdir("parts")
    for part in range(3):
        save(f"parts/{part}.csv", rows[part::3], lineterminator="\n")
    save("parts/none.csv.gz", [], list(rows[0]))
    spelled = [{**row, "weight": f"{float(row['weight']):.15E}", "count": row["count"] + ".0",
                "via": int(row["via"]) or "", "file": 'a "b", c', "time": "2026-01-02 03:04:05+01"}
               for row in rows]
    save("spelled.csv", spelled, sorted(spelled[0]), quoting=csv.QUOTE_ALL, encoding="utf-8-sig")
    halves = [Path(save("half.csv.gz", rows[half::2])).read_bytes() for half in (0, 1)]
    Path("joined").write_bytes(b"".join(halves))
    for path in "parts", "spelled.csv", "joined":
        same(exported(program, path), expected)
    same(load(summarise("b.csv.gz", "spelled.csv"))[0]["time"], "2026-01-02T02:04:05Z")
    same(succeed("export", "-i", "-", "--format", "bolt", "--binary", program.path,
                 input=Path("a.csv.gz").read_bytes())[0], expected)

    for kind, lack in ("account", "their acc"), ("trait", "their acc"), ("binary", "the row"):
        refused(f"lack {lack}", "report", "-i",
                save("less.csv.gz", [row for row in rows if row["kind"] != kind]))
    gone = next(row for row in rows if row["kind"] == "edge")
    save("less.csv.gz", [row for row in rows if row is not gone])
    assert "but their account has" in succeed("report", "-i", "less.csv.gz")[1]
    same(len(as_json("report", "-i", "less.csv.gz")["rows"]),
         len(as_json("report", "-i", "a.csv.gz")["rows"]) - 1)


def refusals(program):
    summary(program, "a.csv.gz")
    Path("log.csv").write_text("id,latency_ms\n1,2\n")
    for words in ("--filter pid==1", "--time 1,2", "-C 0", "-n app", "--event cycles",
                  "--latencies log.csv"):
        refused(f"{words.split()[0]} needs single samples", "report", "-i", "a.csv.gz",
                *words.split())
    for view in "path", "context", "request":
        refused("this view needs single samples", "report", "-i", "a.csv.gz", "--by", view)
    refused("--split needs single samples", "diff", "-i", "a.csv.gz", "--split", "pid == 1")
    export = ["export", "-i", "a.csv.gz", "--binary", program.path, "--format"]
    refused("this format needs single samples", *export, "llvm-contexts")
    refused("leave branches out", *export, "llvm", "-i",
            summary(program, "calls.csv.gz", branch_type=ANY_CALL))
    refused("where they began", *export, "bolt", "-i", summary(program, "old.csv.gz", origin=SOFT))
    for words, why in (("-i a.csv.gz --every 1m -o out", "of a live capture"),
                       ("-b --every 1m true", "Give -o a folder"),
                       ("-b --every 10ms -o out true", "under a second"),
                       ("-b --keep 1M -o out true", "--keep is for"),
                       ("-b --every 1m --host ../x -o out true", "bad name of a host"),
                       ("-b --every 1m -o a.csv.gz true", "cannot write to the folder")):
        refused(why, "export", "--format", "summary", *words.split())
    refused("of a live capture", "export", "-b", "--format", "bolt", "--every", "1m", "true")


def mixed_events(program):
    summary(program, "counter.csv.gz")
    summary(program, "clock.csv.gz", type=1)
    assert "different units" in succeed("report", "-i", "counter.csv.gz", "-i", "clock.csv.gz")[1]
    assert "Warning" not in succeed("report", "-i", "clock.csv.gz")[1]


def differences(program):
    """With no samples to go by, it must find the change, and claim no more than recordings do."""
    for name, percent, seed in ("a", 30, 1), ("again", 30, 2), ("b", 70, 3):
        record(program, f"{name}.data", 600, seed=seed, percent=percent)
        summarise(f"{name}.csv.gz", f"{name}.data")
    same(as_json("diff", "a.csv.gz", "again.csv.gz")["significant"], 0)
    for pair in ("a.csv.gz", "b.csv.gz"), ("a.data", "b.csv.gz"):
        ours, theirs = (one(row for row in as_json("diff", *paths)["rows"]
                            if row["measure"] == "taken" and row["place"]["symbol"] == "choose")
                        for paths in (pair, ("a.data", "b.data")))
        same((ours["a"], ours["b"], ours["significant"]), (theirs["a"], theirs["b"], True))
        assert ours["score"] < theirs["score"], (ours, theirs)


def one_binary(program):
    recording = program.recording()
    recording.mmap(PID, 0x10000, 4096, "/no/such/library", build_id=b"l" * 20)
    add_sample(recording, program.stacks(1)[0])
    recording.sample([Branch(0x10020, 0x10010), Branch(0x10008, 0x10010)])
    recording.write("a.data")
    succeed("export", "-i", "a.data", "--format", "summary", "--binary", program.path, "-o", "a.gz")
    same({row["build_id"] for row in load("a.gz")}, {"", program.build_id.hex()})
    same(exported(program, "a.gz"), exported(program, "a.data"))


def engines_merge_as_we_do(program):
    """Only makes the summaries, for branch_fleet.sh. ./window has those of the 2nd and 3rd."""
    other_code(program)
    os.mkdir("summaries")
    os.mkdir("window")
    for number, time in enumerate(["01T23:59:59", "02T00:00:00", "02T12:00:00", "03T00:00:00",
                                   "03T23:59:59", "04T00:00:00"]):
        made = "a.csv.gz" if number == 2 else summary(
            program, "b.csv.gz", seed=number, period=99991 * (number + 1), depth=24,
            **BURSTS if number % 2 else {})
        path = save(f"summaries/{number}.csv.gz",
                    [{**row, "time": f"2026-01-{time}Z"} for row in load(made)],
                    lineterminator="\n")
        if 0 < number < 5:
            shutil.copy(path, "window")


def peak_mb(*words):
    subprocess.run(["/usr/bin/time", "-o", "peak", "-f", "%M", "perf", "branch", *words],
                   check=True, capture_output=True)
    return int(Path("peak").read_text()) / 1024


def many_rows(program):
    """More than a thread keeps to itself; and a file that repeats one row takes no room."""
    rows = load(summary(program, "a.csv.gz"))
    edge = {**next(row for row in rows if row["kind"] == "edge"), "mispredicted": 0,
            "predictions": 0, "timed": 0, "cycles": 0, "count": 1, "weight": 31.25}
    os.mkdir("all")
    for part in range(5):
        ats = range(part * 100000, part * 100000 + 300000)
        save(f"all/{part}.csv.gz", [{**edge, "from": at} for at in ats] + [
            {**row, "count": len(ats), "weight": 31.25 * len(ats)} if row["name"] == "branches"
            else row for row in rows if row["kind"] in ("account", "trait", "binary")])
    expect_equal(add_up(summarise("merged.csv.gz", "all")), add_up("all"))
    save("again.csv.gz", rows + [edge] * 500000)
    if not os.environ.get("PERF_BRANCH_SANITIZED"):
        assert peak_mb("report", "-i", "again.csv.gz") < peak_mb("report", "-i", "a.csv.gz") + 8


if __name__ == "__main__":
    main(globals())
