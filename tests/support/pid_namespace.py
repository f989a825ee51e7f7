import contextlib
import ctypes
import os
import subprocess
from pathlib import Path

CLONE_NEWPID = 0x20000000

libc = ctypes.CDLL(None, use_errno=True)


def checked(result):
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def put_children_in_namespace_of(process):
    with open(f"/proc/{process}/ns/pid") as namespace:
        checked(libc.setns(namespace.fileno(), CLONE_NEWPID))


class PidNamespace:
    """A private space of pids, in which a test may choose the next one without touching the host's."""

    LAST_PID = Path("/proc/sys/kernel/ns_last_pid")
    WITH_OWN_PROC = ("unshare", "--mount-proc")

    def __enter__(self):
        checked(libc.unshare(CLONE_NEWPID))
        try:
            self.init = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
        finally:
            put_children_in_namespace_of("self")
        return self

    def __exit__(self, *exception):
        self.init.communicate()

    @contextlib.contextmanager
    def for_children(self, next_pid):
        put_children_in_namespace_of(self.init.pid)
        try:
            subprocess.run(["sh", "-c", f"echo {next_pid - 1} >{self.LAST_PID}"], check=True)
            yield
        finally:
            put_children_in_namespace_of("self")
