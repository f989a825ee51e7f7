"""busctl, on a real dbus-daemon."""

import subprocess
from xml.etree import ElementTree

import pytest

from support.bus import NAME, OBJECT, Bus, change
from support.daemon import bus_beside
from support.replies import Metrics, total
from support.waiting import wait_for
from support.workload import CALLS, CALLS_FAMILY

pytestmark = pytest.mark.tools("dbus-daemon", "busctl")

HOST = "[Group host]\nEvents=cs"


@pytest.fixture
def socket(new_socket):
    return new_socket()


@pytest.fixture
def bus(socket, cleanup):
    bus = Bus(bus_beside(socket))
    cleanup.callback(bus.stop)
    return bus


@pytest.fixture
def daemon(start_daemon, socket, bus):
    bus.start()
    daemon = start_daemon(HOST, socket=socket)
    bus.wait_for_daemon()
    return daemon


def test_introspection(daemon, bus):
    node = ElementTree.fromstring(bus.output("introspect", "--xml-interface", NAME, OBJECT))
    interface = node.find(f"interface[@name='{NAME}']")

    def arguments(method, direction, attribute):
        return [argument.get(attribute) for argument in method.findall(f"arg[@direction='{direction}']")]

    methods = {method.get("name"): method for method in interface.findall("method")}
    assert {name: "".join(arguments(method, "in", "type")) for name, method in methods.items()} == {
        "Status": "", "Report": "sas", "Add": "ssassbbb", "Set": "ssassbbb", "Remove": "sssbb", "Reload": "",
        "Pause": "sb", "Resume": "", "Link": "", "ResetSummary": "as"}
    assert all(arguments(method, "out", "type") == ["s"] for method in methods.values())
    assert arguments(methods["Add"], "in", "name") == ["type", "name", "settings", "duration", "hold", "save", "force"]
    assert {entry.get("name"): (entry.get("type"), entry.get("access")) for entry in interface.findall("property")} == {
        "Version": ("s", "read"), "Paused": ("b", "read"), "IntervalUSec": ("t", "read"), "Generation": ("t", "read")}
    assert [argument.get("type") for argument in interface.find("signal[@name='Changed']")] == ["t"]


@pytest.mark.tracepoints
def test_methods(daemon, bus, workload):
    assert bus.call(*change("Add", "group", "calls", f"Events={CALLS}")) == {"warnings": []}
    workload.do("call", 123)
    daemon.wait_for_intervals()
    assert total(bus.call("Report", "sas", "summary", 1, "group=calls")["report"], "calls", CALLS) == 123
    assert Metrics(bus.call("Report", "sas", "metrics", 0)["text"]).sum(CALLS_FAMILY) == 123
    assert "groups" in bus.call("ResetSummary", "as", "0")["summary"]
    assert daemon.count("calls", CALLS) == 0

    assert bus.call(*change("Set", "group", "host", "Events+=faults", save=True)) == {"warnings": []}
    assert "faults" in daemon.saved_drop_in.read_text()
    assert bus.call("Remove", "sssbb", "group", "calls", "", False, False) == {"warnings": []}
    daemon.config.write_text(daemon.config.read_text() + "[Group later]\nEvents=migrations\n")
    assert bus.call("Reload") == {"warnings": []}
    assert {name: list(group["events"]) for name, group in bus.call("Status")["groups"].items()} == {
        "host": ["cs", "faults"], "later": ["migrations"]}


def test_errors_are_named(daemon, bus):
    for error, arguments in (("Invalid", change("Set", "daemon", "", "Interval=never")),
                             ("Invalid", change("Set", "daemon", "", "Listen=127.0.0.1:0")),
                             ("Invalid", change("Set", "daemon", "", "Interval=1s\n[Group more]\nEvents=cs")),
                             ("NotFound", ("Report", "sas", "nothing", 0)),
                             ("AlreadyExists", change("Add", "group", "host", "Events=cs")),
                             ("CannotCount", change("Add", "group", "lacking", "Events=software/config=999/"))):
        assert bus.error(*arguments) == f"{NAME}.Error.{error}"
    assert bus.error("Pause", "i", 5) == "org.freedesktop.DBus.Error.InvalidArgs"
    assert list(daemon.status()["groups"]) == ["host"] and daemon.status()["interval"] == 0.02


def test_properties_follow_the_daemon(daemon, bus):
    assert bus.property("Version") == daemon.status()["version"]
    assert (bus.property("IntervalUSec"), bus.property("Paused")) == (20_000, False)
    bus.call(*change("Set", "daemon", "", "Interval=500ms"))
    assert bus.call("Pause", "sb", "1h", False) == {}
    assert (bus.property("IntervalUSec"), bus.property("Paused")) == (500_000, True)
    assert bus.call("Resume") == {}
    assert (bus.property("Generation"), bus.property("Paused")) == (daemon.status()["generation"], False)


def test_change_by_any_route_is_signalled(daemon, bus, tmp_path):
    def reload_edited_file():
        daemon.config.write_text(daemon.config.read_text() + "[Daemon]\nHistory=1min\n")
        daemon.hang_up()

    with bus.signals(tmp_path / "signals") as received:
        generations = []
        for act in (lambda: bus.call(*change("Set", "daemon", "", "Interval=30ms")), reload_edited_file,
                    lambda: daemon.control.call("Pause", hold=True)):
            act()
            generations.append([daemon.status()["generation"]])
            wait_for(lambda: len(received("Changed")) >= len(generations), "the signal")
        wait_for(lambda: len(received("PropertiesChanged")) >= len(generations), "the properties")
        assert received("Changed") == generations
        interface, values, _ = received("PropertiesChanged")[-1]
    assert interface == NAME
    assert {name: values[name]["data"] for name in ("Paused", "Generation")} == {
        "Paused": True, "Generation": generations[-1][0]}


def test_hold_lasts_while_the_caller_is_on_the_bus(daemon, bus):
    with bus.lasting_call("Pause", "sb", b"", True):
        daemon.wait_for_intervals()
        assert bus.property("Paused") is True
    wait_for(lambda: not daemon.status()["paused"], "the pause to end")

    bus.call(*change("Set", "daemon", "", "Interval=30ms", hold=True))
    wait_for(lambda: daemon.status()["interval"] == 0.02, "the change to end")


def test_bus_that_starts_later_is_joined(start_daemon, socket, bus):
    daemon = start_daemon(HOST, socket=socket)
    daemon.control.set_daemon("Interval=30ms")
    bus.start()
    bus.wait_for_daemon()
    assert bus.property("IntervalUSec") == 30_000


def test_bus_that_restarts_is_joined_again_and_its_holds_end(daemon, bus):
    with bus.lasting_call("Pause", "sb", b"", True):
        bus.stop()
        wait_for(lambda: not daemon.control.call("Status")["paused"], "the pause to end")
    bus.start()
    bus.wait_for_daemon()
    assert bus.call("Status")["started"] == daemon.status()["started"]


def test_name_with_a_noncharacter_leaves_reports_readable(daemon, bus, programs):
    daemon.control.call("Add", type="sampler", name="s", settings=["Event=cpu-clock", "Frequency=1000"])
    subprocess.run([programs / "split", "200", "name", "a\uffff".encode()], check=True)
    assert "a???" in str(bus.call("Report", "sas", "top", 1, "by=process"))
