#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""What the software source costs its target, and how deep and how true its bursts are."""
import json
import os
import re
import statistics
import subprocess
import time
from pathlib import Path
from typing import Sequence

from measure import PEER, Run, change, compare, interleave, paired_ratio, pinned, row, run

RATE = 499
ROUNDS = int(os.environ.get("ROUNDS", 80))
RECORD = ["perf", "branch", "record", "--source", "soft"]
HERE = Path(__file__).resolve().parent


def programs(scale: float) -> dict[str, list[str]]:
    """Each runs for about that many seconds."""
    source, text = Path(f"source{scale}.c"), Path(f"text{scale}")
    source.write_text("".join(
        f"int f{i}(int *a, int n) {{ int s = {i}; while (n--) s += a[n] % {i + 2} ?"
        f" a[s] * n : s; return s; }}\n" for i in range(int(400 * scale))))
    text.write_bytes((Path("/usr/bin/python3").read_bytes() * 2)[:int(2.2e6 * scale)])
    cc1 = run(["gcc", "-print-prog-name=cc1"], keep_stdout=True).stdout.strip()
    return {
        "python3": ["/usr/bin/python3", "-c",
                    f"import json, re\nfor _ in range({int(200 * scale)}):\n"
                    " d = {str(i): [i, i * 2, 'x' * (i % 7)] for i in range(2000)}\n"
                    " s = json.dumps(d); json.loads(s); re.findall(r'\\d+', s)\n"
                    " sorted(d, key=lambda k: k[::-1])"],
        "perl": ["perl", "-e", f"for (1..{int(900 * scale)}) {{"
                 ' %h = map { ("k$_", $_ x 3) } 1..999;'
                 ' ($s = join " ", sort keys %h) =~ s/(\\d)5/<$1>/g }'],
        "sqlite3": ["sqlite3", ":memory:", "create table t(k primary key, v); with n(i) as"
                    f" (select 1 union all select i + 1 from n limit {int(500000 * scale)})"
                    " replace into t select printf('%x', i * 7919 % 50021), upper(i) from n"],
        "xz": ["xz", "-T1", "-c", str(text)],
        "cc1": [cc1, "-quiet", "-O2", str(source), "-o", "-"],
    }


def number(pattern: str, text: str) -> float:
    return float(re.findall(pattern, text)[0])


def bursts(name: str, command: list[str]) -> None:
    jobs = {"ours": lambda: run([*RECORD, "--", *command])}
    if PEER:
        jobs["peer"] = lambda: run([PEER, "b", RATE, 32, *command], keep_stdout=True)
    runs = interleave(jobs, 3)
    times = [number(r"([\d.]+) us each", one.stderr) for one in runs["ours"]]
    micros = statistics.median(times)
    full = statistics.median(number(r"([\d.]+)%  reached full", one.stderr) for one in runs["ours"])
    share, depth = micros * RATE / 1e4, 75 if name == "cc1" else 90

    row(f"{name}: a burst", f"{micros:.1f} us, {share:.2f}% of its CPU", "at most 1%", share <= 1)
    row(f"{name}: bursts at full depth", f"{full:.1f}%", f"at least {depth}%", full >= depth)
    if PEER:
        theirs = [number(r"emu us mean ([\d.]+)", one.stdout) for one in runs["peer"]]
        ratio = paired_ratio(times, theirs)
        row(f"{name}: against the peer", f"{ratio:.2f} of {statistics.median(theirs):.1f} us",
            "at most 0.5", ratio <= 0.5)
        # The peer's bursts are shorter: it stops at code that it has not decoded yet.
        last = json.loads(run(["perf", "branch", "report", "--json", "--top", 1], True).stdout)
        ours = last["branches"] / last["samples"]
        peer = statistics.median(number(r"\| br ([\d.]+)", one.stdout) for one in runs["peer"])
        row(f"{name}: the same for each branch", f"{ratio * peer / ours:.2f}",
            f"{ours:.1f} and {peer:.1f} deep")


class Repeater:
    """Runs a command whenever asked, under one long recording whose start is not timed."""

    def __init__(self, recorder: Sequence[object], command: Sequence[str]) -> None:
        loop = 'while read -r; do "$@" > /dev/null < /dev/null || exit; echo; done'
        words = [*recorder, *pinned(["bash", "-c", loop, "-", *command])]
        self.child = subprocess.Popen([str(word) for word in words], bufsize=0,
                                      stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self()

    def __call__(self) -> float:
        assert self.child.stdin and self.child.stdout
        start = time.perf_counter()
        self.child.stdin.write(b"\n")
        if not self.child.stdout.readline():
            raise SystemExit(f"{self.child.args!r} failed")
        return time.perf_counter() - start


def slowdown(name: str, command: list[str]) -> None:
    """The machine's speed drifts within a second, so this takes many short runs in turn."""
    recorders: dict[str, Sequence[object]] = {
        "alone": [], "control": [], "recorded": [*RECORD, "-q", "--"],
        "timer": ["perf", "record", "-q", "--no-bpf-event", "-B", "-N", "-F", RATE, "-e",
                  "cpu-clock:u", "-o", "timer.data", "--"]}
    jobs = {key: Repeater(recorder, command) for key, recorder in recorders.items()}
    times = interleave(jobs, ROUNDS)
    for job in jobs.values():
        job.child.communicate()
    row(f"{name}: slowdown", change(times["recorded"], times["alone"]), "at most 3%",
        paired_ratio(times["recorded"], times["alone"]) <= 1.03)
    row("  perf record's timer alone", change(times["timer"], times["alone"]))
    row("  control", change(times["control"], times["alone"]))


def memory(command: Sequence[str]) -> None:
    """The peak of resident memory, plus what the kernel charges for each BPF object."""
    recorder = subprocess.Popen([*RECORD, "-q", "--", *command], stdout=subprocess.DEVNULL)
    proc, peak = Path(f"/proc/{recorder.pid}"), 0.0
    while recorder.poll() is None:
        try:
            locked = sum(int(size) for info in (proc / "fdinfo").iterdir()
                         for size in re.findall(r"memlock:\s+(\d+)", info.read_text()))
            peak = max(peak, number(r"VmHWM:\s+(\d+)", (proc / "status").read_text()) / 1024
                       + locked / 2**20)
        except (OSError, IndexError):
            pass  # It is starting or ending.
        time.sleep(0.05)
    row("recorder's memory on cc1, with BPF maps", f"{peak:.0f} MB", "at most 150 MB", peak <= 150)


def start_up() -> None:
    filtered = ["-e", "cpu-clock:u", "--filter", "period > 1000", "-o", "true.data", "--", "true"]
    stock = ["perf", "record", *filtered]
    runs = compare({"ours": [*RECORD, *filtered], "stock": stock, "control": stock}, 7)

    def wall(some: list[Run]) -> list[float]:
        return [one.wall for one in some]

    ratio, control = (paired_ratio(wall(runs[key]), wall(runs["stock"]))
                      for key in ("ours", "control"))
    row(f"record --filter -- true, against stock (control {control:.2f})",
        f"{ratio:.2f}; {statistics.median(wall(runs['ours'])):.2f} s", "at most 1", ratio <= 1)


def disagreement(name: str, command: str) -> None:
    """Stepping slows one thread a thousandfold and not the others, so this is an upper bound."""
    log = subprocess.run(["perf", "test", "-vv", "bursts of xz"], text=True, capture_output=True,
                         env={**os.environ, "PERF_BRANCH_ORACLE_COMMAND": "exec " + command,
                              "PERF_BRANCH_ORACLE_BURSTS": "1000"}).stderr
    checked, wrong = re.findall(r"(\d+) bursts of \d+ branches, (\d+) wrong", log)[0]
    row(f"wrong bursts, {name}", f"{wrong} of {checked}")


def main() -> None:
    long_runs = programs(3)
    for name, command in long_runs.items():
        bursts(name, command)
    for name, command in programs(0.1).items():
        slowdown(name, command)
    memory(long_runs["cc1"])
    start_up()
    disagreement("xz with 4 threads", "xz -T4 -1 -c < <(seq 10000000000)")
    run(["cc", "-O2", "-pthread", HERE / "contention.c", "-o", "contention"])
    disagreement("2 threads that branch on each other's stores", "./contention")


main()
