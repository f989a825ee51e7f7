"""A program's true branches, by single steps, as a perf.data with LBR."""

import re
from collections import namedtuple

from support import perf_data
from support.perf_data import Event, Recording, branch
from support.sampling import build_id, run

Branch = namedtuple("Branch", "source target kind cycles mispredicted")
DEPTH = 32
PID = 4242


def instructions_of(program):
    """{address: (length, type of branch)}"""
    found = {}
    for address, code, text in re.findall(r"^ *(\w+):\t([^\t]*)\t(.*)", run("objdump", "-d", "-w", program), re.M):
        mnemonic = re.sub(r"^(bnd|notrack) ", "", text)
        kinds = ((r"call +\*", perf_data.INDIRECT_CALL), ("call", perf_data.CALL), (r"jmp +\*", perf_data.INDIRECT),
                 ("jmp", perf_data.UNCONDITIONAL), ("j", perf_data.CONDITIONAL), ("ret", perf_data.RETURN))
        found[int(address, 16)] = (len(code.split()), next((k for p, k in kinds if re.match(p, mnemonic)), None))
    return found


class Trace:
    """The longest stretch of taken branches that stays within the program. A run costs a cycle an instruction."""

    def __init__(self, stepper, program):
        maps, _, steps = run(stepper, program).partition("\n\n")
        own = [line.split() for line in maps.splitlines() if line.endswith(str(program))]
        code = next(fields for fields in own if "x" in fields[1])
        self.program, self.offset = program, int(code[2], 16)
        self.start, self.end = (int(address, 16) for address in code[0].split("-"))
        self.bias = int(own[0][0].partition("-")[0], 16) if "DYN" in run("readelf", "-h", program) else 0

        instructions, addresses = instructions_of(program), [int(step, 16) for step in steps.split()]
        stretches, executed = [[]], 0
        for address, following in zip(addresses, addresses[1:]):
            executed += 1
            if not (self.start <= address < self.end and self.start <= following < self.end):
                stretches += [[]] if stretches[-1] else []
                continue
            length, kind = instructions[address - self.bias]
            if following != address + length:
                mispredicted = kind == perf_data.INDIRECT_CALL and len(stretches[-1]) % 5 == 0
                stretches[-1].append(Branch(address, following, kind, min(executed, 1000), mispredicted))
                executed = 0
        longest = max(stretches, key=len)
        # The run before a sample's oldest record is not in it, so that record has no cycles.
        self.samples = [[longest[first]._replace(cycles=0), *longest[first + 1:first + DEPTH]]
                        for first in range(0, len(longest) - DEPTH, 7)]
        self.branches = [entry for sample in self.samples for entry in sample]

    def write(self, path):
        event = Event(sample_type=perf_data.BASIC | perf_data.BRANCH_STACK,
                      branch_type=perf_data.ANY_BRANCH | perf_data.TYPE_SAVE | 1)
        recording = Recording([event], build_ids={str(self.program): build_id(self.program)})
        recording.comm(PID, self.program.name)
        recording.mmap(PID, self.start, self.end - self.start, str(self.program), self.offset, inode=5)
        for sample in self.samples:
            recording.branches(PID, sample[-1].target, [
                branch(entry.source, entry.target, entry.cycles, entry.kind, 2 - entry.mispredicted)
                for entry in sample])
        return recording.write(path)
