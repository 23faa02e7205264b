# SPDX-License-Identifier: GPL-2.0-only
"""Reads the output of perf branch snapshot --json.

fields FILE PATH...           those dotted paths of each snapshot, a line each
stacks FILE                   each probe, and its entries as the virtual PMU takes them
paths FILE PROGRAM STEPS FUNCTION entry|return
                              checks each path against single-stepping, and prints its length
"""
import itertools
import json
import re
import subprocess
import sys


def field(value, path):
    for key in path.split("."):
        value = value[int(key)] if isinstance(value, list) else value.get(key)
    return len(value) if isinstance(value, list) else value


def stack(snapshot):
    return " ".join(f"{b['from_address']}/{b['to_address']}/{'PM'[b['mispredicted']]}/"
                    f"{b['cycles']}/{b['type'].upper()}" for b in reversed(snapshot["branches"]))


def disassemble(program):
    """Returns each instruction's successor, and the address of each function."""
    listing = subprocess.check_output(["objdump", "-d", "--no-show-raw-insn", program], text=True)
    code = [int(at, 16) for at in re.findall(r"^ +(\w+):\t", listing, re.M)]
    functions = {name: int(at, 16) for at, name in re.findall(r"^(\w+) <(.*)>:", listing, re.M)}
    return dict(zip(code, code[1:])), functions


def check_paths(snapshots, program, steps_file, function, where):
    code, functions = disassemble(program)
    with open(steps_file) as lines:
        steps = [int(line, 16) for line in lines]
    calls = [i for i, at in enumerate(steps) if at == functions[function]]
    if where == "return":
        calls = [steps.index(code[steps[i - 1]], i) for i in calls]

    for snapshot in snapshots:
        # The second argument numbers the call.
        rest = steps[calls[snapshot["args"]["arg2"]]:]
        # Libraries are at other addresses in each run.
        rest = list(itertools.takewhile(code.__contains__, rest))
        taken = [(a, b) for a, b in zip(rest, rest[1:]) if b != code[a]]
        path = [(int(b["from_address"], 16), int(b["to_address"], 16))
                for b in snapshot["branches"]]
        path = list(itertools.takewhile(lambda branch: branch[1] in code, path))
        if path != taken[:len(path)]:
            sys.exit(f"FAIL: got {path}, but the CPU took {taken[:len(path)]}")
        print(len(path))


def main(command, path, *args):
    with open(path) as lines:
        snapshots = [json.loads(line) for line in lines]
    if command == "paths":
        check_paths(snapshots, *args)
        return
    for snapshot in snapshots:
        if command == "fields":
            print(*(field(snapshot, path) for path in args))
        else:
            print(snapshot["probe"], snapshot["trimmed"], stack(snapshot))


main(*sys.argv[1:])
