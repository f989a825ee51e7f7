"""Probes, on the real kernel's BPF, with perf as the judge of what others see."""

import json
import os
import random
import signal
import subprocess
from pathlib import Path

import pytest

from support import machine
from support.replies import assert_explained
from support.waiting import wait_for
from support.workload import CALLS, Workload

pytestmark = pytest.mark.tracepoints
RETURNS = "syscalls:sys_exit_sched_rr_get_interval"
SIGNALS = "signal:signal_generate"
NO_PID = 5_000_000
FIRST = 40


class Way:
    """One of the two ways in which a probe selects, and how the workload hits it with a number in a field."""

    def __init__(self, tracepoint, field, base, command):
        self.tracepoint, self.field, self.base, self.command = tracepoint, field, base, command

    def hit(self, workload, offset=0):
        workload.do(self.command, self.base + offset)


@pytest.fixture(params=["system call", "other"])
def way(request):
    if not Path("/sys/kernel/btf/vmlinux").exists():
        pytest.skip("needs BTF")
    return {"system call": Way(CALLS, "pid", NO_PID, "call-about"),
            "other": Way(SIGNALS, "sig", FIRST, "signal")}[request.param]


def section(way, workload, *keys, name="p"):
    return "\n".join((f"[Probe {name}]", f"Tracepoint={way.tracepoint}", f"Process={workload.pid}", *keys, ""))


def probes(daemon):
    found = daemon.json("summary", fresh=True)["probes"]
    assert all("hits" in probe for probe in found.values()), daemon.status()["probes"]
    return found


def counts(daemon, name="p"):
    probe = probes(daemon)[name]
    return probe["hits"], probe["kept"]


def test_every_second_of_111_is_56_though_the_caller_migrates(way, workload, start_daemon):
    daemon, cpus = start_daemon(section(way, workload, "Every=2")), machine.usable_cpus()
    for number in range(111):
        workload.do("pin", cpus[number // 3 % len(cpus)])
        way.hit(workload)
        if number == 0:
            assert counts(daemon) == (1, 1)
    assert counts(daemon) == (111, 56)
    daemon.wait_for_intervals()
    assert sum(interval["probes"]["p"]["kept"] for interval in daemon.intervals()) == 56
    metrics = daemon.metrics()
    assert [metrics.sum(f"perf_probe_{name}_total", probe="p") for name in ("hits", "kept")] == [111, 56]


@pytest.mark.tools("perf")
@pytest.mark.parametrize("perf_first", [True, False])
def test_perf_sees_every_hit_beside_a_probe_that_rejects(way, workload, start_daemon, tmp_path, cleanup, perf_first):
    def start_perf():
        os.mkfifo(tmp_path / "control")
        os.mkfifo(tmp_path / "ack")
        perf = subprocess.Popen([*machine.WITH_TRACEFS, "perf", "stat", "-x,", "-e", way.tracepoint, "-p",
                                 str(workload.pid), "-D", "-1", f"--control=fifo:{tmp_path}/control,{tmp_path}/ack",
                                 "-o", tmp_path / "counts"])
        cleanup.callback(perf.wait)
        cleanup.callback(perf.kill)
        (tmp_path / "control").write_text("enable\n")
        with (tmp_path / "ack").open() as ack:
            ack.readline()
        return perf

    perf = start_perf() if perf_first else None
    daemon = start_daemon(section(way, workload, f"Filter={way.field} == {way.base}", "Every=2", "Callchain=yes"))
    perf = perf or start_perf()
    for number in range(111):
        way.hit(workload, number % 3)
    assert counts(daemon) == (111, 19)
    perf.send_signal(signal.SIGINT)
    perf.wait()
    assert (tmp_path / "counts").read_text().split("\n")[2].split(",")[0] == "111"


def random_filter(generator, way, depth):
    """The filter, and the same in Python, of `x`."""
    if depth == 0 or generator.random() < 0.2:
        if generator.random() < 0.25:
            text, holds = generator.choice([('comm == "workload"', True), ("comm != workload", False),
                                            ('comm ~ "w*l[a-o]?d"', True), ("comm ~ '*work'", False),
                                            ('comm == "work"', False), ('comm ~ "*o*o*"', True),
                                            ('comm ~ "*load"', True), ('comm ~ "!w*"', False)])
            return text, str(holds)
        operator = generator.choice(["==", "!=", "<", "<=", ">", ">=", "&"])
        operand = generator.randrange(8) + (0 if operator == "&" else way.base)
        return f"{way.field}{operator}{generator.choice([str, hex])(operand)}", f"(x {operator} {operand})"
    (a, python_a), (b, python_b) = (random_filter(generator, way, depth - 1) for _ in range(2))
    return generator.choice([(f"{a} && {b}", f"{python_a} and {python_b}"),
                             (f"{a} || {b}", f"{python_a} or {python_b}"),
                             (f"({a} || {b})", f"({python_a} or {python_b})"), (f"!({a})", f"(not ({python_a}))")])


def test_random_filters_keep_what_python_would(way, workload, start_daemon):
    generator = random.Random(7)
    filters = [random_filter(generator, way, number % 5) for number in range(24)]
    daemon = start_daemon("".join(section(way, workload, f"Filter={text}", f"CountBy={way.field}", name=f"p{number}")
                                  for number, (text, _) in enumerate(filters)))
    for offset in range(8):
        way.hit(workload, offset)
    found = probes(daemon)
    for number, (text, python) in enumerate(filters):
        expected = {str(x): 1 for x in range(way.base, way.base + 8) if eval(python, {"x": x})}
        assert (found[f"p{number}"]["hits"], found[f"p{number}"]["values"]) == (8, expected), text


@pytest.mark.parametrize("pattern, kept", [("7z*", 1), ("*z", 1), ("!7*", 0), ("!x", 1)])
def test_globs_that_the_kernel_has_short_cuts_for(way, start_daemon, programs, tmp_path, pattern, kept):
    (tmp_path / "7z").symlink_to(programs / "workload")
    named = Workload([tmp_path / "7z"])
    daemon = start_daemon(section(way, named, f'Filter=comm ~ "{pattern}"'))
    way.hit(named)
    assert counts(daemon) == (1, kept)
    named.exit()


def test_the_longest_filter_loads(way, workload, start_daemon):
    tests = [f'({way.field} == {way.base + number} && comm ~ "w*{"d" if number else "x"}")' for number in range(16)]
    daemon = start_daemon(section(way, workload, f"Filter={' || '.join(tests)}"))
    for offset in (0, 1, 15, 16):
        way.hit(workload, offset)
    assert counts(daemon) == (4, 2)


@pytest.mark.parametrize("way", ["system call"], indirect=True)
def test_signs_are_those_of_the_declared_type(way, workload, start_daemon):
    daemon = start_daemon(f"""
        [Probe failed]
        Tracepoint={RETURNS}
        Filter=ret < 0 && comm == "workload"
        CountBy=ret
        [Probe negative]
        Tracepoint={CALLS}
        Filter=pid < 0
        Histogram=pid""")
    workload.do("call", 5)
    for pid in (NO_PID, NO_PID, -7):
        workload.do("call-about", pid)
    found = probes(daemon)
    assert (found["failed"]["hits"], found["failed"]["values"]) == (8, {"-3": 2, "-22": 1})
    assert (found["negative"]["buckets"], found["negative"]["sum"]) == ({"-1": 1}, 0)


@pytest.mark.tools("promtool")
def test_histogram_and_bounded_values(way, workload, start_daemon):
    daemon = start_daemon(section(way, workload, f"Histogram={way.field}", name="sizes") +
                          section(way, workload, f"CountBy={way.field}", "MaxValues=3", name="values") +
                          section(way, workload, "CountBy=comm", name="names"))
    for offset in (0, 1, 2, 3, 4) * 60:  # enough for a gate's ring to wrap
        way.hit(workload, offset)
    found, bound = probes(daemon), 1 << way.base.bit_length()
    assert (found["sizes"]["buckets"], found["sizes"]["sum"]) == ({str(bound): 300}, 300 * (way.base + 2))
    assert found["values"]["values"] == {**{str(way.base + offset): 60 for offset in range(3)}, "other": 120}
    assert found["names"]["values"] == {"workload": 300}

    metrics = daemon.metrics()
    subprocess.run(["promtool", "check", "metrics"], input=metrics.text, text=True, check=True)
    assert [metrics.sum("perf_probe_field_bucket", le=le) for le in (bound // 2, bound, "+Inf")] == [0, 300, 300]
    assert metrics.sum("perf_probe_values_total", probe="values") == 300


@pytest.mark.parametrize("way", ["other"], indirect=True)
def test_text_of_a_record_is_filtered_and_counted(way, start_daemon, tree):
    daemon = start_daemon(f"""
        [Probe p]
        Tracepoint=cgroup:cgroup_mkdir
        Filter=path ~ "{tree.name}/a*"
        CountBy=path""")
    for name in ("a", 'a"', "b"):
        tree.make(name)
    assert probes(daemon)["p"]["values"] == {f"{tree.name}/a": 1, f'{tree.name}/a"': 1}
    assert daemon.metrics().sum("perf_probe_values_total") == 2


@pytest.mark.parametrize("way", ["system call"], indirect=True)
def test_targets(way, tree, start_workload, start_daemon):
    inside, outside = start_workload(tree.inside("a/deep")), start_workload(tree.inside("ab"))
    thread = inside.do("start-worker", 0)
    daemon = start_daemon("".join(f"[Probe {name}]\nTracepoint={CALLS}\n{target}\n" for name, target in {
        "host": "", "process": f"Process={inside.pid}", "thread": f"Thread={thread}",
        "cgroup": f"Cgroup={tree.name}/a", "later": f"Cgroup={tree.name}/later"}.items()))
    inside.do("start-worker", 1)
    inside.do("call", 1)
    inside.do("call-in-workers", 10)
    inside.do("call-in-child", 100)
    outside.do("call", 1000)
    start_workload(tree.inside("later")).do("call", 10000)
    expected = {"host": 11121, "process": 21, "thread": 10, "cgroup": 121, "later": 10000}
    assert {name: probe["hits"] for name, probe in probes(daemon).items()} == expected

    inside.exit()
    wait_for(lambda: daemon.status()["probes"]["process"]["state"] == "exited", "the exit to be seen")
    assert counts(daemon, "process") == (21, 21)


def test_kept_hits_become_samples_with_stacks(way, workload, start_daemon):
    daemon = start_daemon(section(way, workload, f"Filter={way.field} == {way.base}", "Every=2", "Callchain=yes"))
    for number in range(40):
        way.hit(workload, number % 2)
    wait_for(lambda: daemon.json("samples", sampler="p")["samples"] == 10, "the samples")
    stacks = daemon.get("/v1/profile", private=True, sampler="p", format="folded").splitlines()
    assert sum(int(line.rpartition(" ")[2]) for line in stacks) == 10
    assert all(line.startswith("workload;") and ";serve_commands;" in line for line in stacks), stacks


def attached_programs(pid):
    return sum("prog_id" in path.read_text() or "perf_event" in os.readlink(f"/proc/{pid}/fd/{path.name}")
               for path in Path(f"/proc/{pid}/fdinfo").iterdir())


def test_added_paused_and_removed_over_the_socket(way, workload, start_daemon, programs):
    daemon = start_daemon("")

    def control(*arguments):
        return subprocess.run([programs / "perfstatctl", "--socket", daemon.socket, *arguments], text=True, check=True,
                              stdout=subprocess.PIPE).stdout

    control("add", "probe", "p", f"Tracepoint={way.tracepoint}", f"Process={workload.pid}", "Every=2",
            f"Filter={way.field} == {way.base}")
    way.hit(workload)
    control("add", "group", "other", "Events=cpu-clock")
    control("pause", "--for", "1min")
    way.hit(workload)
    assert daemon.metrics().sum("perf_probe_hits_total") is None
    control("resume")
    way.hit(workload)
    way.hit(workload)
    assert counts(daemon) == (3, 2)
    assert probes(daemon)["p"]["coverage"] < 1
    daemon.wait_for_intervals()
    assert way.tracepoint in control("status") and "probe p" in control("summary")
    assert json.loads(control("--json", "summary"))["probes"]["p"]["kept"] == 2

    control("remove", "probe", "p")
    control("remove", "group", "other")
    assert daemon.status()["probes"] == {}
    wait_for(lambda: attached_programs(daemon.pid) == 0, "the program to go")


@pytest.mark.tools("bpftool")
def test_nothing_outlives_a_killed_daemon(way, workload, start_daemon):
    def loaded():
        listed = json.loads(subprocess.run(["bpftool", "--json", "prog"], capture_output=True, check=True).stdout)
        return {program["id"] for program in listed}

    before = loaded()
    daemon = start_daemon(section(way, workload, f"Filter={way.field} > 0", "Callchain=yes"))
    ours = loaded() - before
    assert ours
    daemon.kill()
    wait_for(lambda: not loaded() & ours, "the programs to go")


@pytest.mark.parametrize("keys, message", [
    ("Filter=pdi == 1", 'column 1: there is no field "pdi"; the fields are pid interval comm cpu common_pid'),
    ("Filter=pid = 1", "column 5: expected =="),
    ("Filter=(pid == 1", "expected &&, || or ) at the end"),
    ("Filter=pid == 99999999999", "does not fit pid"),
    ("Filter=comm < 3", "expected ==, != or ~"),
    ('Filter=comm == "a-name-of-sixteen"', "first 15 characters"),
    ("Filter=" + "!" * 40 + "pid == 1", "nested over 32 deep"),
    ("CountBy=interval", "is a pointer"),
    ("Tracepoint=syscalls:sys_enter_munmap\nCountBy=addr", "is a pointer"),
    ("Tracepoint=syscalls:sys_exit_brk\nHistogram=ret", "is a pointer"),
    ('Filter=interval ~ "a*"', "cannot be read"),
    ("Filter=cpu & 1", "cpu takes"),
    ("Histogram=comm", "is text"),
    ("Histogram=pid\nCountBy=pid", "CountBy="),
    ("Tracepoint=cycles", "subsystem:name"),
    ("Every=0", "Every="),
])
def test_bad_probe_is_refused_with_the_cause(perfstatd, write_config, keys, message):
    result = perfstatd("--check", "--config", write_config(f"[Probe p]\nTracepoint={CALLS}\n{keys}\n"))
    assert result.returncode != 0 and message in result.stdout + result.stderr


def test_without_btf_the_probe_says_why_and_the_rest_runs(start_daemon):
    daemon = start_daemon(f"[Probe p]\nTracepoint={CALLS}\n[Group g]\nEvents=cpu-clock",
                          prefix=machine.after_mounts("mount -t tmpfs none /sys/kernel/btf"))
    assert_explained(daemon.status()["probes"]["p"], "not-supported")
    assert "hits" not in daemon.json("summary", fresh=True)["probes"]["p"]
    assert daemon.count("g", "cpu-clock") > 0
