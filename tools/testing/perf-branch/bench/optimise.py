# SPDX-License-Identifier: GPL-2.0-only
"""What the benchmarks of profile quality share: the SQLite program, BOLT and valgrind."""
import os
import re
import shlex
import shutil
from collections import Counter, defaultdict
from pathlib import Path
from typing import Callable, Mapping, Sequence

from measure import LLVM, Run, change, interleave, paired_ratio, pinned, row, run

HERE = Path(__file__).resolve().parent
# optimize runs the newest BOLT, so its peer does too.
BOLT = max(LLVM.parents[1].glob("llvm-*/bin/llvm-bolt"), default=LLVM / "llvm-bolt")
BOLT_FLAGS = ["-reorder-blocks=ext-tsp", "-reorder-functions=cdsort", "-split-functions",
              "-split-all-cold"]
ROUNDS = int(os.environ.get("ROUNDS", 120))
LIBRARY = "./library"
# A profile of 14 seconds at the default rate. Each result is also given for one of 2.
TRAINING_BURSTS = 7000

Site = tuple[str, str]


def build_library() -> None:
    run(["cc", "-O2", "-no-pie", "-Wl,--emit-relocs", HERE / "library.c", "-l:libsqlite3.a",
         "-lm", "-pthread", "-o", LIBRARY])


def requests_for(bursts: int) -> int:
    """How many requests this machine serves while that many are taken at the default rate."""
    return int(bursts / 499 * 100000 / run([LIBRARY, 100000, 1, 0]).user)


def exact_profile(name: str, arguments: Sequence[object]) -> Path:
    """Counts every branch, by BOLT's instrumentation."""
    profile = Path(name + ".fdata").resolve()
    run([BOLT, LIBRARY, "-instrument", f"-instrumentation-file={profile}",
         "-o", "instrumented"])
    run(["./instrumented", *arguments])
    return profile


def sampled_profile(name: str, arguments: Sequence[object], options: Sequence[object]) -> Path:
    """Records the program with perf branch, and converts the export to BOLT's own format."""
    run(["perf", "branch", "record", "-o", name + ".data", *options, "--", LIBRARY, *arguments])
    run(["perf", "branch", "export", "-i", name + ".data", "--format", "bolt",
         "--binary", LIBRARY, "-o", name + ".txt"])
    run([BOLT.with_name("perf2bolt"), LIBRARY, "--pa", "-p", name + ".txt",
         "-o", name + ".fdata"])
    return Path(name + ".fdata")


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


def bolt(profile: Path) -> str:
    program = "./" + profile.stem + ".bolted"
    run([BOLT, LIBRARY, "-data", profile, "-o", program, *BOLT_FLAGS])
    return program


def optimize(options: Sequence[object], command: Sequence[object]) -> list[str]:
    """Returns the flags that it advises, which follow the command's output."""
    lines = run(["perf", "branch", "optimize", *options, "--", *command], True).stdout.splitlines()
    return shlex.split(lines[-1]) if "--for" in options else []


def simulate(command: Sequence[object]) -> tuple[int, int, int]:
    """Instructions, taken jumps and I1 misses under valgrind, which do not vary with load."""
    log = run(["valgrind", "--tool=callgrind", "--cache-sim=yes", "--I1=32768,8,64",
               "--collect-jumps=yes", "--dump-instr=yes", "--callgrind-out-file=callgrind.out",
               *command]).stderr.replace(",", "")
    taken = re.findall(r"^(?:jump|jcnd)=(\d+)", Path("callgrind.out").read_text(), re.M)
    return (int(re.findall(r"I +refs: +(\d+)", log)[0]), sum(map(int, taken)),
            int(re.findall(r"I1 +misses: +(\d+)", log)[0]))


def race(programs: Mapping[str, str], arguments: Sequence[object]) -> dict[str, list[Run]]:
    """Times the programs, one of which is the base, and a copy of that as the control."""
    def job(program: str) -> Callable[[], Run]:
        return lambda: run(pinned([program, *arguments]), keep_stdout=True)

    control = programs["base"] + ".copy"
    shutil.copy(programs["base"], control)
    runs = interleave({name: job(program) for name, program in
                       {**programs, "control": control}.items()}, ROUNDS)
    # The library's times follow its checksum.
    assert len({one.stdout.split()[0] if programs["base"] == LIBRARY else one.stdout
                for some in runs.values() for one in some}) == 1
    return runs


def show_contest(what: str, programs: Mapping[str, str], timed: Sequence[object],
                 simulated: Sequence[object], target: float) -> None:
    """Sets "perf branch" beside the one peer, of whose gain it should make that percentage."""
    peer, = (name for name in programs if name != "base" and not name.startswith("perf branch"))
    counts = {name: simulate([program, *simulated]) for name, program in programs.items()}
    times = {name: [one.cpu for one in some] for name, some in race(programs, timed).items()}
    print(what)
    for name, some in times.items():
        row(f"  {name}", "" if name == "base" else f"{change(times['base'], some)} speed",
            "{:.1f} M instructions, {:.2f} M taken jumps, {:.3f} M I1 misses".format(
                *(count / 1e6 for count in counts[name])) if name in counts else "")
    jumps = [float(counts["base"][1] - counts[name][1]) for name in ("perf branch", peer)]
    speed = [paired_ratio(times["base"], times[name]) - 1 for name in ("perf branch", peer)]
    for measure, (ours, theirs) in ("jumps", jumps), ("speed", speed):
        row(f"  share of {peer}'s gain in {measure}",
            f"{100 * ours / theirs:.0f}%" if theirs > 0 else "it has none", f"at least {target}%",
            ours >= theirs * target / 100)
