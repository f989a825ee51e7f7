"""Samplers on this kernel: targets, rates, losses, windows, and the ways to ask."""

import base64
import gzip
import json
import os
import re
import subprocess
import time
from pathlib import Path

import pytest

from support import machine
from support.sampling import FAST_SAMPLER, assert_split, build_id, by_name, folded, run
from support.varlink import refused
from support.waiting import wait_for
from support.workload import CALLS

pytestmark = pytest.mark.privileged


@pytest.fixture
def daemon(start_daemon):
    return start_daemon(FAST_SAMPLER)


@pytest.fixture
def split(programs):
    return lambda *arguments, prefix=(): run(*prefix, programs / "split", *arguments)


def add_sampler(daemon, name, *settings, **options):
    return daemon.control.call("Add", type="sampler", name=name, settings=settings, **options)["warnings"]


def test_default_samples_stacks_at_19_hz_and_says_when_it_falls_back(start_daemon):
    daemon = start_daemon(None)
    sampler = daemon.sampler("preset-profile")
    assert (sampler["state"], sampler["frequency"], sampler["callchain"]) == ("sampling", 19, True)
    if daemon.status()["pmu"] == "none":
        assert (sampler["event"], sampler["cause"]) == ("cpu-clock", "no-pmu")
        assert "in place of cycles" in sampler["reason"] and sampler["reason"] in daemon.log()
    wait_for(lambda: daemon.json("samples")["samples"] > 0, "a sample")


@pytest.mark.tracepoints
@pytest.mark.parametrize("period", [1, 10])
def test_samples_and_periods_are_exact(start_daemon, workload, period):
    daemon = start_daemon(f"[Sampler calls]\nEvent={CALLS}\nPeriod={period}\nThread={workload.pid}\nBudget=100%")
    os.sched_setaffinity(workload.pid, {min(os.sched_getaffinity(0))})
    workload.do("call", 1000)
    assert daemon.json("samples")["events"] == {CALLS: {"samples": 1000 // period, "period": 1000}}


@pytest.mark.tracepoints
def test_every_hit_is_a_sample_or_a_loss(start_daemon, workload):
    daemon = start_daemon(f"[Sampler calls]\nEvent={CALLS}\nPeriod=1\nBudget=100%")
    with daemon.frozen():
        workload.do("call", 100_000)
    if tuple(map(int, re.findall(r"\d+", os.uname().release)[:1])) < (6,):
        pytest.skip("a kernel before 6.0 tells of a loss only with the next sample")
    samples = daemon.json("samples")
    assert samples["lost"] > 0 and samples["samples"] + samples["lost"] == 100_000
    assert daemon.analysis("top")["lost"] == daemon.metrics().sum("perf_samples_lost_total") == samples["lost"]
    workload.do("call", 5)
    samples = daemon.json("samples")
    assert samples["samples"] + samples["lost"] == 100_005


@pytest.mark.parametrize("key, manner, is_seen", [("Process", "thread", True), ("Process", "fork", False),
                                                  ("Thread", "thread", False)])
def test_task_target_has_its_threads_and_no_child(start_daemon, programs, key, manner, is_seen):
    with subprocess.Popen([programs / "split", "300", "wait", manner], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        daemon = start_daemon(f"{FAST_SAMPLER}{key}={process.pid}")
        process.communicate(b"\n")
    wait_for(lambda: daemon.sampler("fast")["state"] == "exited", "the target's exit")
    if is_seen:
        assert_split(daemon.analysis("top", thread="second"))
        assert [row["pid"] for row in daemon.analysis("top", by="process")["rows"]] == [process.pid]
    else:
        assert daemon.json("samples")["samples"] < 20


@pytest.mark.tools("setpriv")
def test_user_samples_their_own_task(start_daemon, programs):
    if Path("/proc/sys/kernel/perf_event_paranoid").read_text().strip() != "2":
        pytest.skip("needs perf_event_paranoid=2")
    user = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
    with subprocess.Popen([*user, programs / "split", "300", "wait"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        daemon = start_daemon(f"{FAST_SAMPLER}Process={process.pid}\n[Sampler host]", prefix=user)
        process.communicate(b"\n")
    assert (daemon.sampler("fast")["event"], daemon.sampler("host")["cause"]) == ("cpu-clock:u", "paranoid")
    assert_split(daemon.analysis("top"))


def test_rate_is_clamped_to_the_kernels_limit(start_daemon):
    limit = int(Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text())
    sampler = start_daemon("[Sampler fast]\nEvent=major-faults\nFrequency=1000000000").sampler("fast")
    assert (sampler["frequency"], sampler["rate_limited_by"]) == (limit, "kernel")


def test_budget_lowers_the_rate_and_weights_stay_right(start_daemon, programs):
    daemon = start_daemon("[Sampler fast]\nEvent=cpu-clock\nFrequency=10000\nBudget=0.1%")
    with subprocess.Popen([programs / "split", "2000"]):
        wait_for(lambda: daemon.sampler("fast").get("rate_limited_by") == "budget", "a lower rate")
    assert daemon.sampler("fast")["frequency"] < 1000
    assert daemon.metrics().sum("perfstatd_sampler_rate_limited") == 1
    assert daemon.analysis("top", process="split")["period"] == pytest.approx(2e9, rel=0.15)


@pytest.mark.tools("prlimit")
def test_rings_fit_the_locked_memory(start_daemon):
    sections = "".join(f"[Sampler s{number}]\nEvent=major-faults\nPeriod=1\n" for number in range(4))
    samplers = start_daemon(sections, prefix=("prlimit", "--memlock=0:0")).status()["samplers"].values()
    assert {sampler["state"] for sampler in samplers} == {"sampling"}
    allowance = int(Path("/proc/sys/kernel/perf_event_mlock_kb").read_text()) * 1024
    assert sum(sampler["ring_bytes"] for sampler in samplers) < allowance


def test_windows_and_their_difference(daemon, split):
    split("300", "name", "earlier")
    time.sleep(1.05 - time.time() % 1)
    middle = int(time.time())
    split("300", "name", "later")
    before, after = (daemon.analysis("top", by="process", **{key: middle}) for key in ("to", "from_"))
    assert before["end"] == after["start"] == middle
    assert "later" not in by_name(before) and "earlier" not in by_name(after)
    difference = daemon.analysis("top", by="process", from_=middle, base_from=0, idle="no")
    changes = by_name(difference, "self_change_pct")
    assert changes["later"] > 20 and changes["earlier"] < -20 and difference["base"]["end"] == middle
    nothing = daemon.analysis("top", to=1)
    assert (nothing["rows"], nothing["samples"], nothing["start"]) == ([], 0, nothing["end"])


@pytest.mark.tools("taskset")
def test_filter_by_cpu(daemon, split):
    cpu, *others = sorted(os.sched_getaffinity(0))
    split("100", prefix=("taskset", "-c", str(cpu)))
    assert daemon.json("samples", process="split", cpu=cpu)["samples"] > 300
    assert not others or daemon.json("samples", process="split", cpu=others[0])["samples"] == 0


def test_filter_by_unit_pod_and_cgroup(daemon, split, cleanup):
    uid = "0a1b2c3d-1111-2222-3333-444455556666"
    top = f"perfstatd-test-{os.getpid()}-pod{uid.replace('-', '_')}.slice"
    unit = machine.make_cgroup(cleanup, f"{top}/web\\x2dapp.service")
    split("300", prefix=("sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', unit))
    split("100")
    for selection in ({"unit": "web-app"}, {"pod": uid}, {"cgroup": f"/{top}"}):
        assert daemon.analysis("top", **selection)["period"] == pytest.approx(3e8, rel=0.2)
    assert daemon.analysis("top", cgroup=f"/{top[:-1]}")["period"] == 0
    assert by_name(daemon.analysis("top", by="unit"))["web-app.service"] > 2e8


@pytest.mark.tools("go", "readelf")
def test_go_tool_pprof_reads_the_next_seconds(daemon, programs, split, tmp_path):
    split("200", "name", "earlier")
    with subprocess.Popen([programs / "split", "1200"]):
        reply = daemon.request("/debug/pprof/profile?seconds=1&idle=no", headers=daemon.authorization())
    about = json.loads(reply.headers["X-Perfstatd-About"])
    assert about["end"] - about["start"] == pytest.approx(1, abs=0.3) and about["lost"] == 0
    (tmp_path / "cpu.pb.gz").write_bytes(reply.body)
    raw = run("go", "tool", "pprof", "-symbolize=none", "-raw", tmp_path / "cpu.pb.gz")
    assert build_id(programs / "split") in raw and "samples/count cpu/nanoseconds" in raw and "earlier" not in raw
    table = run("go", "tool", "pprof", "-symbolize=none", "-top", "-tagfocus=process=split", tmp_path / "cpu.pb.gz")
    shares = {name: float(share) for share, name in re.findall(r"^ *\S+ +([\d.]+)% .* (\w+)$", table, re.MULTILINE)}
    assert 2.3 < shares["heavy"] / shares["light"] < 4


def test_waiting_for_seconds_holds_nobody_up(daemon):
    with daemon.open("/v1/status"), daemon.varlink() as waiter:
        waiter.send("Report", {"name": "samples", "query": ["seconds=3600"]})
        connection = daemon.connect()
        connection.request("GET", "/debug/pprof/profile", headers=daemon.authorization())
        assert daemon.request("/metrics").status == 200 and "rows" in daemon.analysis("top")
        assert daemon.control.report("samples")["lost"] == 0
        connection.close()


def test_nothing_leaks(daemon, split):
    split("200")
    run("dd", "if=/dev/zero", "of=/dev/null", "bs=64", "count=100000")
    for path in ("/v1/top", "/v1/profile", "/debug/pprof/profile"):
        assert daemon.request(path).status == 401
    assert "heavy" not in daemon.get("/metrics") + daemon.get("/v1/samples") + daemon.get("/v1/status")
    for text in (daemon.get("/v1/profile", private=True), daemon.get("/v1/top", private=True, limit=0)):
        assert not re.search(r"0x[0-9a-f]{9}|ffff[0-9a-f]{8}", text)


@pytest.mark.tools("promtool")
def test_top_functions_in_metrics_when_asked(start_daemon, split):
    daemon = start_daemon(FAST_SAMPLER)
    split("300")
    daemon.control.call("Set", type="sampler", name="fast", settings=["TopFunctions=8"])
    text = wait_for(lambda: "heavy" in (text := daemon.get("/metrics")) and text, "the top functions")
    assert 1 < text.count("perf_sample_function_ratio{") <= 8
    run("promtool", "check", "metrics", input=text)


def test_names_are_escaped(daemon, split, programs):
    split("100", "name", b'#a;b\n"\x1b[2J\xff')
    assert '#a;b?"?[2J?' in by_name(daemon.analysis("top", by="process"))
    assert '_a:b?"?[2J?' in {stack[0] for stack in folded(daemon.get("/v1/profile", private=True))}
    assert "\x1b" not in run(programs / "perfstatctl", "--socket", daemon.socket, "top", "--by", "process")


def test_control_and_perfstatctl_give_what_http_serves(daemon, split, programs):
    split("200")
    command = (programs / "perfstatctl", "--socket", daemon.socket)
    text = daemon.get("/v1/profile", private=True, process="split")
    assert run(*command, "profile", "--process", "split") == text
    assert daemon.control.call("Report", name="profile", query=["process=split"])["text"] == text
    packed = daemon.control.call("Report", name="profile", query=["format=pprof"])["data"]
    assert b"heavy" in gzip.decompress(base64.b64decode(packed))
    assert b"heavy" in gzip.decompress(subprocess.check_output([*command, "profile", "--format", "pprof"]))
    assert_split(daemon.control.report("top", "process=split"))
    assert re.search(r"%  +\d+  split +heavy\n", run(*command, "top", "--since", "9h"))
    assert re.search(r"fast +sampling .* cpu-clock +4,000 Hz", run(*command, "status"))


@pytest.mark.parametrize("query, status, message", [
    ("by=core", 400, "function, file"), ("since=soon", 400, "duration"), ("diff", 400, "since or from"),
    ("seconds=1&since=1h", 400, "cannot go with"), ("cgroup=system.slice", 400, "path"),
    ("sampler=quick", 404, "fast"), ("event=cycles", 404, "cpu-clock")])
def test_bad_query_is_named(daemon, query, status, message):
    wait_for(lambda: daemon.json("samples")["samples"], "a sample")
    reply = daemon.request(f"/v1/top?{query}", headers=daemon.authorization())
    assert reply.status == status and message in json.loads(reply.body)["error"]


def test_samplers_change_and_pause_like_groups(daemon, split):
    split("100")
    with refused("Invalid", "Frequency= or Period="):
        add_sampler(daemon, "both", "Frequency=5", "Period=5")
    with refused("Invalid", "one event"):
        add_sampler(daemon, "two", "Event=cs faults")
    with refused("CannotCount", "absent"):
        add_sampler(daemon, "lacking", "Event=absent/event=1/")
    assert add_sampler(daemon, "brief", "Event=page-faults", "Period=1", duration="1h") == []
    split("1")
    assert set(daemon.json("samples")["events"]) == {"cpu-clock"} and "brief" not in daemon.get("/metrics")
    assert daemon.control.report("top", "sampler=brief")["event"] == "page-faults"

    daemon.control.call("Pause")
    assert daemon.sampler("fast")["state"] == "paused"
    assert "perf_event" not in Path(f"/proc/{daemon.pid}/maps").read_text()
    split("50", "name", "unseen")
    daemon.control.call("Resume")
    daemon.control.call("Set", type="sampler", name="fast", settings=["Frequency=1000"])
    split("300")
    processes = by_name(daemon.analysis("top", by="process"))
    assert "unseen" not in processes and processes["split"] == pytest.approx(4e8, rel=0.2)
    daemon.control.call("Remove", type="sampler", name="fast")
    assert_split(daemon.analysis("top", process="split", sampler="fast"))


def test_check_prints_the_samplers(plan):
    [event] = plan("[Sampler faults]\nEvent=page-faults:u\nPeriod=7\nCallchain=no")["samplers"]["faults"]["events"]
    assert (event["config"], event["period"], event["exclude_kernel"], event["callchain"]) == ("0x2", 7, True, False)
