import os
import re
from pathlib import Path

import pytest


class Tree:
    """A subtree of the v2 hierarchy."""

    def __init__(self):
        mounts = re.findall(r"^\S+ (\S+) cgroup2 rw", Path("/proc/self/mounts").read_text(), re.M)
        if not mounts or os.stat(mounts[0]).st_ino != 1 or not Path("/sys/kernel/btf/vmlinux").exists():
            pytest.skip("needs BTF, and the root of the cgroup v2 hierarchy")
        self.name = f"/perfstatd-test-{os.getpid()}"
        self.directory = Path(mounts[0] + self.name)
        self.directory.mkdir()

    def make(self, path):
        (self.directory / path).mkdir(parents=True, exist_ok=True)
        return self.directory / path

    def inside(self, path):
        """A prefix for a command."""
        return "sh", "-c", 'echo 0 >"$0"; exec "$@"', self.make(path) / "cgroup.procs"

    def remove(self):
        for directory, _, _ in os.walk(self.directory, topdown=False):
            os.rmdir(directory)
