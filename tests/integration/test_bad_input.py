"""Bad input on the control socket gets a named error or a closed connection, and disturbs nothing else."""

import select
import socket

import pytest

from support import processes
from support.varlink import INTERFACE, SERVICE, VarlinkError, encode, refused
from support.waiting import PATIENCE_SECONDS, wait_for

pytestmark = pytest.mark.privileged

STATUS = b'"method": "io.perfstatd.Control.Status"'

NOT_CALLS = {
    "empty": b"",
    "text": b"hello",
    "array": b"[]",
    "no method": b"{}",
    "numeric method": b'{"method": 1}',
    "cut short": b"{" + STATUS,
    "two values": b"{" + STATUS + b"} {}",
    "deep arrays": b"[" * 500_000,
    "deep parameters": b"{" + STATUS + b', "parameters": ' + b'{"a":' * 100_000 + b"1" + b"}" * 100_001,
    "invalid UTF-8": b"{" + STATUS + b', "parameters": {"name": "\xff\xc0"}}',
    "half a surrogate": b"{" + STATUS + b', "parameters": {"name": "\\ud800"}}',
    "array of parameters": b"{" + STATUS + b', "parameters": []}',
    "textual flag": b"{" + STATUS + b', "more": "yes"}',
}

LINE_BREAKS = ("\n", "\r", "\r\n", "\\\n")


@pytest.fixture
def daemon(start_daemon):
    """Afterwards a bystander must still be served, by the same events."""
    daemon = start_daemon("[Group host]\nEvents=cs")
    bystander = daemon.varlink()
    bystander.call("Status")
    ids = processes.event_ids(daemon.pid)
    yield daemon
    assert bystander.groups()["host"]["state"] == "counting"
    assert processes.event_ids(daemon.pid) >= ids
    assert daemon.count("host", "cs") > 0


def assert_nothing_changed(daemon):
    assert list(daemon.control.groups()) == ["host"] and daemon.status()["interval"] == 0.02
    assert not daemon.runtime_drop_in.exists() and not daemon.saved_drop_in.exists()


def wait_for_hang_up(client):
    poll = select.poll()
    poll.register(client.socket, select.POLLRDHUP)
    assert poll.poll(PATIENCE_SECONDS * 1000), "the connection is still open"


def test_what_is_not_a_call_closes_the_connection(daemon):
    for name, message in NOT_CALLS.items():
        with daemon.varlink() as client:
            client.send_bytes(message + b"\0" + encode("Set", {"type": "daemon", "settings": ["Interval=1h"]}))
            assert client.receive().get("error") == f"{INTERFACE}.BadMessage", name
            assert client.receive() is None, name
    assert_nothing_changed(daemon)


def test_message_may_have_a_mebibyte_and_no_more(daemon):
    call = b"{" + STATUS + b"}"
    daemon.control.send_bytes(call.ljust((1 << 20) - 1) + b"\0")
    assert daemon.control.reply()["parameters"]["interval"] == 0.02
    for message in (call.ljust((1 << 20) + 1) + b"\0", call.ljust(4 << 20)):
        client = daemon.varlink()
        client.send_bytes(message)
        with refused("TooLarge"):
            client.reply()
        assert client.receive() is None


def test_http_request_is_turned_away(daemon):
    client = daemon.varlink()
    client.send_bytes(b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n")
    with refused("BadMessage"):
        client.reply()
    assert client.receive() is None


def test_wrong_or_missing_parameter_is_named(daemon):
    valid = {"type": "group", "name": "new", "settings": ["Events=faults"]}
    for parameter, value in (("type", 1), ("type", None), ("name", ["new"]), ("settings", "Events=faults"),
                             ("settings", [1]), ("settings", [["Events=faults"]]), ("settings", None),
                             ("duration", 600), ("hold", "yes"), ("save", 1), ("force", {}), ("unheard_of", True)):
        with refused(f"{SERVICE}.InvalidParameter", parameter):
            daemon.control.call("Add", **{**valid, parameter: value})
    for method, parameter in (("Add", "type"), ("Remove", "type"), ("Report", "name"),
                              (f"{SERVICE}.GetInterfaceDescription", "interface")):
        with refused(f"{SERVICE}.InvalidParameter", parameter):
            daemon.control.call(method)
    assert_nothing_changed(daemon)


@pytest.mark.parametrize("options", [{}, {"save": True}, {"hold": True}], ids=["runtime", "saved", "held"])
def test_text_cannot_add_a_line_or_a_section(daemon, options):
    attempts = [("group", "new", "[Group smuggled]"), ("group", "new", "[Daemon]=1"), ("group", "new", "Events"),
                ("group", "new", "=cs"), ("group", "new", "#Events=cs"), ("group", "new] #", "Events=cs"),
                ("group", "", "Events=cs"), ("group", "../new", "Events=cs"), ("group", "n" * 5000, "Events=cs"),
                ("group smuggled] #", "new", "Events=cs"), ("gruop", "new", "Events=cs")]
    for newline in LINE_BREAKS:
        attempts += [("group", "new", f"Events=cs{newline}[Group smuggled]{newline}Events=cs"),
                     ("group", "new", f"Events=cs #{newline}[Daemon]{newline}Interval=1h"),
                     ("group", "new", f"ConditionCPU=*{newline}CPUs=0"),
                     ("group", "new", f"CPUs=0{newline}Events=cs"),
                     ("group", f"new]{newline}Events=cs{newline}[Group smuggled", "Events=cs"),
                     (f"Daemon]{newline}Interval=1h{newline}[Group", "new", "Events=cs")]
    for section_type, name, setting in attempts:
        with refused("Invalid"):
            daemon.control.call("Add", type=section_type, name=name, settings=["Events=faults", setting], **options)
    client = daemon.varlink()
    with pytest.raises(VarlinkError):
        client.add("new", "Events=cs\0\n[Group smuggled]\nEvents=cs", **options)
    assert_nothing_changed(daemon)
    assert not any(line.startswith(("[", "Events=", "Interval=")) for line in daemon.log().splitlines())


def test_odd_value_is_refused_or_reads_back_the_same(daemon):
    """A last backslash would swallow the next line, and a comment sign or a quote the rest of its own."""

    def shape():
        return {name: (group["state"], list(group["events"])) for name, group in daemon.control.groups().items()}

    for number, value in enumerate(("* x\\", "* x\\ ", "* x\\ #", '* "x', "* x ;y", "* [Daemon]", "* x\u2028[Daemon]",
                                    "* x\x0b[Daemon]", "* x\x85[Daemon]")):
        try:
            daemon.control.add(f"odd{number}", f"ConditionCPU={value}", "Events=faults", f"ConditionCPU+={value}")
        except VarlinkError as error:
            assert error.name == f"{INTERFACE}.Invalid", value
        else:
            assert shape()[f"odd{number}"] == ("counting", ["faults"]), value
    daemon.control.add("last", "Events=migrations")
    before = shape()
    daemon.control.call("Reload")
    assert shape() == before and before["last"] == ("counting", ["migrations"])


def test_callers_that_leave_early_leave_nothing_behind(daemon):
    daemon.control.call("Status")
    before = len(processes.descriptors(daemon.pid))
    held = {"type": "group", "name": "held", "settings": ["Events=faults"], "hold": True}
    for message in (b"", b'{"method": "io.perf', encode("Status") * 500, encode("Watch", more=True),
                    encode("Report", {"name": "events"}, more=True), encode("Add", held)):
        with daemon.varlink() as client:
            client.send_bytes(message)
    with daemon.varlink() as client:
        client.call("Status")
    wait_for(lambda: len(processes.descriptors(daemon.pid)) <= before, "the connections to close")
    wait_for(lambda: list(daemon.control.groups()) == ["host"], "the held group to go")


def test_caller_that_has_finished_writing_gets_its_reply(daemon):
    client = daemon.varlink()
    client.send("Status")
    client.socket.shutdown(socket.SHUT_WR)
    assert client.reply()["parameters"]["interval"] == 0.02


def test_idle_connections_give_way_but_holders_and_watchers_stay(start_daemon):
    daemon = start_daemon("[Group host]\nEvents=cs")
    daemon.control.add("held", "Events=faults", hold=True)
    watched = daemon.varlink().stream("Watch")
    next(watched)
    idle = []
    for _ in range(130):
        idle.append(daemon.varlink())
        idle[-1].call("Status")
    assert idle[0].receive() is None
    assert "held" in daemon.control.groups()
    now = daemon.json("snapshot")["end"]
    assert any(reply["interval"]["end"] > now for reply in watched)


def test_callers_that_stop_reading_are_dropped_and_delay_nobody(daemon):
    events = " ".join(f"software/config=0,name={'x' * 40}{number}/" for number in range(60))
    daemon.control.add("wide", f"Events={events}")
    watcher, caller = daemon.varlink(), daemon.varlink()
    watcher.send("Watch", {"query": ["by=cpu"]}, more=True)
    caller.send_bytes(encode("Status") * 500)
    daemon.wait_for_intervals(50)
    daemon.control.add("meanwhile", "Events=faults")
    assert "meanwhile" in next(daemon.varlink().stream("Watch"))["interval"]["groups"]
    wait_for_hang_up(watcher)
    wait_for_hang_up(caller)
