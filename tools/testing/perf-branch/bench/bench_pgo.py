#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""What the profiles gain. Each program is trained on one input and timed on another."""
import os
import re
import shutil
from typing import Callable, Mapping, Sequence

from measure import TOP, Run, interleave, paired_ratio, row, run
from optimise import (HERE, LIBRARY, LLVM, bolt, build_library, exact_profile, sampled_profile,
                      simulate)

ROUNDS = int(os.environ.get("ROUNDS", 40))


def race(programs: Mapping[str, str], arguments: Sequence[object]) -> dict[str, list[Run]]:
    """Times the programs, the first of which is the base, and a copy of it as the control."""
    def job(program: str) -> Callable[[], Run]:
        return lambda: run([program, *arguments], keep_stdout=True)

    control = programs["base"] + ".copy"
    shutil.copy(programs["base"], control)
    runs = interleave({name: job(program) for name, program in
                       {**programs, "control": control}.items()}, ROUNDS)
    assert len({tuple(one.stdout.split()[:1]) for some in runs.values() for one in some}) == 1
    return runs


def gains(runs: Mapping[str, list[Run]]) -> dict[str, float]:
    return {name: 100 * (paired_ratio([one.cpu for one in runs["base"]],
                                      [one.cpu for one in some]) - 1)
            for name, some in runs.items() if name != "base"}


def show_simulation(programs: Mapping[str, str], arguments: Sequence[object]) -> None:
    for name, program in programs.items():
        taken, misses = simulate([program, *arguments])
        row(f"  valgrind, {name}", f"{taken / 1e6:.2f} M taken jumps",
            f"{misses / 1e6:.3f} M I1 misses")


def bolt_gain() -> None:
    training = [400000, 1, 0]
    programs = {"base": LIBRARY, "instrumentation": bolt(exact_profile("exact", training)),
                "perf branch": bolt(sampled_profile("soft", training, []))}
    gain = gains(race(programs, [30000, 2, 0]))
    for name, percent in gain.items():
        row(f"BOLT on SQLite, {name}", f"{percent:+.1f}% speed")
    share = 100 * gain["perf branch"] / gain["instrumentation"]
    row("share of instrumentation's gain", f"{share:.0f}%", "at least 90%", share >= 90)
    show_simulation(programs, [5000, 2, 0])


def slow_requests() -> None:
    training = [300000, 1, 20]
    requests = ["-F", 2000, "--request", "handle_request", "--slowest", "2%"]
    programs = {"base": LIBRARY,
                "all samples": bolt(sampled_profile("all", training, ["-F", 2000])),
                "slow requests": bolt(sampled_profile("slow", training, requests))}
    runs = race(programs, [20000, 2, 20])
    for name in list(runs)[1:]:
        p50, p99 = (100 * (paired_ratio([int(one.stdout.split()[at]) for one in runs[name]],
                                        [int(one.stdout.split()[at]) for one in runs["base"]]) - 1)
                    for at in (1, 2))
        row(f"latency with 2% slow requests, {name}", f"p50 {p50:+.1f}%, p99 {p99:+.1f}%")


def clang_gain() -> None:
    tools = TOP / "build/src/tools"
    objects = re.findall(r"(\w+)\.o", (tools / "lib/bpf/Build").read_text())
    build = [LLVM / "clang", "-O2", "-gdwarf-4", "-fdebug-info-for-profiling", "-w",
             f"-I{tools}/lib/bpf", f"-I{tools}/include", f"-I{tools}/include/uapi",
             HERE / "dump-types.c", *(tools / f"lib/bpf/{name}.c" for name in objects),
             "-lelf", "-lz"]
    run([*build, "-o", "dump"])
    run(["perf", "branch", "record", "-F", 2000, "--", "sh", "-c",
         "for first in $(seq 1 2000 20000); do ./dump $first 20000; done"])
    run(["perf", "branch", "export", "--format", "llvm", "--binary", "dump", "-o", "dump.txt"])
    run([LLVM / "llvm-profgen", "--binary=dump", "--unsymbolized-profile=dump.txt",
         "--output=dump.prof"])
    run([*build, "-fprofile-sample-use=dump.prof", "-o", "dump.pgo"])
    programs = {"base": "./dump", "perf branch": "./dump.pgo"}
    for name, percent in gains(race(programs, [45000, 30000])).items():
        row(f"clang -fprofile-sample-use on libbpf, {name}", f"{percent:+.1f}% speed")
    show_simulation(programs, [45000, 30000])


build_library()
bolt_gain()
slow_requests()
clang_gain()
