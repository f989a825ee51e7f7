"""Runs the commands of docs/guides.md, around a service that does what each guide looks for."""

import re
import shlex
import subprocess
import time
from pathlib import Path

import pytest

from support import machine
from support.perf_data import ANY_BRANCH, BASIC, BRANCH_STACK, Event, Recording, branch
from support.sampling import build_id, folded, run, symbol_addresses

TEXT = (Path(__file__).parents[2] / "docs/guides.md").read_text()
GUIDES = {section.partition("\n")[0]: re.findall(r"```sh\n(.*?)```", section, re.S)
          for section in TEXT.split("\n## ")[1:]}
# Slices of samples begin at whole seconds.
NEXT_SECOND = 'second=$(date +%s); while [ "$(date +%s)" = "$second" ]; do sleep 0.02; done\n'

pytestmark = pytest.mark.privileged


@pytest.fixture
def follow(start_daemon, programs, tmp_path):
    """Runs a script in which these texts are replaced, with perfstatctl bound to a daemon."""
    daemon = start_daemon("Interval=100ms\nPresets=scheduler profile units\n[Sampler preset-profile]\nFrequency=199")

    def run_script(script, stand_ins=(), options=("--socket", daemon.socket)):
        for text, stand_in in dict(stand_ins).items():
            assert text in script
            script = script.replace(text, stand_in)
        command = shlex.join(map(str, (programs / "perfstatctl", *options)))
        return run("bash", "-euo", "pipefail", "-c", f'perfstatctl() {{ {command} "$@"; }}\n{script}', cwd=tmp_path)

    return run_script


@pytest.fixture
def service(tree, build_split):
    """The command of a service that keeps one CPU busy, mostly in the function."""

    def make(name, function="heavy", milliseconds=400, forks=True):
        """A child is never sampled outside the cgroup, as its parent may be before it moves."""
        program = build_split(f"-DHEAVY={function}", name=function)
        return shlex.join(map(str, (*tree.inside(f"{name}.service"), "taskset", "-c", machine.usable_cpus()[0], program,
                                    milliseconds, "name", name, *["fork"] * forks)))

    return make


def test_no_guide_is_left_out():
    assert {name: len(blocks) for name, blocks in GUIDES.items()} == {
        "Judge a deploy": 3, "Explain a past spike": 1, "Find the noisy neighbour": 3, "Feed the compiler": 2}


@pytest.mark.tools("gcc", "taskset")
def test_judge_a_deploy(follow, service):
    before, after, compare = GUIDES["Judge a deploy"]
    old, new = service("app", "old_code"), service("app", "new_code")
    output = follow(f"{old}\n{NEXT_SECOND}{before}{after}{new}\nsleep 0.3\n{compare}")
    assert output.count("app.service") >= 2
    assert re.search(r"^ *\+.* new_code$", output, re.M) and re.search(r"^ *-.* old_code$", output, re.M), output


@pytest.mark.tools("gcc", "taskset")
def test_explain_a_past_spike(follow, service, tmp_path):
    spike, start = service("app", "spike"), int(time.time())
    follow(spike)
    [commands] = GUIDES["Explain a past spike"]
    output = follow(commands, {"03:10": f"@{start}", "03:15": f"@{int(time.time()) + 1}"})
    assert "app.service" in output and re.search(r"^ *\+.* spike$", output, re.M), output
    assert any(stack[-1] == "spike" for stack in folded((tmp_path / "spike.folded").read_text()))


@pytest.mark.tracepoints
@pytest.mark.tools("gcc", "taskset")
def test_find_the_noisy_neighbour(follow, service, cleanup):
    for command in [service(name, milliseconds=60_000, forks=False) for name in ("app", "neighbour")]:
        process = subprocess.Popen(shlex.split(command))
        cleanup.callback(process.wait)
        cleanup.callback(process.kill)
    busy, preempted, misses = GUIDES["Find the noisy neighbour"]
    assert "neighbour.service" in follow(busy, {"0-3": str(machine.usable_cpus()[0])})
    assert "neighbour" in follow(preempted, {"sleep 30": "sleep 0.6"})
    assert "neighbour.service" in follow(misses, {"cache-misses": "cpu-clock"})


@pytest.mark.tools("gcc", "nm", "readelf")
def test_feed_the_compiler(follow, build_split, tmp_path):
    prepare, export = GUIDES["Feed the compiler"]
    follow(prepare)
    program, base = build_split("-g", "-fPIE", "-pie", name="app"), 0x5500_0000_0000
    heavy = base + symbol_addresses(program)["heavy"]
    recording = Recording([Event(sample_type=BASIC | BRANCH_STACK, branch_type=ANY_BRANCH)],
                          build_ids={str(program): build_id(program)})
    recording.comm(7, "app")
    recording.mmap(7, base, 0x10000, str(program), inode=3)
    recording.branches(7, heavy, [branch(heavy + 12, heavy + 4)] * 4)
    assert "heavy+12" in follow(export, {"/usr/bin/app": str(program)}, ("--input", recording.write(tmp_path / "data")))
    assert "->" in (tmp_path / "app.txt").read_text()
