#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""
What optimize gains on Lua, CPython and gofmt, beside each tool's own way to a profile.
PARTS names the ones to run. The newest gcc, and Go, come from conda-forge.
"""
import os
import shutil
import sys
from pathlib import Path
from typing import Callable, NamedTuple, Sequence

from measure import LLVM, TOP, run
from optimise import BOLT, BOLT_FLAGS, HERE, optimize, show_contest

PARTS = ("lua-clang lua-gcc lua-newgcc python-clang python-gcc python-newgcc python-bolt "
         "gofmt")
# Older valgrinds cannot read clang's DWARF 5.
CLANG = [str(LLVM / "clang"), "-fdebug-default-version=4"]
FOR_BOLT = ["-fno-pie", "-no-pie", "-Wl,--emit-relocs", "-fno-reorder-blocks-and-partition"]
PYTHON_TESTS = ["test_dict", "test_list", "test_genexps", "test_exceptions", "test_fstring",
                "test_class", "test_float", "test_sort"]


class Program(NamedTuple):
    name: str
    # Takes the result's name, and the compiler with its flags.
    build: Callable[[str, Sequence[str]], str]
    script: Path
    rounds_a_second: int
    test: Callable[[str], object]

    def arguments(self, seconds: float, seed: int) -> list[object]:
        return [self.script, int(seconds * self.rounds_a_second), seed]


def unpack(package: str) -> Path:
    tarball = run([TOP / "scripts/debian-source.sh", package], keep_stdout=True).stdout.strip()
    Path(package).mkdir()
    run(["tar", "-xf", tarball, "-C", package, "--strip-components=1"])
    return Path(package).resolve()


def conda(package: str) -> Path:
    return Path(run([TOP / "scripts/conda.sh", package], keep_stdout=True).stdout.strip())


def lua() -> Program:
    sources = [path for path in unpack("lua5.4").glob("src/*.c") if path.name != "luac.c"]

    def build(name: str, compiler: Sequence[str]) -> str:
        run([*compiler, "-O2", "-g", "-DLUA_USE_LINUX", *sources, "-o", name, "-lm", "-ldl"])
        return "./" + name

    # Its tests are not in the tarball. The race compares each build's output.
    return Program("Lua", build, HERE / "mix.lua", 2000, lambda program: None)


def python() -> Program:
    version = run(["py3versions", "-dv"], keep_stdout=True).stdout.strip()
    tree = unpack("python" + version)
    jobs = os.environ.get("JOBS") or os.cpu_count()
    make = ["make", "-C", tree, f"-j{jobs}", "OPT=-DNDEBUG -fwrapv -O2 -g"]
    run(["env", "-C", tree, "./configure"])
    # Each build is of the core alone. Only the tests use the shared modules.
    run([*make, "OPT=-DNDEBUG -fwrapv"])
    modules = tree / (tree / "pybuilddir.txt").read_text().strip()
    path = f"PYTHONPATH={tree}/Lib:{modules}"
    os.environ["PYTHONHASHSEED"] = "0"

    def build(name: str, compiler: Sequence[str]) -> str:
        # Each contest begins with its base, and later builds keep that one's cold code.
        hot = "Objects/*.o", "Python/*.o", "Modules/gcmodule.o"
        for stale in ("**/*.o",) if name == "base" else hot:
            for file in tree.glob(stale):
                file.unlink()
        run([*make, "CC=" + " ".join(compiler), "python"])
        # It finds its library from where it lies.
        shutil.move(tree / "python", tree / name)
        return str(tree / name)

    return Program("CPython", build, HERE / "mix.py", 1500,
                   lambda program: run(["env", path, program, "-m", "test", *PYTHON_TESTS]))


def contest(what: str, program: Program, builds: dict[str, str], target: float) -> None:
    program.test(builds["perf branch"])
    show_contest(f"{what} on {program.name}", builds, program.arguments(0.15, 2),
                 program.arguments(0.1, 2), target)


def with_clang(program: Program) -> None:
    base = program.build("base", [*CLANG, "-fpseudo-probe-for-profiling"])
    training = [base, *program.arguments(10, 1)]
    flags = optimize(["--for", "clang", "-o", Path("ours.prof").resolve()], training)
    contexts = optimize(["--for", "clang", "-g", "-o", Path("contexts.prof").resolve()], training)
    counting = program.build("counting", [*CLANG, "-fprofile-generate"])
    run(["env", "LLVM_PROFILE_FILE=exact.profraw", counting, *program.arguments(1, 1)])
    exact = Path("exact.profdata").resolve()
    run([LLVM / "llvm-profdata", "merge", "exact.profraw", "-o", exact])
    contest("clang", program, {
        "base": base,
        "instrumentation": program.build("exact", [*CLANG, f"-fprofile-use={exact}"]),
        "perf branch": program.build("ours", [*CLANG, *flags]),
        "perf branch -g": program.build("contexts", [*CLANG, *contexts])}, 100)


def with_gcc(program: Program, gcc: Sequence[str] = ("gcc",)) -> None:
    version = run([*gcc, "-dumpversion"], keep_stdout=True).stdout.strip()
    base = program.build("base", gcc)
    flags = optimize(["--for", "gcc", "-o", Path("ours.afdo").resolve()],
                     [base, *program.arguments(10, 1)])
    counts = Path(program.name + ".counts").resolve()
    # gcc names its counts after the output, so both builds have one name.
    counting = program.build("exact", [*gcc, f"-fprofile-generate={counts}"])
    shutil.rmtree(counts, ignore_errors=True)
    run([counting, *program.arguments(1, 1)])
    contest(f"gcc {version}", program, {
        "base": base,
        "instrumentation": program.build("exact", [*gcc, f"-fprofile-use={counts}"]),
        "perf branch": program.build("ours", [*gcc, *flags])}, 75)


def with_new_gcc(program: Program) -> None:
    # With this machine's C library, as the other builds have it.
    with_gcc(program, [str(conda("gcc_linux-64=16") / "x86_64-conda-linux-gnu-gcc"), "--sysroot=/",
                       "-B/usr/lib/x86_64-linux-gnu", "-idirafter/usr/include/x86_64-linux-gnu"])


def with_bolt(program: Program) -> None:
    base = program.build("base", ["gcc", *FOR_BOLT])
    exact = Path("exact.fdata").resolve()
    optimize(["--overhead", "1%", "-o", base + ".ours"], [base, *program.arguments(40, 1)])
    run([BOLT, base, "-instrument", f"-instrumentation-file={exact}",
         "-o", base + ".counting"])
    run([base + ".counting", *program.arguments(1, 1)])
    run([BOLT, base, "-data", exact, "-o", base + ".exact", *BOLT_FLAGS])
    contest("BOLT", program, {"base": base, "instrumentation": base + ".exact",
                              "perf branch": base + ".ours"}, 95)


def gofmt() -> None:
    os.environ["PATH"] = f"{conda('go-nocgo')}:{os.environ['PATH']}"
    source = Path(run(["go", "env", "GOROOT"], keep_stdout=True).stdout.strip()) / "src"

    def build(name: str, flags: Sequence[str]) -> str:
        run(["go", "build", *flags, "-o", name, "cmd/gofmt"])
        return "./" + name

    base, training = build("base", []), [source / "net"] * 15
    flags = optimize(["--for", "go"], [base, *training])
    run([base, "-cpuprofile", "own.pprof", *training])
    os.environ.update(GOMAXPROCS="1", GODEBUG="asyncpreemptoff=1")
    show_contest("Go on gofmt", {"base": base, "runtime/pprof": build("own", ["-pgo=own.pprof"]),
                                 "perf branch": build("ours", flags)},
                 [source / "go/types"], [source / "go/printer/nodes.go", source / "time"], 100)


def main() -> None:
    sources = {"lua": lua, "python": python}
    tools: dict[str, Callable[[Program], None]] = {
        "clang": with_clang, "gcc": with_gcc, "newgcc": with_new_gcc, "bolt": with_bolt}
    programs: dict[str, Program] = {}
    for part in os.environ.get("PARTS", PARTS).split():
        name, _, tool = part.partition("-")
        if name == "gofmt":
            gofmt()
        elif name in sources and tool in tools:
            programs[name] = programs.get(name) or sources[name]()
            tools[tool](programs[name])
        else:
            sys.exit(f"There is no part '{part}'.")


main()
