import contextlib
import fcntl
import itertools
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import machine
from support.cgroups import Tree
from support.daemon import Daemon, assert_no_sanitizer_report, bus_beside, environment_with_bus
from support.sampling import WORKLOADS, Reader, run
from support.waiting import PATIENCE_SECONDS
from support.workload import Workload


@pytest.fixture(scope="session")
def programs(build):
    """Copies that any user may run, wherever the build is."""
    with tempfile.TemporaryDirectory(prefix="perfstatd-programs-") as directory:
        os.chmod(directory, 0o755)
        for program in ("perfstatd", "perfstatctl", "tests/workloads/workload", "tests/workloads/split",
                        "tests/failing/perfstatd-failing"):
            os.chmod(shutil.copy(build / program, directory), 0o755)
        yield Path(directory)


@pytest.fixture
def cleanup():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def write_config(cleanup):
    """write_config(TEXT or BYTES, {DROP_IN: TEXT}) gives the path of a new file that any user may read."""
    directory = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="perfstatd-config-")))
    directory.chmod(0o755)
    numbers = itertools.count()

    def write(content, drop_ins=None):
        path = directory / f"test{next(numbers)}.conf"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        path.chmod(0o644)
        for name, text in (drop_ins or {}).items():
            Path(f"{path}.d").mkdir(exist_ok=True)
            Path(f"{path}.d", name).write_text(text)
        return path

    return write


@pytest.fixture
def new_socket(cleanup):
    """Gives a path that is short enough for a socket, in a new directory where any user may make one."""

    def make():
        directory = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="perfstatd-", dir="/tmp")))
        directory.chmod(0o1777)
        return directory / "control"

    return make


@pytest.fixture
def start_daemon(programs, write_config, new_socket, cleanup, tmp_path):
    """Takes a path, None for the built-in default, or text, which gets short intervals unless it says otherwise."""
    numbers = itertools.count()

    def start(config, listen=("127.0.0.1:0",), prefix=(), socket=None, arguments=(), program="perfstatd"):
        socket = socket or new_socket()
        if isinstance(config, str):
            config = write_config(f"[Daemon]\nInterval=20ms\n{config}\n")
        command = [*prefix, programs / program, "--socket", socket, *(("--config", config) if config else ()),
                   *arguments]
        for address in listen:
            command += ["--listen", address]
        daemon = Daemon(command, tmp_path / f"daemon{next(numbers)}.log", config, socket)
        cleanup.callback(daemon.stop)
        daemon.wait_until_serving()
        return daemon

    return start


@pytest.fixture
def start_workload(programs, cleanup):
    # Host-wide counts would include the workloads of another test run on this machine.
    lock = os.open(machine.PMU_DIRECTORY, os.O_RDONLY)
    cleanup.callback(os.close, lock)
    fcntl.flock(lock, fcntl.LOCK_EX)

    def start(prefix=()):
        workload = Workload([*prefix, programs / "workload"])
        cleanup.callback(workload.exit)
        return workload

    return start


@pytest.fixture
def workload(start_workload):
    return start_workload()


@pytest.fixture
def perfstatd(programs, new_socket):
    """Runs the daemon where it is expected to exit by itself."""

    def run(*arguments, prefix=(), socket=None):
        socket = socket or new_socket()
        result = subprocess.run([*prefix, programs / "perfstatd", "--socket", socket, *arguments], capture_output=True,
                                text=True, errors="replace", timeout=PATIENCE_SECONDS,
                                env=environment_with_bus(bus_beside(socket)))
        assert_no_sanitizer_report(result.stderr)
        return result

    return run


@pytest.fixture
def plan(perfstatd, write_config):
    """The plan of a configuration that must be valid."""

    def check(content, *arguments, drop_ins=None):
        result = perfstatd("--check", "--json", "--config", write_config(content, drop_ins), *arguments)
        assert result.returncode == 0, result.stdout + result.stderr
        reply = json.loads(result.stdout)
        assert reply["valid"] is True and reply["errors"] == []
        return reply

    return check


@pytest.fixture
def reader(programs):
    return Reader(programs / "perfstatctl")


@pytest.fixture
def build_split(tmp_path):
    """Builds the workload with a 3:1 split, in a directory that only this user can enter."""

    def build(*options, name="split"):
        run("gcc", "-D_GNU_SOURCE", "-O0", "-Wl,--build-id", *options, WORKLOADS / "split.c", "-o", tmp_path / name)
        return tmp_path / name

    return build


@pytest.fixture
def tree(cleanup):
    tree = Tree()
    cleanup.callback(tree.remove)
    return tree
