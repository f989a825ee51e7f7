"""What the benchmarks on generated recordings share: a real binary, and the same samples many times over."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from support.perf_data import Recording

from .process import installed, output_of

BASE = 0x5500_0000_0000
PID = 4242
SAMPLES_A_ROUND = 2000


def newer_perf() -> str:
    """Debian 12's own crashes on --total-cycles."""
    path = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "perfstatd-tools/perf/bin/perf"
    return str(path) if path.exists() else installed("perf")


def map_program(recording: Recording, program: str) -> None:
    """At BASE, as the loader would."""
    text = output_of([installed("readelf"), "-lnW", program])
    recording.build_ids[program] = re.findall(r"Build ID: (\w+)", text)[0]
    recording.comm(PID, Path(program).name)
    for *numbers, flags in re.findall(r"LOAD +(\w+) (\w+) \w+ \w+ (\w+) (...)", text):
        offset, address, size = (int(number, 16) for number in numbers)
        start = address & -4096
        recording.mmap(PID, BASE + start, (address + size - start + 4095) & -4096, program, offset & -4096, inode=5,
                       executable="E" in flags)


def write_samples(recording: Recording, path: Path, count: int, add_sample: Callable[[int], None]) -> Path:
    def rounds() -> Iterator[bytes]:
        beginning = recording.data
        for first in range(0, count, SAMPLES_A_ROUND):
            recording.data = bytearray()
            for number in range(first, first + SAMPLES_A_ROUND):
                add_sample(number)
            recording.end_round()
            yield bytes(recording.data)
        recording.data = beginning

    return recording.write(path, rounds())
