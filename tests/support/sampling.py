"""What the tests of samples share."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.daemon import assert_no_sanitizer_report
from support.waiting import PATIENCE_SECONDS

RECORDINGS = Path(__file__).parents[3] / "shared/recordings"
WORKLOADS = Path(__file__).parents[1] / "workloads"
FAST_SAMPLER = "[Sampler fast]\nEvent=cpu-clock\nFrequency=4000\nBudget=100%\n"


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=PATIENCE_SECONDS,
                            **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def newer_perf():
    """Debian 12's own crashes on --total-cycles."""
    path = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "perfstatd-tools/perf/bin/perf"
    if path.exists():
        return path
    if not shutil.which("perf") or run("perf", "--version").startswith("perf version 6.1."):
        pytest.skip("needs a perf after 6.1, such as conda-forge's linux-perf")
    return "perf"


def versioned(name):
    """Debian gives some of LLVM's programs only with their version."""
    found = shutil.which(name) or max(map(str, Path("/usr/bin").glob(f"{name}-[0-9]*")), default=None)
    return found or pytest.skip(f"needs {name}")


def shared_recording(name):
    if not (RECORDINGS / name).exists():
        pytest.skip(f"needs {RECORDINGS / name}")
    return RECORDINGS / name


def expectations():
    path = RECORDINGS / "expected.json"
    found = json.loads(path.read_text()) if path.exists() else {"expected.json": None}
    return {name: figures for name, figures in found.items() if name != "method"}


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path))[1]


def symbol_addresses(path):
    return {fields[2]: int(fields[0], 16) for fields in map(str.split, run("nm", path).splitlines())
            if len(fields) == 3}


def by_name(top, member="self"):
    sums = {}
    for row in top["rows"]:
        sums[row[top["by"]]] = sums.get(row[top["by"]], 0) + row[member]
    return sums


def assert_split(top, heavy="heavy", share=0.7):
    weights = by_name(top)
    assert heavy in weights and "light" in weights, top
    assert weights[heavy] + weights["light"] > share * top["period"], top
    assert 2.3 < weights[heavy] / weights["light"] < 4, top


def folded(text):
    return {tuple(line.rpartition(" ")[0].split(";")): int(line.rpartition(" ")[2]) for line in text.splitlines()}


class Reader:
    """perfstatctl on a recording."""

    def __init__(self, program):
        self.program = program

    def run(self, path, *arguments, status=0, **options):
        result = subprocess.run([self.program, "--input", path, *map(str, arguments)], capture_output=True,
                                timeout=PATIENCE_SECONDS, **options)
        result.stderr = result.stderr.decode()
        assert_no_sanitizer_report(result.stderr)
        assert status is None or result.returncode == status, result.stderr
        return result

    def text(self, path, *arguments, **options):
        return self.run(path, *arguments, **options).stdout.decode()

    def json(self, path, *arguments, **options):
        return json.loads(self.text(path, "--json", *arguments, **options))
