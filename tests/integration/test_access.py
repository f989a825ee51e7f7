"""Who may call what, on both transports."""

import subprocess

import pytest

from support import accounts, machine
from support.accounts import ADMIN, NOBODY, PRIMARY_ADMIN, READER, STRANGER
from support.bus import ACCESS_DENIED, NAME, OBJECT, Bus, change
from support.daemon import bus_beside
from support.varlink import SERVICE, refused

pytestmark = pytest.mark.privileged
needs_bus = pytest.mark.tools("dbus-daemon", "busctl")

HOST = "[Group host]\nEvents=cs"
DENIED = f"{SERVICE}.PermissionDenied"

# The parameters for varlink, and the arguments for busctl.
READS = {
    "Status": ({}, ("Status",)),
    "Report": ({"name": "summary"}, ("Report", "sas", "summary", 0)),
}
CHANGES = {
    "Add": ({"type": "group", "name": "added", "settings": ["Events=cs"]},
            change("Add", "group", "added", "Events=cs")),
    "Set": ({"type": "daemon", "settings": ["Interval=30ms"]}, change("Set", "daemon", "", "Interval=30ms")),
    "Remove": ({"type": "group", "name": "host"}, ("Remove", "sssbb", "group", "host", "", False, False)),
    "Reload": ({}, ("Reload",)),
    "Pause": ({"duration": "1h"}, ("Pause", "sb", "1h", False)),
    "Resume": ({}, ("Resume",)),
    "ResetSummary": ({}, ("ResetSummary", "as", "0")),
}
EVERYTHING = {**READS, **CHANGES}

each_account = pytest.mark.parametrize("account, permitted", [
    pytest.param(account, permitted, id=account.name) for account, permitted in (
        (ADMIN, EVERYTHING), (PRIMARY_ADMIN, EVERYTHING), (READER, READS), (STRANGER, {}),
        # The daemon runs as nobody here, and so may any other service.
        (NOBODY, {}))])


@pytest.fixture
def with_accounts(tmp_path):
    return accounts.with_accounts(tmp_path)


@pytest.fixture
def daemon(start_daemon, with_accounts):
    return start_daemon(HOST, prefix=with_accounts)


def assert_changed_only_if(daemon, changed):
    status = daemon.status()
    assert (list(status["groups"]), status["interval"]) == ((["added"], 0.03) if changed else (["host"], 0.02))
    assert status["paused"] is False
    assert daemon.runtime_drop_in.exists() == changed


@each_account
def test_varlink(daemon, account, permitted):
    client = daemon.varlink(account)
    for method, (parameters, _) in EVERYTHING.items():
        if method in permitted:
            client.call(method, **parameters)
        else:
            with refused(DENIED):
                client.call(method, **parameters)
    assert client.call(f"{SERVICE}.GetInfo")["version"] == daemon.status()["version"]
    if permitted:
        assert next(client.stream("Watch"))["interval"]["by"] == "global"
    else:
        with refused(DENIED):
            next(client.stream("Watch"))
    assert_changed_only_if(daemon, "Add" in permitted)
    if "Add" in permitted:
        assert any("added" in line and str(account.uid) in line for line in daemon.log().splitlines())


@needs_bus
@each_account
def test_dbus(start_daemon, new_socket, with_accounts, cleanup, account, permitted):
    socket = new_socket()
    bus = Bus(bus_beside(socket), prefix=with_accounts)
    cleanup.callback(bus.stop)
    bus.start()
    daemon = start_daemon(HOST, prefix=with_accounts, socket=socket)
    bus.wait_for_daemon()
    for method, (_, arguments) in EVERYTHING.items():
        if method in permitted:
            bus.call(*arguments, account=account)
        else:
            assert bus.error(*arguments, account=account) == ACCESS_DENIED, method
    assert bus.property("Paused", account=account) is False
    assert ".ResetSummary" in bus.output("introspect", NAME, OBJECT, account=account)
    assert_changed_only_if(daemon, "Add" in permitted)


def test_daemon_obeys_the_user_who_started_it(start_daemon):
    daemon = start_daemon(HOST, prefix=machine.AS_NOBODY)
    daemon.varlink(NOBODY).set_daemon("Interval=30ms")
    with refused(DENIED):
        daemon.varlink(STRANGER).set_daemon("Interval=40ms")
    assert daemon.control.call("Status")["interval"] == 0.03


def test_token_is_for_the_read_group_and_drop_ins_for_no_one_to_write(daemon):
    def may(account, test, path):
        return subprocess.run(["test", test, path], **account.identity).returncode == 0

    daemon.control.set_daemon("Interval=30ms")
    daemon.control.set_daemon("History=1min", save=True)
    assert [may(account, "-r", daemon.token_path) for account in (READER, STRANGER, NOBODY)] == [True, False, False]
    for path in (daemon.token_path, daemon.runtime_drop_in, daemon.saved_drop_in, daemon.saved_drop_in.parent):
        assert not any(may(account, "-w", path) for account in (READER, STRANGER, NOBODY)), path


def test_strangers_cannot_crowd_out_permitted_callers(daemon):
    reader = daemon.varlink(READER)
    reader.call("Status")
    strangers = []
    for _ in range(9):
        strangers.append(daemon.varlink(STRANGER))
        strangers[-1].call(f"{SERVICE}.GetInfo")
    assert strangers[0].receive() is None
    assert strangers[1].call(f"{SERVICE}.GetInfo")["version"] == reader.call("Status")["version"]
