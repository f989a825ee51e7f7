"""The methods, and the protocol around them."""

import itertools
import os
import re

import pytest

from support import machine
from support.replies import Metrics, total
from support.varlink import INTERFACE, SERVICE, encode, refused
from support.waiting import wait_for
from support.workload import CALLS, CALLS_FAMILY

HOST = "[Group host]\nEvents=cs\n"
METHODS = {"Status", "Report", "Watch", "Link", "Add", "Set", "Remove", "Reload", "Pause", "Resume", "ResetSummary"}
ERRORS = {"Invalid", "NotFound", "AlreadyExists", "CannotCount", "WouldLowerCoverage", "TooLarge", "BadMessage",
          "Failed"}


@pytest.fixture
def daemon(start_daemon):
    return start_daemon(HOST)


def test_service_describes_itself(daemon):
    info = daemon.control.call(f"{SERVICE}.GetInfo")
    assert set(info) == {"vendor", "product", "version", "url", "interfaces"}
    assert (info["version"], set(info["interfaces"])) == (daemon.status()["version"], {INTERFACE, SERVICE})
    description = daemon.control.call(f"{SERVICE}.GetInterfaceDescription", interface=INTERFACE)["description"]
    assert re.findall(r"^interface (\S+)", description, re.MULTILINE) == [INTERFACE]
    assert set(re.findall(r"^method (\w+)", description, re.MULTILINE)) == METHODS
    assert set(re.findall(r"^error (\w+)", description, re.MULTILINE)) == ERRORS


def test_unknown_names_are_named(daemon):
    with refused(f"{SERVICE}.MethodNotFound", "Restart"):
        daemon.control.call("Restart")
    with refused(f"{SERVICE}.InterfaceNotFound", "io.perfstatd.Other"):
        daemon.control.call("io.perfstatd.Other.Status")
    with refused(f"{SERVICE}.InterfaceNotFound", "io.perfstatd.Other"):
        daemon.control.call(f"{SERVICE}.GetInterfaceDescription", interface="io.perfstatd.Other")


def test_calls_may_be_split_or_joined_and_replies_keep_their_order(daemon):
    client = daemon.varlink()
    for byte in b'{"method": "io.perfstatd.Control.Status"}\0':
        client.send_bytes(bytes([byte]))
    assert client.reply()["parameters"]["interval"] == 0.02

    for seconds in range(1, 4):
        client.send_bytes(encode("Set", {"type": "daemon", "settings": [f"Interval={seconds}"]}) + encode("Status"))
    replies = [client.reply()["parameters"] for _ in range(6)]
    assert replies[::2] == [{"warnings": []}] * 3
    assert [status["interval"] for status in replies[1::2]] == [1, 2, 3]


def test_oneway_call_gets_no_reply_even_on_error(daemon):
    daemon.control.send("Restart", oneway=True)
    daemon.control.send("Set", {"type": "daemon", "settings": ["Interval=never"]}, oneway=True)
    daemon.control.send("Set", {"type": "daemon", "settings": ["Interval=7"]}, oneway=True)
    assert daemon.control.call("Status")["interval"] == 7


def test_status_and_reports_are_what_http_serves(start_daemon):
    daemon = start_daemon(f"Interval=1h\n{HOST}")
    daemon.control.call("ResetSummary")
    assert daemon.control.call("Status") == daemon.control.report("status") == daemon.status()
    assert daemon.status()["paused"] is False
    assert daemon.control.report("events", "match=faults") == daemon.json("events", match="faults")
    for name in ("snapshot", "summary", "intervals"):
        assert daemon.control.report(name, "by=cpu", "group=host") == daemon.json(name, by="cpu", group="host")
        pieces = daemon.control.stream("Report", name=name, query=["by=cpu", "pretty"])
        assert "".join(piece["text"] for piece in pieces) == daemon.get(f"/v1/{name}", by="cpu", pretty=True)


@pytest.mark.tracepoints
def test_metrics_report_is_text(start_daemon, workload):
    daemon = start_daemon(f"[Group host]\nEvents={CALLS}")
    workload.do("call", 321)
    daemon.wait_for_intervals()
    text = daemon.control.call("Report", name="metrics", query=["by=global"])["text"]
    assert Metrics(text).series(CALLS_FAMILY) == [({}, 321)]


def test_faulty_report_is_refused(daemon):
    with refused("NotFound"):
        daemon.control.report("nothing")
    with refused("NotFound", "absent"):
        daemon.control.report("summary", "group=absent")
    with refused("Invalid", "rack"):
        daemon.control.report("summary", "by=rack")
    with refused("Invalid", "rack"):
        next(daemon.control.stream("Watch", query=["by=rack"]))
    with refused(f"{SERVICE}.ExpectedMore"):
        daemon.control.call("Watch")


@pytest.mark.privileged
def test_large_report_comes_in_pieces_or_not_at_all(start_daemon):
    events = " ".join(f"software/config=0,name={'x' * 40}{number}/" for number in range(60))
    daemon = start_daemon("Interval=10ms\n" + "".join(f"[Group g{n}]\nEvents={events}\nCPUs=0\n" for n in range(40)))
    daemon.wait_for_intervals(70)
    daemon.control.set_daemon("Interval=1h")
    with refused("TooLarge"):
        daemon.control.report("intervals")
    until = f"{daemon.json('snapshot')['start']:.6f}"
    text = "".join(piece["text"] for piece in daemon.control.stream("Report", name="intervals", query=[f"to={until}"]))
    assert len(text) > 8 << 20
    same_as_http = text == daemon.get("/v1/intervals", to=until)
    assert same_as_http


@pytest.mark.tracepoints
def test_watch_delivers_every_count_once(start_daemon, workload):
    daemon = start_daemon(f"{HOST}[Group calls]\nEvents={CALLS}")
    watched = (reply["interval"] for reply in daemon.control.stream("Watch", query=["group=calls", "by=cpu"]))
    intervals = [next(watched)]
    workload.do("call", 4242)
    daemon.wait_for_intervals()
    last_end = daemon.json("snapshot")["end"]
    intervals += itertools.takewhile(lambda interval: interval["end"] <= last_end, watched)
    assert sum(total(interval, "calls", CALLS) for interval in intervals) == 4242
    history = daemon.intervals(group="calls", by="cpu")
    first = history.index(intervals[0])
    assert intervals == history[first:first + len(intervals)]


@pytest.mark.tracepoints
def test_added_group_counts_from_the_reply_until_it_is_removed(daemon, workload):
    workload.do("call", 1000)
    assert daemon.control.add("calls", f"Events={CALLS}") == []
    workload.do("call", 77)
    assert daemon.count("calls", CALLS) == 77
    wait_for(lambda: daemon.metrics().sum(CALLS_FAMILY) == 77, "the new family")
    assert daemon.control.remove("calls") == []
    assert list(daemon.status()["groups"]) == ["host"]
    wait_for(lambda: daemon.metrics().sum(CALLS_FAMILY) is None, "the family to go")


@pytest.mark.privileged
def test_set_replaces_adds_and_resets(daemon):
    cpu = machine.counted_cpus()[0]
    everywhere = daemon.group("host")["target"]
    daemon.control.set("host", "Events=page-faults migrations", f"CPUs={cpu}")
    assert list(daemon.group("host")["events"]) == ["page-faults", "migrations"]
    daemon.control.set("host", "Events+=cs")
    assert list(daemon.group("host")["events"]) == ["page-faults", "migrations", "cs"]
    assert daemon.group("host")["target"] == {"cpus": str(cpu)}
    daemon.control.set("host", "CPUs=")
    assert daemon.group("host")["target"] == everywhere
    daemon.control.set("host", "Enabled=no")
    assert daemon.group("host")["state"] == "disabled"


@pytest.mark.privileged
def test_group_from_a_file_can_be_removed_and_added_anew(daemon):
    daemon.control.set("host", f"CPUs={machine.counted_cpus()[0]}")
    daemon.control.remove("host")
    daemon.control.call("Reload")
    assert daemon.status()["groups"] == {}
    daemon.control.add("host", "Events=page-faults")
    assert list(daemon.group("host")["events"]) == ["page-faults"]
    assert machine.parse_cpu_list(daemon.group("host")["target"]["cpus"]) == set(machine.counted_cpus())


@pytest.mark.privileged
def test_event_that_drops_out_is_a_warning(daemon):
    [warning] = daemon.control.add("mixed", "Events=page-faults software/config=999,name=lacking/")
    assert "lacking" in warning
    assert daemon.group("mixed")["state"] == "counting"


def test_section_must_exist_or_not(daemon):
    with refused("AlreadyExists", "host"):
        daemon.control.add("host", "Events=page-faults")
    with refused("NotFound", "absent"):
        daemon.control.set("absent", "Events=page-faults")
    with refused("NotFound", "absent"):
        daemon.control.remove("absent")


def test_listeners_and_keys_are_set_in_files_alone(daemon):
    for setting in ("Listen=127.0.0.1:0", "listen+=127.0.0.1:0", " Listen =", f"TokenFile={daemon.config}",
                    "RequireToken=no", f"TLSCertificate={daemon.config}", f"TLSKEY={daemon.config}"):
        for options in ({}, {"save": True}, {"hold": True}):
            with refused("Invalid"):
                daemon.control.set_daemon(setting, **options)
    assert not daemon.runtime_drop_in.exists() and not daemon.saved_drop_in.exists()


@pytest.mark.tracepoints
def test_reset_starts_the_summary_anew_and_leaves_metrics(start_daemon, workload):
    daemon = start_daemon(f"Interval=1h\n[Group host]\nEvents={CALLS}")
    workload.do("call", 500)
    assert total(daemon.control.call("ResetSummary")["summary"], "host", CALLS) == 500
    workload.do("call", 21)
    [early] = daemon.intervals()
    assert (total(early, "host", CALLS), early["gaps"]) == (500, ["reconfigured"])
    wait_for(lambda: total(daemon.json("summary", fresh=True), "host", CALLS) == 21, "the new summary")
    assert daemon.json("summary", fresh=True)["start"] == early["end"]
    wait_for(lambda: daemon.metrics().sum(CALLS_FAMILY) == 521, "the whole total")


@pytest.mark.privileged
def test_each_change_is_a_generation_and_is_logged_with_its_caller(daemon):
    generations = [daemon.status()["generation"]]
    for change in (lambda: daemon.control.add("audited", "Events=cs"),
                   lambda: daemon.control.set("audited", "Events=page-faults"),
                   lambda: daemon.control.remove("audited"),
                   lambda: daemon.control.call("Pause", duration="1h"),
                   lambda: daemon.control.call("Resume")):
        logged = len(daemon.log())
        change()
        assert re.search(rf"\b{os.getpid()}\b", daemon.log()[logged:])
        generations.append(daemon.status()["generation"])
    assert generations == sorted(set(generations))
    assert len([line for line in daemon.log().splitlines() if "audited" in line and str(os.getpid()) in line]) == 3


def test_second_daemon_leaves_the_socket_to_the_first(daemon, perfstatd):
    token = daemon.token_path.read_text()
    result = perfstatd("--config", daemon.config, "--listen", "127.0.0.1:0", socket=daemon.socket)
    assert result.returncode == 1 and str(daemon.socket) in result.stderr
    assert daemon.control.call("Status")["started"] == daemon.status()["started"]
    assert daemon.token_path.read_text() == token


def test_daemon_stops_with_a_watcher_and_a_holder(daemon):
    daemon.control.call("Pause", hold=True)
    watcher = daemon.varlink()
    next(watcher.stream("Watch"))
    daemon.stop()
