"""The two processes: who they are, what they hold, and how they end."""

import os
import signal

import pytest

from support import accounts, machine, processes
from support.waiting import PATIENCE_SECONDS

pytestmark = pytest.mark.privileged

HOST = "[Group host]\nEvents=cs"
CAP_CHOWN = 1 << 0
CAP_DAC_OVERRIDE = 1 << 1
CAP_DAC_READ_SEARCH = 1 << 2
CAP_SYS_ADMIN = 1 << 21
CAP_PERFMON = 1 << 38
CAP_BPF = 1 << 39
FOR_SYMBOLS = 1 << 19 | 1 << 34 | 1 << 40  # CAP_SYS_PTRACE, CAP_SYSLOG, CAP_CHECKPOINT_RESTORE


def capabilities(status, kind):
    return int(status[f"Cap{kind}"][0], 16)


def assert_powerless(pid, account):
    for status in processes.thread_statuses(pid):
        assert (status["Uid"], status["Gid"]) == ([str(account.uid)] * 4, [str(account.gid)] * 4)
        assert set(status["Groups"]) <= {str(account.gid)}
        assert [capabilities(status, kind) for kind in ("Inh", "Prm", "Eff", "Amb")] == [0] * 4
        assert status["NoNewPrivs"] == ["1"]


@pytest.mark.parametrize("account", [accounts.NOBODY, accounts.SERVICE_USER], ids=lambda account: account.name)
def test_daemon_gives_up_root(start_daemon, tmp_path, account):
    prefix = (*accounts.with_accounts(tmp_path, {*accounts.USERS, account}), "setpriv", "--groups=0,4")
    daemon = start_daemon(HOST, prefix=prefix)
    daemon.control.add("added", "Events=cpu-clock")
    assert daemon.count("added", "cpu-clock") > 0
    assert_powerless(daemon.pid, account)


def test_user_stays_that_user_and_the_opener_alone_keeps_a_capability(start_daemon):
    if machine.paranoid_level() > 2:
        pytest.skip("needs kernel.perf_event_paranoid of 2 or less")
    user = accounts.STRANGER
    daemon = start_daemon(HOST, prefix=("setpriv", f"--reuid={user.uid}", f"--regid={user.gid}", "--clear-groups",
                                        "--inh-caps=+perfmon,+chown", "--ambient-caps=+perfmon,+chown"))
    assert daemon.count("host", "cs") > 0
    assert_powerless(daemon.pid, user)
    for status in processes.thread_statuses(daemon.opener_pid()):
        assert (status["Uid"], capabilities(status, "Prm")) == ([str(user.uid)] * 4, CAP_PERFMON)


def test_opener_keeps_only_what_it_needs(start_daemon):
    daemon = start_daemon(HOST)
    needed = FOR_SYMBOLS | CAP_PERFMON | CAP_BPF | CAP_DAC_READ_SEARCH | CAP_DAC_OVERRIDE | CAP_CHOWN
    needed |= CAP_SYS_ADMIN if machine.paranoid_level() > 2 else 0
    for status in processes.thread_statuses(daemon.opener_pid()):
        assert status["Uid"] == ["0"] * 4
        assert capabilities(status, "Prm") == capabilities(status, "Eff") == needed


def test_opener_holds_no_event_and_none_of_the_daemons_sockets(start_daemon):
    daemon = start_daemon(HOST)
    daemon.control.call("Reload")
    held = set(processes.descriptors(daemon.opener_pid()).values())
    sockets = {target for target in held if target.startswith("socket:")}
    assert processes.PERF_EVENT not in held and len(sockets) == 1
    assert not sockets & set(processes.descriptors(daemon.pid).values())


def test_configuration_that_only_root_may_read_reloads(start_daemon, tmp_path):
    config = tmp_path / "private.conf"
    config.write_text(HOST)
    config.chmod(0o600)
    daemon = start_daemon(config)
    config.write_text("[Group later]\nEvents=cs")
    daemon.control.call("Reload")
    assert list(daemon.status()["groups"]) == ["later"]


def test_opener_exits_when_the_daemon_is_killed(start_daemon):
    daemon = start_daemon(HOST)
    with processes.expected_to_exit([daemon.opener_pid()]):
        daemon.kill()


def test_daemon_exits_when_the_opener_is_killed(start_daemon):
    daemon = start_daemon(f"Interval=1h\n{HOST}")
    daemon.expected_status = 1
    os.kill(daemon.opener_pid(), signal.SIGKILL)
    assert daemon.process.wait(PATIENCE_SECONDS) == 1
    assert "opener" in daemon.log().splitlines()[-1]


def test_signals_to_both_processes_act_as_on_the_daemon_alone(start_daemon):
    """A terminal signals the whole process group."""
    daemon = start_daemon(HOST)
    os.kill(daemon.opener_pid(), signal.SIGHUP)
    assert daemon.hang_up().startswith("Reloaded")
    os.kill(daemon.opener_pid(), signal.SIGINT)
    daemon.stop(signal.SIGINT)
