#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""Bursts in the arm64 guest: how true and deep they are, and their BPF instructions beside x86's.

Arguments go to scripts/guest.sh, as in: --16k-pages
"""
import json
import os
import re
import shlex
import sys
from pathlib import Path

from measure import LLVM, TOP, WORKLOADS, row, run
from programs import programs

COST = Path(__file__).resolve().parent / "cost"
BURSTS = 300
NAMES = "python3", "perl", "sqlite3", "xz"
STEPPED_BURSTS = 1250
SRC, OBJ = TOP / "build/src/tools", TOP / "build/obj"
PERF = TOP / "build/arm64/perf"
CROSS_GCC = TOP / "build/arm64/cross/bin/aarch64-linux-gnu-gcc"


def in_guest(script: str) -> str:
    return run([TOP / "scripts/guest.sh", "--arch", "arm64", "--timeout", 7200, *sys.argv[1:], "--",
                "bash", "-ec", script], keep_stdout=True).stdout


def truth() -> None:
    for name in NAMES:
        log = in_guest(f"PERF_BRANCH_ORACLE_BURSTS={STEPPED_BURSTS} "
                       f"{PERF} test -vv 'bursts of {name} ' 2>&1 || true")
        bursts, wrong, empty, full = map(int, re.findall(
            r"(\d+) bursts of \d+ branches, (\d+) wrong, (\d+) empty, (\d+) at full", log)[0])
        row(f"{name}: differ from single-stepping", f"{wrong} of {bursts}", "none", not wrong)
        share = 100 * full / (bursts + empty)
        row("  at full depth", f"{share:.1f}%", "at least 90%", share >= 90)


def odds() -> None:
    run([CROSS_GCC, "-O2", WORKLOADS / "three_to_one.c", "-o", "three_to_one"])
    rows = json.loads(in_guest(f"{PERF} branch report -b -q --by call --json -F 100 --depth 128 "
                               "--duration 20s -- ./three_to_one 100000000000"))["rows"]
    often, seldom = (sum(one["count"] for one in rows if one["to"]["symbol"] == name)
                     for name in ("often", "seldom"))
    share = 100 * often / (often + seldom)
    row("A call that is made 75% of the time", f"{share:.1f}% of {often + seldom}",
        "within 3 points", abs(share - 75) <= 3)


def build(arch: str, compiler: object, *more: object) -> list[object]:
    """Returns the start of the command that counts."""
    run([LLVM / "clang", "-O2", "-g", "--target=bpf", "-mcpu=v3", f"-D__TARGET_ARCH_{arch}",
         "-iquote", SRC / "perf", "-I", OBJ / "util/bpf_skel", "-I", OBJ / "libbpf/include",
         "-I", SRC / "include/uapi", "-idirafter", "/usr/include/x86_64-linux-gnu",
         "-c", COST / "burst.bpf.c", "-o", f"{arch}.o"])
    run([compiler, "-O2", "-iquote", SRC / "perf", COST / "count.c", COST / "interpret.c", *more,
         "-o", arch])
    return [Path(arch).resolve(), Path(f"{arch}.o").resolve(), BURSTS]


def cost() -> None:
    tables = [OBJ / f"branch/arch/x86/{name}.o"
              for name in ("decode", "effect", "form", "mnemonics", "shortcuts", "table")]
    counters = {
        "x86": build("x86", "cc", *tables, OBJ / "util/vsprintf.o", OBJ / "libbpf/libbpf.a",
                     "-lelf", "-lz", "-lZydis"),
        "arm64": build("arm64", CROSS_GCC),
    }
    commands = programs(10)
    for arch, counter in counters.items():
        script = "; ".join(shlex.join(map(str, [*counter, *commands[name]])) for name in NAMES)
        text = (in_guest(script) if arch == "arm64" else
                run(["bash", "-ec", script], keep_stdout=True).stdout)
        for name, line in zip(NAMES, text.splitlines()):
            bursts, branches, emulated, interpreted = map(int, line.split())
            row(f"{name} on {arch}: for each instruction", f"{interpreted / emulated:.1f}")
            row("  a burst's branches, instructions and BPF",
                f"{branches / bursts:.1f}; {emulated // bursts}; {interpreted // bursts}")


if os.uname().machine == "x86_64":
    run(["make", "-C", TOP, "ARCH=arm64"])
    truth()
    odds()
    cost()
else:
    print("skipped: this compares the two instruction sets on an x86-64 machine")
