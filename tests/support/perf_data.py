"""Writes perf.data files that perf reads too, for hardware that this machine lacks."""

import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

(IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCH_STACK, REGS_USER, STACK_USER, WEIGHT,
 DATA_SRC, IDENTIFIER, TRANSACTION, REGS_INTR, PHYS_ADDR, AUX, CGROUP, DATA_PAGE_SIZE, CODE_PAGE_SIZE,
 WEIGHT_STRUCT) = (1 << bit for bit in range(25))
BASIC = IP | TID | TIME | CPU | PERIOD | IDENTIFIER
KERNEL, USER = 1, 2
CONTEXT_KERNEL, CONTEXT_USER = 2**64 - 128, 2**64 - 512
SECOND = 10**9
ANY_BRANCH, ANY_CALL, CALL_STACK, TYPE_SAVE = 1 << 3, 1 << 4, 1 << 11, 1 << 16
UNKNOWN, CONDITIONAL, UNCONDITIONAL, INDIRECT, CALL, INDIRECT_CALL, RETURN = range(7)


def words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}Q", *values)


def padded(text: str | bytes, step: int = 8) -> bytes:
    data = text.encode() if isinstance(text, str) else text
    return data + bytes(step - len(data) % step)


def string(text: str) -> bytes:
    return struct.pack("<I", len(padded(text, 64))) + padded(text, 64)


def record(kind: int, body: bytes, misc: int = 0) -> bytes:
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def branch(source: int, target: int, cycles: int = 0, kind: int = UNKNOWN, flags: int = 2) -> bytes:
    """`flags` are 1 for mispredicted and 2 for predicted."""
    return words(source, target, flags | cycles << 4 | kind << 20)


@dataclass
class Event:
    name: str = "cycles"
    sample_type: int = BASIC | CALLCHAIN
    type: int = 0
    config: int = 0
    config1: int = 0
    period: int = 1000
    precision: int = 0
    read_format: int = 0
    branch_type: int = 0
    registers: int = 0

    def attr(self) -> bytes:
        sample_id_all, mmap2 = 1 << 18, 1 << 23
        return struct.pack("<IIQQQQQIIQQQQIiQ", self.type, 128, self.config, self.period, self.sample_type,
                           self.read_format, sample_id_all | mmap2 | self.precision << 15, 0, 0, self.config1, 0,
                           self.branch_type, self.registers, 0, 0, self.registers).ljust(128, b"\0")


@dataclass
class Recording:
    """Every event must have the fields of BASIC. An event's id is its index + 1."""

    events: Sequence[Event] = field(default_factory=lambda: [Event()])
    cpus: int = 4
    nodes: int = 1
    time: int = SECOND
    data: bytearray = field(default_factory=bytearray)
    build_ids: dict[str, str] = field(default_factory=dict)

    def note(self, kind: int, body: bytes, pid: int, misc: int = 0) -> None:
        self.time += 1
        self.data += record(kind, body + words(pid | pid << 32, self.time, 0, 1), misc)

    def comm(self, pid: int, name: str | bytes, tid: int = 0, by_exec: bool = False) -> None:
        self.note(3, struct.pack("<II", pid, tid or pid) + padded(name), pid, by_exec << 13)

    def fork(self, pid: int, parent: int) -> None:
        self.note(7, struct.pack("<IIIIQ", pid, parent, pid, parent, self.time), pid)

    def mmap(self, pid: int, start: int, size: int, path: str | bytes, offset: int = 0, *, inode: int = 0,
             executable: bool = True, shared: bool = False) -> None:
        body = struct.pack("<IIQQQIIQQII", pid, pid, start, size, offset, 8 if inode else 0, 0, inode, 0,
                           5 if executable else 3, 1 if shared else 2)
        self.note(10, body + padded(path), pid, USER | (not executable) << 13)

    def sample(self, pid: int, ip: int, rest: bytes = b"", *, tid: int = 0, cpu: int = 0, period: int = 1000,
               address: int = 0, event: int = 0, mode: int = USER, step: int = 1000) -> None:
        """`rest` has the fields that follow the period."""
        self.time += step
        place = (address,) if self.events[event].sample_type & ADDR else ()
        self.data += record(9, words(event + 1, ip, pid | (tid or pid) << 32, self.time, *place, cpu, period) + rest,
                            mode)

    def stack(self, pid: int, frames: Sequence[int], **fields: int) -> None:
        """Leaf first."""
        self.sample(pid, frames[0], words(len(frames) + 1, CONTEXT_USER, *frames), **fields)

    def branches(self, pid: int, ip: int, entries: Sequence[bytes], **fields: int) -> None:
        """Oldest first."""
        self.sample(pid, ip, words(len(entries)) + b"".join(reversed(entries)), **fields)

    def access(self, pid: int, ip: int, address: int, source: int, weight: int = 0, **fields: int) -> None:
        self.sample(pid, ip, words(weight, source), address=address, **fields)

    def end_round(self) -> None:
        self.data += record(68, b"")

    def features(self) -> dict[int, bytes]:
        def build_id(path: str, text: str) -> bytes:
            identity = bytes.fromhex(text)
            return record(0, struct.pack("<i20sB3x", -1, identity, len(identity)) + padded(path, 64), USER | 1 << 15)

        each = self.cpus // self.nodes
        nodes = b"".join(struct.pack("<IQQ", node, 1 << 20, 1 << 19) + string(f"{node * each}-{(node + 1) * each - 1}")
                         for node in range(self.nodes))
        names = b"".join(event.attr() + struct.pack("<I", 1) + string(event.name) + words(index + 1)
                         for index, event in enumerate(self.events))
        found = {2: b"".join(build_id(*entry) for entry in self.build_ids.items()), 3: string("elsewhere"),
                 6: string("x86_64"), 7: struct.pack("<II", self.cpus, self.cpus),
                 12: struct.pack("<II", len(self.events), 128) + names,
                 14: struct.pack("<I", self.nodes) + nodes}
        if any(event.branch_type for event in self.events):
            found[15] = b""
        return found

    def write(self, path: Path, more: Iterable[bytes] = ()) -> Path:
        """`more` are further records, which need not fit in memory."""
        count = len(self.events)
        attrs = 104 + 8 * count
        with path.open("wb") as file:
            file.write(bytes(104) + words(*range(1, count + 1)))
            file.writelines(event.attr() + words(104 + 8 * index, 8) for index, event in enumerate(self.events))
            start = file.tell()
            file.write(self.data)
            file.writelines(more)
            size, features = file.tell() - start, self.features()
            position = file.tell() + 16 * len(features)
            for body in features.values():
                file.write(words(position, len(body)))
                position += len(body)
            file.writelines(features.values())
            file.seek(0)
            file.write(b"PERFILE2" + words(104, 144, attrs, 144 * count, start, size, 0, 0,
                                           sum(1 << bit for bit in features), 0, 0, 0))
        return path
