"""What this machine offers, and command prefixes that change what a program sees of it."""

import functools
import os
import subprocess
from pathlib import Path

import pytest

CPU_DIRECTORY = Path("/sys/devices/system/cpu")
PMU_DIRECTORY = Path("/sys/bus/event_source/devices")
TRACEFS = "/sys/kernel/tracing"
NOBODY = 65534

AS_NOBODY = ("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups")


def after_mounts(commands, propagation="private"):
    """Run the commands, then the program, in a mount namespace that is cut off from the host's."""
    script = f'{commands} && mount --make-r{propagation} / && exec "$@"'
    return ("unshare", "--mount", "--propagation=private", "sh", "-c", script, "sh")


UNMOUNT_TRACEFS = "{ umount --all --lazy --types tracefs,debugfs || true; }"
WITH_TRACEFS = after_mounts(f"{UNMOUNT_TRACEFS} && mount -t tracefs tracefs {TRACEFS}")
# Shared, as under systemd, so that a careless mount in a namespace derived from this one would show here.
WITHOUT_TRACEFS = after_mounts(UNMOUNT_TRACEFS, propagation="shared")


def parse_cpu_list(text):
    cpus = set()
    for part in filter(None, text.strip().split(",")):
        first, _, last = part.partition("-")
        cpus.update(range(int(first), int(last or first) + 1))
    return cpus


def read_cpu_list(name):
    path = CPU_DIRECTORY / name
    return parse_cpu_list(path.read_text().replace("(null)", "")) if path.exists() else set()


def counted_cpus():
    return sorted(read_cpu_list("online") - read_cpu_list("isolated") - read_cpu_list("nohz_full"))


def usable_cpus():
    """Counted CPUs on which a workload may run."""
    return sorted(os.sched_getaffinity(0).intersection(counted_cpus()))


def place_of(cpu):
    directory = CPU_DIRECTORY / f"cpu{cpu}"
    return {
        "cpu": cpu,
        "core": int((directory / "topology/core_id").read_text()),
        "socket": max(0, int((directory / "topology/physical_package_id").read_text())),
        "node": next((int(node.name[4:]) for node in directory.glob("node[0-9]*")), 0),
    }


def has_hardware_pmu():
    return any(pmu.name == "cpu" or (pmu / "cpus").exists() for pmu in PMU_DIRECTORY.iterdir())


def paranoid_level():
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


def succeeds(*command):
    return subprocess.run(command, capture_output=True).returncode == 0


@functools.lru_cache
def is_privileged():
    return os.geteuid() == 0 and succeeds("unshare", "--mount", "true")


@functools.lru_cache
def has_syscall_tracepoints():
    return succeeds(*WITH_TRACEFS, "test", "-d", f"{TRACEFS}/events/syscalls")


def make_cgroup(cleanup, path):
    """Makes it in the unified hierarchy, with its parents, and has them removed."""
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    place = next((Path(mount[1]) for mount in mounts if mount[2] == "cgroup2"), None)
    if not place or not os.access(place, os.W_OK):
        pytest.skip("needs a cgroup2 hierarchy that can be written")
    for name in Path(path).parts:
        place /= name
        if not place.exists():
            place.mkdir()
            cleanup.callback(place.rmdir)
    return place
