# SPDX-License-Identifier: GPL-2.0-only
"""Makes the big recordings that the readers are measured on."""
import random
import struct
import sys
from pathlib import Path
from typing import Iterator

from measure import TOP, run

sys.path.append(str(TOP / "tools/perf/tests/shell/lib"))

SAMPLE, FINISHED_ROUND, EXIT = 9, 68, 4
IDENTIFIER = 1 << 16
ROUND_BYTES = 1 << 19


def record_sqlite() -> tuple[Path, Path]:
    """Records about 20,000 samples of SQLite. Returns the recording and the program."""
    seed, program = Path("seed.data"), Path("queries").resolve()
    if not seed.exists():
        run(["cc", "-O2", "-g", "-Wl,--emit-relocs", Path(__file__).with_name("queries.c"),
             "-l:libsqlite3.a", "-lm", "-o", program])
        run(["perf", "branch", "record", "-F", 5000, "-o", seed, "--", program, 5])
    return seed, program


def make_up_edges(edges: int) -> tuple[Path, Path]:
    """A recording in which each of that many edges is as likely as any other, and its program."""
    import branch_perfdata as made_up  # type: ignore[import]

    seed, program, text = Path("edges.data"), Path("edges").resolve(), 0x401000
    made_up.write_elf(program, b"edges...", size=64 * edges)
    recording = made_up.Recording()
    recording.comm(made_up.PID, "edges")
    recording.mmap(made_up.PID, text, 64 * edges, str(program), 0x1000, build_id=b"edges...")
    # One walk through blocks of 64 bytes, in random order. Samples begin all along it.
    blocks = [text + 64 * block for block in range(edges)]
    random.Random(1).shuffle(blocks)
    walk = [(blocks[n - 1] + 48, blocks[n]) for n in range(edges)]
    starts = list(range(0, edges, 16))
    random.Random(2).shuffle(starts)
    for time, start in enumerate(starts, 1):
        recording.sample(walk[start:start + 32][::-1], time=time)
    recording.write(seed)
    return seed, program


def records(data: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at < len(data):
        kind, size = struct.unpack_from("<I2xH", data, at)
        yield kind, data[at:at + size]
        at += size


def repeat(seed: Path, path: Path, megabytes: int, rounds: bool = True) -> int:
    """Plays the seed's samples again and again, later each time. Returns how many there are."""
    whole = seed.read_bytes()
    attrs, start, size = struct.unpack_from("<Q8xQQ", whole, 24)
    time_at = 32 if struct.unpack_from("<Q", whole, attrs + 24)[0] & IDENTIFIER else 24
    parts = list(records(whole[start:start + size]))
    samples = [bytearray(record) for kind, record in parts if kind == SAMPLE]
    time = max(struct.unpack_from("<Q", sample, time_at)[0] for sample in samples)
    count = next_round = 0

    with path.open("wb") as out:
        out.write(whole[:start])
        written = out.write(b"".join(record for kind, record in parts
                                     if kind not in (SAMPLE, FINISHED_ROUND, EXIT)))
        while written < megabytes * 10**6:
            sample = samples[count % len(samples)]
            count += 1
            struct.pack_into("<Q", sample, time_at, time + 1000 * count)
            written += out.write(sample)
            if rounds and written > next_round:
                written += out.write(struct.pack("<IHH", FINISHED_ROUND, 0, 8))
                next_round += ROUND_BYTES
        # The features move back, and the table that points to them has to follow.
        features = bytearray(whole[start + size:])
        for at in range(0, 16 * int.from_bytes(whole[72:104], "little").bit_count(), 16):
            offset, = struct.unpack_from("<Q", features, at)
            struct.pack_into("<Q", features, at, offset + written - size)
        out.write(features)
        out.seek(48)
        out.write(struct.pack("<Q", written))
    return count


def make_big(path: Path, megabytes: int = 300, rounds: bool = True) -> Path:
    """Writes a recording of SQLite of that size, and returns the program."""
    seed, program = record_sqlite()
    repeat(seed, path, megabytes, rounds)
    return program
