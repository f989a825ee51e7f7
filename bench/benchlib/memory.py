"""From a recording of memory samples to its reports, against perf mem report and perf c2c report."""

import random
import re
import tempfile
from pathlib import Path

from support.data_sources import HITM, L1_LOAD, L1_STORE, memory_events, source
from support.perf_data import Recording

from .generated import BASE, PID, map_program, write_samples
from .process import cost_of, installed, output_of
from .report import Comparison
from .sampling import cost_rows, reading, write_tenfold
from .session import Session

SAMPLES = 2_000_000
HEAP, HEAP_BYTES = 0x5600_0000_0000, 64 << 20
THREADS = 8
LOADS = [(L1_LOAD, 35), (source("hit lfb LFB none"), 90), (source("hit l2 L2 none"), 40),
         (source("hit l3 L3 none"), 70), (source("hit ram RAM none"), 250), (source("hit RAM remote none"), 400)]


def compare(session: Session) -> Comparison:
    program, chance = session.built("perfstatd"), random.Random(1)
    symbols = output_of([installed("nm"), program])
    functions = [BASE + int(address, 16) for address in re.findall(r"^(\w+) t ", symbols, re.M)]
    recording = Recording(memory_events(), cpus=THREADS, nodes=2)
    map_program(recording, program)
    recording.mmap(PID, HEAP, HEAP_BYTES, "[heap]", HEAP, executable=False)

    def add_sample(_: int) -> None:
        """A fifth are stores. A tenth are of 200 contended lines, and the rest all over the heap, with a skew."""
        thread, is_contended, is_store = chance.randrange(THREADS), chance.random() < 0.1, chance.random() < 0.2
        line = int((200 if is_contended else HEAP_BYTES // 64) * chance.random() ** 3)
        word, latency = (L1_STORE, 0) if is_store else (HITM, 200) if is_contended else chance.choice(LOADS)
        code = functions[line % 20 if is_contended else int(len(functions) * chance.random() ** 4)] + 4 * is_store
        recording.access(PID, code, HEAP + 64 * line + 8 * thread, word, int(latency * (1 + chance.expovariate(2))),
                         tid=PID + thread, cpu=thread, event=is_store)

    rows, peaks = [], []
    with tempfile.TemporaryDirectory(prefix="perfstatd-bench-") as directory:
        path, tenfold = Path(directory, "perf.data"), Path(directory, "tenfold.data")
        write_samples(recording, path, SAMPLES, add_sample)
        write_tenfold(path, tenfold)
        for verb, tool in (("memory", "mem"), ("cachelines", "c2c")):
            ours, peer = session.interleave(verb, [
                lambda: cost_of(reading(session, path, verb)),
                lambda: cost_of([installed("perf"), tool, "report", "--stdio", "-i", str(path)])])
            rows += cost_rows(f"to the {verb} report", f"perf {tool} report", ours, peer, 10, 10)
            peaks.append(f"{cost_of(reading(session, tenfold, verb)).peak_mb:.1f} MB")
    return Comparison(rows, [f"Memory: {SAMPLES} samples. At ten times as many, the peaks are {' and '.join(peaks)}."])
