"""The words by which the kernel tells of a memory access, and the events that have them."""

from support.perf_data import ADDR, BASIC, DATA_SRC, WEIGHT, Event

NO_ACCESS, LOAD, STORE = 1, 2, 4
LOCKED, TLB_MISS = 2 << 24, (4 | 16) << 26
FLAGS = ("na", "hit", "miss", "l1", "lfb", "l2", "l3", "ram", "ram1", "ram2", "cache1", "cache2", "io", "unc")
NUMBERS = {"L1": 1, "L2": 2, "L3": 3, "L4": 4, "MHB": 5, "MSC": 6, "UNC": 8, "CXL": 9, "IO": 10, "ANY": 11, "LFB": 12,
           "RAM": 13, "PMEM": 14, "NA": 15}
BITS = {**{name: 1 << 5 + bit for bit, name in enumerate(FLAGS)}, **{name: n << 33 for name, n in NUMBERS.items()},
        "none": 2 << 19, "clean": 4 << 19, "absent": 8 << 19, "hitm": 16 << 19, "remote": 1 << 37, "fwd": 1 << 38,
        "node": 1 << 43, "socket": 2 << 43}


def source(text: str, operation: int = LOAD) -> int:
    """Old level flags are in lower case, and level numbers in upper case."""
    return operation + sum(BITS[word] for word in text.split())


def memory_events(weight: int = WEIGHT) -> list[Event]:
    fields = BASIC | ADDR | DATA_SRC | weight
    return [Event("cpu/mem-loads,ldlat=30/P", fields, type=4, config=0x1cd, config1=30, precision=2),
            Event("cpu/mem-stores/P", fields, type=4, config=0x2cd, precision=2)]


HITM, L1_LOAD, L1_STORE = source("hit l3 L3 hitm"), source("hit l1 L1 none"), source("hit l1", STORE)
