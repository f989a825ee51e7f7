import json
import os
import shutil
import subprocess
import tarfile
from collections import namedtuple
from pathlib import Path

import pytest

from support.replies import Metrics

HERE = Path(__file__).resolve().parent
WORKLOADS = ("tests/workloads/workload", "tests/workloads/hold-counters", "tests/workloads/split")

Outcome = namedtuple("Outcome", "status output")


class Saved:
    """The replies that a scenario saved."""

    def __init__(self, directory):
        self.directory = directory

    def text(self, name):
        return (self.directory / f"{name}.reply").read_text()

    def json(self, name):
        return json.loads(self.text(name))

    def metrics(self, name):
        return Metrics(self.text(name))

    def group(self, name, group):
        return self.json(name)["groups"][group]

    def outcome(self, name):
        """Of a command that was run by record()."""
        status, output = self.text(name).split("\n", 1)
        return Outcome(int(status), output.strip())

    def output(self, name):
        """Of a recorded command that must have succeeded."""
        status, output = self.outcome(name)
        assert status == 0, f"{name}: {output}"
        return output

    def fields(self, name, separator="="):
        pairs = (line.partition(separator) for line in self.text(name).splitlines())
        return {key: value.strip() for key, _, value in pairs}


def copy_programs(build, programs, directory):
    if not (build / "perfstatd").exists():
        pytest.skip(f"needs a build in {build}")
    (directory / "programs").mkdir()
    for program in programs:
        shutil.copy(build / program, directory / "programs")


def run_script(guest, directory, script, settings):
    shutil.copy(HERE / "scenario.sh", directory)
    lines = [". ./scenario.sh", *map(str.strip, script.splitlines()), ""]
    (directory / "script.sh").write_text("\n".join(lines))
    program, *options = guest.split()
    result = subprocess.run([HERE.parent / "lab" / program, *options, "sh", "script.sh"], cwd=directory, text=True,
                            env={**os.environ, **settings}, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    print(result.stdout, *(log.read_text() for log in directory.glob("*.log")))
    assert result.returncode == 0
    return Saved(directory)


def run_scenario(guest, build, directory, script, settings):
    copy_programs(build, ("perfstatd", "cli/perfstatctl", *WORKLOADS), directory)
    return run_script(guest, directory, f"{script}\nstop_daemon", settings)


def pack_installation(build, directory):
    staged = directory / "staged"
    subprocess.run(["meson", "install", "-C", build, "--no-rebuild", "--quiet"], check=True,
                   env={**os.environ, "DESTDIR": str(staged)}, umask=0o022)
    with tarfile.open(directory / "installed.tar", "w") as archive:
        archive.add(staged, ".")


@pytest.fixture
def arm_guest(pytestconfig, tmp_path):
    """One CPU, because the emulated instruction counter is shared by all of them."""
    build = Path(pytestconfig.getoption("arm_build")).resolve()
    return lambda script: run_scenario("arm-guest", build, tmp_path, script, {"LAB_SMP": "1"})


@pytest.fixture
def x86_guest(build, tmp_path):
    """Two sockets of two cores of two threads: CPUs 0-3 are socket and node 0, and 4-7 are socket and node 1."""
    return lambda script, kernel_arguments="": run_scenario(
        "x86-guest", build, tmp_path, script, {"LAB_TOPOLOGY": "2x2x2", "LAB_APPEND": kernel_arguments})


@pytest.fixture(scope="module", params=[
    pytest.param("x86-guest --systemd", id="debian-kernel", marks=pytest.mark.tools("qemu-system-x86_64")),
    pytest.param("systemd-box", id="this-kernel", marks=[pytest.mark.tools("systemd-nspawn"), pytest.mark.tracepoints]),
])
def service(request, build, tmp_path_factory):
    """What service.sh saved, with the output of `meson install` under systemd as PID 1."""
    directory = tmp_path_factory.mktemp("service")
    copy_programs(build, WORKLOADS, directory)
    pack_installation(build, directory)
    shutil.copy(HERE / "service.sh", directory)
    saved = run_script(request.param, directory, '. "$results/service.sh"',
                       {"LAB_TOPOLOGY": "1x2x1", "LAB_TIMEOUT": "600"})
    saved.has_debian_kernel = request.param != "systemd-box"
    return saved
