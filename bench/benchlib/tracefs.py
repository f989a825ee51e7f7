"""Give a program tracefs without mounting anything on the host."""

import os
from collections.abc import Sequence
from functools import cache

from .process import installed, output_of
from .session import BenchError

# Programs differ in which of the two places they look. perf mounts tracefs itself if it finds none, and leaves it.
MOUNT_AND_EXEC = """
set -e
mountpoint -q /sys/kernel/tracing || mount -t tracefs tracefs /sys/kernel/tracing
if [ -d /sys/kernel/debug ] && [ ! -d /sys/kernel/debug/tracing ]; then
    mount -t tmpfs tmpfs /sys/kernel/debug
    mkdir /sys/kernel/debug/tracing
    mount -t tracefs tracefs /sys/kernel/debug/tracing
fi
exec "$@"
"""


def with_tracefs(command: Sequence[str]) -> list[str]:
    """Wrap a command in a private mount namespace. Each step execs, so the pid is the command's own."""
    if os.geteuid() != 0:
        raise BenchError("needs root, to give the peers tracefs in a mount namespace of their own")
    return [installed("unshare"), "--mount", "--propagation", "private", "sh", "-c", MOUNT_AND_EXEC, "sh", *command]


@cache
def tracepoint_id(name: str) -> int:
    return int(output_of(with_tracefs(["cat", f"/sys/kernel/tracing/events/{name.replace(':', '/')}/id"])))
