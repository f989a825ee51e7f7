"""Each allocation and system call fails in turn. What is served stays right, or is refused or explained."""

import contextlib
import gzip
import http.client
import json
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import data_sources, processes, sysfs
from support.daemon import Daemon, assert_no_sanitizer_report
from support.failing import Board
from support.perf_data import ANY_BRANCH, BASIC, BRANCH_STACK, Event, Recording, branch
from support.replies import Metrics, total
from support.sampling import build_id, folded, run, symbol_addresses
from support.varlink import VarlinkError
from support.waiting import wait_for
from support.workload import CALLS, PROCESS_CALLS_FAMILY

pytestmark = pytest.mark.tracepoints

PROGRAM = "perfstatd-failing"
COUNTS = ("/metrics", "/metrics?by=cpu", "/v1/status", "/v1/topology", "/v1/rules", "/v1/snapshot?by=cpu",
          "/v1/summary?fresh", "/v1/summary?since=1h&pretty", "/v1/events?match=getppid", "/")
SECTIONS = """
[Group host]
Events=cs page-faults
[Group units]
Events=cpu-migrations
Cgroups=/*
[Metric faults_per_switch]
Expression="page-faults" / cs
[Sampler clock]
Event=cpu-clock
Frequency=500
Budget=100%
"""


@pytest.fixture(scope="module")
def board(programs):
    """Shared, so that a test need not repeat the places of those before it."""
    with tempfile.TemporaryDirectory() as directory:
        yield Board(programs / PROGRAM, Path(directory) / "board")


@pytest.fixture
def daemon(board, start_daemon, workload):
    """Its group `exact` has counted 7."""
    daemon = start_daemon(f"[Group exact]\nEvents={CALLS}\nProcess={workload.pid}\n{SECTIONS}"
                          f"[Probe calls]\nTracepoint={CALLS}\nFilter=comm == workload\n",
                          prefix=board.prefix, program=PROGRAM)
    workload.do("call", 7)
    daemon.wait_for_intervals()
    events = len(processes.event_descriptors(daemon.pid))
    yield daemon
    workload.do("call", 5)
    assert daemon.count("exact", CALLS) == 12 == daemon.json("summary")["probes"]["calls"]["kept"]
    assert {group["state"] for group in daemon.status()["groups"].values()} == {"counting"}
    wait_for(lambda: len(processes.event_descriptors(daemon.pid)) == events, "the descriptors to be as before")
    assert not processes.event_descriptors(daemon.opener_pid())


def fetch(daemon, path):
    """None where the daemon refuses, or cuts the reply short in a way that the client notices."""
    with contextlib.suppress(http.client.HTTPException, ConnectionError):
        reply = daemon.request(path, headers=daemon.token_path.exists() and daemon.authorization())
        assert reply.status != 400, reply
        return reply.body if reply.status == 200 else None


def members(value):
    if isinstance(value, dict):
        return {(key, *below) for key in value for below in {(), *members(value[key])}}
    return set().union(*map(members, value)) if isinstance(value, list) else set()


def shape(path, body):
    if path.startswith("/metrics"):
        return {name for name, _ in Metrics(body.decode()).samples if not name.startswith("process_")}
    return {member for member in members(json.loads(body)) if "metrics" not in member} if "v1" in path else body


def call(daemon, method, **parameters):
    with contextlib.suppress(VarlinkError), daemon.varlink() as control:
        control.send(method, parameters)
        reply = control.receive()
        return None if reply is None or "error" in reply else reply["parameters"]


def test_scrapes_and_reports(board, daemon):
    def ask():
        body = fetch(daemon, path)
        board.disarm()
        assert body is None or shape(path, body) == clean or b"Cannot allocate memory" in body, path
        assert body is None or "summary" not in path or total(json.loads(body), "exact", CALLS) == 7
        assert body is None or "metrics" not in path or Metrics(body.decode()).sum(PROCESS_CALLS_FAMILY) == 7

    for path in COUNTS:
        clean = shape(path, fetch(daemon, path))
        board.each_failure(ask)
    for name in ("intervals", "status", "metrics", "top"):
        board.each_failure(lambda: call(daemon, "Report", name=name))
    assert board.failures > 100


def test_intervals_and_samples(board, daemon, programs, tree):
    def work():
        run(programs / "split", "20")
        fetch(daemon, "/v1/top")

    assert board.each_failure(work) > 10
    intervals = daemon.intervals(group="exact")
    assert sum(total(interval, "exact", CALLS) or 0 for interval in intervals if interval["groups"]) == 7


def test_changes(board, daemon):
    def reload():
        daemon.config.write_text(original + re.sub(r"\]", "2]", SECTIONS))
        reply = call(daemon, "Reload")
        board.disarm()
        groups = daemon.status()["groups"]
        assert reply is None or {"host2", "units2"} <= set(groups)
        assert ("host2" in groups) == ("clock2" in daemon.status()["samplers"])
        daemon.config.write_text(original)
        daemon.control.call("Reload")

    def save():
        reply = call(daemon, "Add", type="group", name="new", settings=["Events=minor-faults"], save=True)
        board.disarm()
        added = "new" in daemon.control.groups()
        assert added or reply is None
        assert added == (daemon.saved_drop_in.exists() and "minor-faults" in daemon.saved_drop_in.read_text())
        if added:
            daemon.control.remove("new", save=True)

    original = daemon.config.read_text()
    assert board.each_failure(reload) > 200
    assert board.each_failure(save) > 20
    assert total(daemon.json("summary"), "exact", CALLS) == 7


def each_start(board, programs, config, socket, log, check, *arguments):
    def start():
        daemon = Daemon([*board.prefix, programs / PROGRAM, "--config", config, "--socket", socket, "--listen",
                         "127.0.0.1:0", *arguments], log, config, socket)
        try:
            wait_for(lambda: daemon.addresses() or daemon.process.poll() is not None, "the daemon to start or end")
            board.disarm()
            if daemon.addresses():
                daemon.wait_until_serving()
                check(daemon)
            else:
                daemon.expected_status = 1
                assert "perfstatd: " in daemon.log()
        finally:
            daemon.stop()

    return board.each_failure(start)


def test_start(board, programs, workload, write_config, new_socket, tmp_path):
    def check(daemon):
        workload.do("touch-pages", 100)
        count = total(daemon.json("summary", fresh=True), "own", "page-faults")
        assert daemon.group("own")["reason"] if count is None else 100 <= count < 130

    config = write_config(f"[Group own]\nEvents=page-faults\nProcess={workload.pid}\n[Sampler s]\nEvent=cpu-clock\n")
    assert each_start(board, programs, config, new_socket(), tmp_path / "log", check) > 50


def test_plan(board, programs, write_config, tmp_path):
    def check():
        result = subprocess.run(command, capture_output=True, text=True)
        assert_no_sanitizer_report(result.stderr)
        assert (result.returncode, result.stdout) == (0, clean) or result.returncode == 1 and "memory" in result.stderr

    tree, cpu = sysfs.make_tree(tmp_path, "sapphirerapids")
    config = write_config("[Daemon]\nPresets=basic topdown memory-bandwidth power memory\n")
    command = [
        *board.prefix, programs / PROGRAM, "--check", "--json", "--config", config, "--sysfs", tree, "--cpu", cpu
    ]
    clean = run(*command)
    assert board.each_failure(check) > 50


@pytest.fixture(params=["stacks", "branches", "memory"])
def recorded(request, programs, new_socket):
    """A recording of `split`, and the reports that it fills."""
    events, reports = {
        "stacks": ([Event()], ("samples", "timeline", "top", "top?by=process", "profile", "profile?format=pprof")),
        "branches": ([Event(sample_type=BASIC | BRANCH_STACK, branch_type=ANY_BRANCH)],
                     ("branches", "blocks", f"pgo?path={programs}/split")),
        "memory": (data_sources.memory_events(), ("memory", "cachelines")),
    }[request.param]
    recording, base = Recording(events), 0x100000
    heavy, light = (base + symbol_addresses(programs / "split")[name] for name in ("heavy", "light"))
    recording.comm(7, "split")
    recording.mmap(7, base, base, str(programs / "split"))
    recording.build_ids[str(programs / "split")] = build_id(programs / "split")
    for number in range(200):
        if request.param == "stacks":
            recording.stack(7, [heavy + number % 9, light + 1])
        elif request.param == "branches":
            recording.branches(7, heavy, [branch(heavy + 8, light, 5), branch(light + 8, heavy, 3)])
        else:
            recording.access(7, heavy, base + number % 2 * 8, data_sources.HITM, 200, tid=7 + number % 2)
    return recording.write(new_socket().with_name("perf.data")), reports


def figures(report, body):
    """A failure may cost names, which leaves a file and an offset."""
    if report == "profile":
        return sum(folded(body.decode()).values())
    if report.startswith("profile"):
        return bool(gzip.decompress(body))
    if report.startswith("pgo"):
        return body
    document = json.loads(body)
    rows = document.pop("rows", [])
    return ({key: value for key, value in document.items() if '"place"' not in json.dumps(value)},
            [sum(row.get(key, 0) for row in rows) for key in ("samples", "self", "lbr_cycles", "latency_cycles")])


def test_recording(board, programs, start_daemon, new_socket, tmp_path, recorded):
    def ask(daemon, report):
        body = fetch(daemon, f"/v1/{report}")
        assert body is None or figures(report, body) == figures(report, clean[report])

    def check(daemon):
        daemon.expected_status = int("What could be read is served" in daemon.log())
        for report in () if daemon.expected_status else reports:
            ask(daemon, report)

    path, reports = recorded
    sound = start_daemon("", arguments=("--replay", path))
    clean = {report: fetch(sound, f"/v1/{report}") for report in reports}
    failing = start_daemon("", arguments=("--replay", path), prefix=board.prefix, program=PROGRAM)
    assert all(clean.values()) and board.each_failure(lambda: check(failing)) > 0
    each_start(board, programs, sound.config, new_socket(), tmp_path / "log", check, "--replay", path)
