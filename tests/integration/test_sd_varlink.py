"""systemd's client, which hangs up on any reply that is not quite varlink."""

import contextlib
import json
import re

import pytest

from support.sd_varlink import LIBRARY, SdVarlink
from support.varlink import INTERFACE, SERVICE, refused

pytestmark = pytest.mark.skipif(not LIBRARY.exists(), reason=f"needs libsystemd 257 or later as {LIBRARY}")


@pytest.fixture
def daemon(start_daemon):
    return start_daemon("[Group host]\nEvents=cs")


@pytest.fixture
def client(daemon):
    with contextlib.closing(SdVarlink(daemon.socket)) as client:
        yield client


def declarations(description):
    return sorted(re.findall(r"^(interface|type|method|error) ([\w.]+)", description, re.MULTILINE))


def test_introspection(daemon, client):
    info = client.call(f"{SERVICE}.GetInfo")
    assert (info["version"], set(info["interfaces"])) == (daemon.status()["version"], {INTERFACE, SERVICE})
    for interface in info["interfaces"]:
        description = client.call(f"{SERVICE}.GetInterfaceDescription", interface=interface)["description"]
        assert ("interface", interface) in declarations(description)


@pytest.mark.parametrize("interface", [INTERFACE, SERVICE])
def test_parser_accepts_the_description(client, interface):
    if not hasattr(client.library, "sd_varlink_idl_parse"):
        pytest.skip("libsystemd exports its parser from version 258")
    description = client.call(f"{SERVICE}.GetInterfaceDescription", interface=interface)["description"]
    assert declarations(client.parse_and_format(description)) == declarations(description)


@pytest.mark.privileged
def test_every_plain_call(daemon, client):
    assert client.call("Add", type="group", name="added", settings=["Events=cs"]) == {"warnings": []}
    assert client.call("Set", type="group", name="added", settings=["Events+=faults"]) == {"warnings": []}
    assert client.call("Remove", type="group", name="host") == {"warnings": []}
    assert client.call("Reload") == {"warnings": []}
    assert {name: list(group["events"]) for name, group in client.call("Status")["groups"].items()} == {
        "added": ["cs", "faults"]}
    assert client.call("Pause", hold=True) == {}
    assert client.call("Report", name="status")["report"]["paused"] is True
    assert client.call("Resume") == {}
    assert "groups" in client.call("ResetSummary")["summary"]
    assert daemon.status()["paused"] is False
    assert "\nperfstatd_build_info{" in client.call("Report", name="metrics")["text"]


def test_calls_with_more(daemon, client):
    daemon.wait_for_intervals(3)
    until = f"{daemon.json('snapshot')['end'] + 0.11:.6f}"
    replies = client.collect("Watch", query=["from=-1h", f"to={until}"])
    intervals = daemon.intervals(to=until)
    assert [reply["interval"]["end"] for reply in replies if reply.get("interval")] == pytest.approx(
        [interval["end"] for interval in intervals], rel=0, abs=1e-4)
    pieces = client.collect("Report", name="intervals", query=[f"to={until}"])
    assert json.loads("".join(piece["text"] for piece in pieces))["intervals"] == intervals


def test_errors_leave_the_connection_usable(client):
    with refused("Invalid", "never"):
        client.call("Set", type="daemon", settings=["Interval=never"])
    with refused(f"{SERVICE}.InvalidParameter", "settings"):
        client.call("Set", type="daemon", settings=1)
    with refused(f"{SERVICE}.ExpectedMore"):
        client.call("Watch")
    with refused(f"{SERVICE}.MethodNotFound", "Restart"):
        client.call("Restart")
    assert client.call("Status")["interval"] == pytest.approx(0.02)
