# SPDX-License-Identifier: GPL-2.0-only
"""Reads the JSON of perf branch why, and of snapshot --before.

causes FILE SOURCE     counts the calls by the name that SOURCE marks each cause's line with
fields FILE PATH...    those dotted paths of each row, a line each
paths FILE STEPS       checks each snapshot against the stepper's line, and prints its length
debugger FILE          writes a script for gdb, which prints where each run of the first row's
                       cause goes, and whether that is in the bad call
"""
import collections
import json
import re
import sys

LONGEST_INSTRUCTION = 15
SCRIPT = """
import gdb, re

def instruction():
    return gdb.selected_frame().architecture().disassemble(int(gdb.parse_and_eval("$pc")))[0]["asm"]

# Where a jump goes. For A64's comparisons, whether the condition holds that is next asked for.
def way():
    is_a64 = "aarch64" in gdb.selected_frame().architecture().name()
    is_comparison = is_a64 and re.match("c?cm[pn]|tst", instruction())
    gdb.execute("stepi")
    if not is_comparison:
        return hex(int(gdb.parse_and_eval("$pc")) - base)
    while True:
        n, z, c, v = (int(gdb.parse_and_eval("$cpsr")) >> bit & 1 for bit in (31, 30, 29, 28))
        for names, holds in (("eq|ne", z), ("cs|cc", c), ("mi|pl", n), ("hi|ls", c > z),
                             ("ge|lt", n == v), ("gt|le", n == v and not z)):
            if re.search(rf"[. ]({{names}})\\b", instruction()):
                return int(holds)
        gdb.execute("stepi")

gdb.execute("break main")
gdb.execute("run")
for line in open(f"/proc/{{gdb.selected_inferior().pid}}/maps"):
    words = line.split()
    if words[-1] == {dso!r} and "x" in words[1]:
        base = int(words[0].split("-")[0], 16) - int(words[2], 16)
gdb.execute(f"break *{{base + {file_offset}}}")
gdb.execute("continue")
while gdb.selected_inferior().pid:
    print("went", int(gdb.parse_and_eval("is_bad")), way())
    gdb.execute("continue")
"""


def field(value, path):
    for key in path.split("."):
        if isinstance(value, list):
            value = value and (value[int(key)] if int(key) < len(value) else None)
        else:
            value = value and value[key]
    return len(value) if isinstance(value, list) else value


def count_causes(rows, source):
    with open(source) as file:
        lines = file.readlines()
    counts = collections.Counter()
    for row in rows:
        name = "unknown"
        if row["verified"]:
            line = row["cause"]["line"]
            mark = re.search(r"/\* (.*) \*/", lines[int(line.split(":")[1]) - 1])
            name = mark[1] if mark and row["cause"]["file"].endswith("failures.c") else line
        counts[name] += row["count"]
    for name in sorted(counts):
        print(counts[name], name)


def check_path(snapshot, steps):
    """Goes backwards. A step that is not to the next instruction must be a reported branch."""
    branches = [(int(b["from_address"], 16), int(b["to_address"], 16))
                for b in snapshot["branches"]]
    for pair in reversed(list(zip(steps, steps[1:]))):
        if branches and pair == branches[-1]:
            branches.pop()
        elif not 0 <= pair[1] - pair[0] <= LONGEST_INSTRUCTION and (
                branches or len(snapshot["branches"]) < 512):
            sys.exit(f"FAIL: the CPU went from {pair[0]:#x} to {pair[1]:#x}")
    if branches or not snapshot["verified"]:
        sys.exit(f"FAIL: the CPU never took {branches}, or there are gaps: {snapshot['gaps']}")
    print(len(snapshot["branches"]))


def main(command, path, *args):
    with open(path) as file:
        if command == "paths":
            with open(args[0]) as calls:
                for line, steps in zip(file, calls, strict=True):
                    check_path(json.loads(line), [int(at, 16) for at in steps.split()])
            return
        result = json.load(file)
    if sum(row["count"] for row in result["rows"]) + result["unlisted"] != result["matched"]:
        sys.exit("FAIL: the rows do not add up")
    if command == "causes":
        count_causes(result["rows"], *args)
    elif command == "debugger":
        print(SCRIPT.format(**result["rows"][0]["cause"]))
    else:
        for row in result["rows"]:
            print(*(field({**result, **row}, path) for path in args))


main(*sys.argv[1:])
