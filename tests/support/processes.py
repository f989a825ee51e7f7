"""What the kernel says of a process."""

import contextlib
import ctypes
import errno
import fcntl
import os
import select
import sys
from pathlib import Path

from support.waiting import PATIENCE_SECONDS

SYS_PIDFD_GETFD = 438
PERF_EVENT_IOC_ID = 0x80082407
PERF_EVENT = "anon_inode:[perf_event]"

libc = ctypes.CDLL(None, use_errno=True)


def read_status(directory):
    lines = (directory / "status").read_text(errors="replace").splitlines()
    return {key: value.split() for key, _, value in (line.partition(":") for line in lines)}


def thread_statuses(pid):
    """Users and capabilities belong to each thread."""
    return [read_status(thread) for thread in Path(f"/proc/{pid}/task").iterdir()]


def children(pid):
    found = []
    for directory in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if int((directory / "stat").read_bytes().rpartition(b")")[2].split()[1]) == pid:
                found.append(int(directory.name))
    return found


def descriptors(pid):
    """{number: what it refers to}"""
    found = {}
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            found[int(link.name)] = os.readlink(link)
    return found


def event_descriptors(pid):
    return [number for number, target in descriptors(pid).items() if target == PERF_EVENT]


@contextlib.contextmanager
def pidfd(pid):
    descriptor = os.pidfd_open(pid)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def event_ids(pid):
    """The kernel's ids of the open events. Unlike descriptor numbers, they are never used again."""
    ids = set()
    with pidfd(pid) as process:
        for number in event_descriptors(pid):
            copy = libc.syscall(SYS_PIDFD_GETFD, process, number, 0)
            if copy < 0:
                assert ctypes.get_errno() == errno.EBADF, os.strerror(ctypes.get_errno())
                continue
            if os.readlink(f"/proc/self/fd/{copy}") == PERF_EVENT:
                ids.add(int.from_bytes(fcntl.ioctl(copy, PERF_EVENT_IOC_ID, bytes(8)), sys.byteorder))
            os.close(copy)
    return ids


@contextlib.contextmanager
def expected_to_exit(pids):
    """Wait for them at the end of the block, whoever their parent is by then."""
    with contextlib.ExitStack() as stack:
        processes = {}
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                processes[pid] = stack.enter_context(pidfd(pid))
        yield
        for pid, process in processes.items():
            poll = select.poll()
            poll.register(process, select.POLLIN)
            assert poll.poll(PATIENCE_SECONDS * 1000), f"process {pid} is still running"
