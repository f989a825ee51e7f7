"""From an LBR recording to the block table, against perf report --total-cycles."""

import bisect
import random
import re
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from support import perf_data
from support.perf_data import Event, Recording, branch, words

from .generated import BASE, PID, map_program, newer_perf, write_samples
from .process import cost_of, installed, output_of
from .report import Comparison
from .sampling import cost_rows, reading
from .session import BenchError, Session

SAMPLES = 190_000
DEPTH = 32
DISTINCT_SAMPLES = 20_000


def walk(program: str) -> Iterator[tuple[int, bytes]]:
    """A seeded path through the program's real jumps and calls. Gives each target, with its record."""
    text = output_of([installed("objdump"), "-d", "--no-show-raw-insn", "-j", ".text", program])
    functions = [int(address, 16) for address in re.findall(r"^(\w+) <", text, re.M)]
    jumps = [(int(address, 16), name, int(target or "0", 16))
             for address, name, target in re.findall(r"^ +(\w+):\t(j\w+|call|ret) *([0-9a-f]+ )?", text, re.M)]
    if not jumps:
        raise BenchError("the recording is made from x86-64 code")
    sources, chance, at = [jump[0] for jump in jumps], random.Random(1), functions[0]
    while True:
        index = min(bisect.bisect_left(sources, at), len(jumps) - 1)
        while jumps[index][1] not in ("jmp", "call", "ret") and chance.random() < 0.6:
            index += 1
        source, _, target = jumps[index]
        if not functions[0] <= target < sources[-1] or chance.random() < 0.01:
            target = functions[int((len(functions) - 1) * chance.random() ** 4)]
        yield target, branch(BASE + source, BASE + target, 1 + abs(source - at) // 8 % 999 + chance.randrange(4))
        at = target


def compare(session: Session) -> Comparison:
    program = session.built("perfstatd")
    steps, samples = walk(program), []
    for _ in range(DISTINCT_SAMPLES):
        newest_first = list(islice(steps, DEPTH))[::-1]
        samples.append((BASE + newest_first[0][0], words(DEPTH) + b"".join(entry for _, entry in newest_first)))
    recording = Recording([Event(sample_type=perf_data.BASIC | perf_data.BRANCH_STACK,
                                 branch_type=perf_data.ANY_BRANCH | 1)])
    map_program(recording, program)

    def add_sample(number: int) -> None:
        recording.sample(PID, *samples[number % DISTINCT_SAMPLES], tid=PID + number % 7, cpu=number % 3)

    with tempfile.TemporaryDirectory(prefix="perfstatd-bench-") as directory:
        path = write_samples(recording, Path(directory, "perf.data"), SAMPLES, add_sample)
        command = reading(session, path, "blocks", "--limit", "0")
        ours, peer = session.interleave("blocks", [
            lambda: cost_of(command),
            lambda: cost_of([newer_perf(), "report", "--total-cycles", "--stdio", "-i", str(path)])])
        note = (f"Blocks: {SAMPLES * DEPTH} records in {path.stat().st_size / 1e6:.0f} MB, and a table of "
                f"{len(output_of(command).splitlines())} lines; {output_of([newer_perf(), '--version']).strip()}.")
        write_samples(recording, path, 4 * SAMPLES, add_sample)
        note += f" At four times the length, the peak is {cost_of(command).peak_mb:.1f} MB."
    return Comparison(cost_rows("to the block table", "perf report", ours, peer, 15, 1), [note])
