"""Which changes outlive the daemon, and which the machine's boot."""

from pathlib import Path

import pytest

from support import machine
from support.varlink import refused

pytestmark = pytest.mark.privileged

GROUPS = "[Group host]\nEvents=cs\n[Group spare]\nEvents=migrations\n"
AS_CONFIGURED = {"host": ["cs"], "spare": ["migrations"]}


@pytest.fixture
def daemon(start_daemon):
    return start_daemon(GROUPS)


@pytest.fixture
def restart(start_daemon):
    def start_again(daemon):
        daemon.stop()
        return start_daemon(daemon.config, socket=daemon.socket)

    return start_again


@pytest.fixture
def reboot(start_daemon):
    """A boot empties the runtime directory."""

    def start_again(daemon):
        daemon.stop()
        return start_daemon(daemon.config)

    return start_again


def events(daemon):
    status = daemon.control.call("Status")
    assert status["config_errors"] == []
    return {name: list(group["events"]) for name, group in status["groups"].items()}


def make_changes(daemon, **options):
    daemon.control.add("added", "Events=faults software/config=3,name=switches/", **options)
    daemon.control.set("host", "Events+=cpu-clock", **options)
    daemon.control.remove("spare", **options)
    daemon.control.set_daemon("Interval=50ms", **options)


def assert_changed(daemon):
    assert events(daemon) == {"host": ["cs", "cpu-clock"], "added": ["faults", "switches"]}
    assert daemon.status()["interval"] == 0.05


def assert_as_configured(daemon):
    assert (events(daemon), daemon.status()["interval"]) == (AS_CONFIGURED, 0.02)


def test_change_lasts_until_reboot(daemon, restart, reboot):
    configuration = daemon.config.read_text()
    make_changes(daemon)
    assert daemon.config.read_text() == configuration and not daemon.saved_drop_in.exists()
    daemon = restart(daemon)
    assert_changed(daemon)
    assert_as_configured(reboot(daemon))


def test_saved_change_lasts_for_good(daemon, reboot):
    make_changes(daemon, save=True)
    assert_changed(daemon)
    assert_changed(reboot(daemon))


def test_change_is_on_disk_by_its_reply(daemon, restart):
    make_changes(daemon)
    daemon.kill()
    assert_changed(restart(daemon))


def test_temporary_change_and_pause_end_with_the_daemon(daemon, restart):
    make_changes(daemon, duration="1h")
    assert_changed(daemon)
    daemon.control.call("Pause", duration="1h")
    daemon = restart(daemon)
    assert_as_configured(daemon)
    assert daemon.status()["paused"] is False


@pytest.mark.parametrize("save", [False, True])
def test_deleting_the_drop_in_undoes_its_changes(daemon, save):
    make_changes(daemon, save=save)
    daemon.control.call("Reload")
    assert_changed(daemon)
    (daemon.saved_drop_in if save else daemon.runtime_drop_in).unlink()
    daemon.control.call("Reload")
    assert_as_configured(daemon)


def test_drop_ins_of_control_are_read_last(start_daemon, write_config, restart, reboot):
    daemon = start_daemon(write_config(GROUPS, {"zz-site.conf": "[Daemon]\nInterval=1\n"}))
    daemon.control.set_daemon("Interval=2", save=True)
    daemon.control.set_daemon("Interval=3")
    daemon.control.set_daemon("Interval=4", hold=True)
    daemon.control.call("Reload")
    assert daemon.status()["interval"] == 4
    daemon = restart(daemon)
    assert daemon.status()["interval"] == 3
    assert reboot(daemon).status()["interval"] == 2


def test_saved_value_takes_effect_over_an_earlier_runtime_one(daemon, restart):
    daemon.control.set_daemon("Interval=3")
    daemon.control.set_daemon("Interval=2", save=True)
    assert daemon.status()["interval"] == restart(daemon).status()["interval"] == 2


def test_saving_a_change_to_a_runtime_section_saves_all_of_it(daemon, reboot):
    cpu = machine.counted_cpus()[0]
    daemon.control.add("added", "Events=faults")
    daemon.control.add("unsaved", "Events=faults")
    daemon.control.set("added", f"CPUs={cpu}", save=True)
    daemon = reboot(daemon)
    assert events(daemon) == {**AS_CONFIGURED, "added": ["faults"]}
    assert daemon.group("added")["target"] == {"cpus": str(cpu)}


@pytest.mark.parametrize("key", ["Process", "Thread"])
def test_task_cannot_be_saved(daemon, key):
    with refused("Invalid", key):
        daemon.control.add("app", "Events=faults", f"{key}={daemon.pid}", save=True)
    daemon.control.add("app", "Events=faults", f"{key}={daemon.pid}")
    with refused("Invalid", key):
        daemon.control.set("app", "Events+=cs", save=True)
    assert not daemon.saved_drop_in.exists()


@pytest.mark.parametrize("path", sorted(Path(__file__).with_name("saved").glob("*.conf")), ids=lambda path: path.stem)
def test_drop_in_that_a_release_saved_is_still_read(start_daemon, write_config, reboot, path):
    """Each file is what that release wrote for make_changes(). Users have such files, so never edit one."""
    daemon = start_daemon(write_config(GROUPS, {"saved.conf": path.read_text()}))
    assert_changed(daemon)
    daemon.control.set_daemon("History=1min", save=True)
    assert_changed(reboot(daemon))


@pytest.mark.parametrize("hiding, adding", [({}, {"save": True}), ({"duration": "1h"}, {})])
def test_addition_shows_through_a_layer_that_replaces_the_list(daemon, hiding, adding):
    daemon.control.set("host", "Events=cpu-clock", **hiding)
    daemon.control.set("host", "Events+=faults", **adding)
    assert events(daemon)["host"] == ["cpu-clock", "faults"]


@pytest.mark.parametrize("hiding, adding, when", [({}, {"save": True}, "after a reboot"),
                                                  ({"duration": "1h"}, {}, "temporary changes end")])
def test_change_must_be_sound_without_the_layers_above_it(daemon, hiding, adding, when):
    daemon.control.set("host", "Events=cpu-clock", **hiding)
    with refused("Invalid", when):
        daemon.control.set("host", "Events+=context-switches", **adding)


def test_changes_to_a_deleted_section_do_not_block_a_reload(daemon):
    daemon.control.set("spare", "Publish=no")
    daemon.config.write_text("[Group host]\nEvents=cs\n")
    daemon.control.call("Reload")
    assert events(daemon) == {"host": ["cs"]}


def test_removal_can_be_saved_afterwards(daemon, reboot):
    daemon.control.remove("spare")
    daemon.control.remove("spare", save=True)
    assert events(reboot(daemon)) == {"host": ["cs"]}


def test_hand_edit_of_saved_changes_is_not_overwritten(daemon):
    daemon.control.add("first", "Events=faults", save=True)
    with daemon.saved_drop_in.open("a") as saved:
        saved.write("[Group by-hand]\nEvents=cpu-clock\n")
    with refused("Failed", "reload first"):
        daemon.control.add("second", "Events=major-faults", save=True)
    daemon.control.call("Reload")
    daemon.control.add("second", "Events=major-faults", save=True)
    assert {"first", "by-hand", "second"} <= set(events(daemon))


def test_changes_survive_another_spelling_of_the_path(daemon, start_daemon):
    make_changes(daemon)
    daemon.stop()
    directory = daemon.config.parent
    assert_changed(start_daemon(directory / ".." / directory.name / daemon.config.name, socket=daemon.socket))


@pytest.mark.parametrize("setting", ["Enabled=no", "ConditionCPU=none"])
def test_callers_cannot_gate_the_daemon_section(daemon, setting):
    with refused("Invalid", "in files alone"):
        daemon.control.set_daemon(setting)
