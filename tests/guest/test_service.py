"""The installed units under systemd as PID 1. service.sh acts, in one boot for each kernel, and these tests judge."""

import json
import re

import pytest

from support.replies import total
from support.sampling import assert_split
from support.workload import CALLS, PROCESS_CALLS_FAMILY

pytestmark = pytest.mark.tools("systemctl", "dbus-daemon", "dbus-send", "curl", "setpriv")

CAP_DAC_READ_SEARCH = 1 << 2
CAP_SYS_ADMIN = 1 << 21
CAP_PERFMON = 1 << 38
CAP_BPF = 1 << 39
FOR_SYMBOLS = 1 << 19 | 1 << 34 | 1 << 40  # CAP_SYS_PTRACE, CAP_SYSLOG, CAP_CHECKPOINT_RESTORE
SECCOMP_FILTER = "2"

ADMIN, READER, STRANGER = "operator1", "reader1", "stranger1"


def uid(service, user):
    return service.fields("users", ":")[user].split(":")[1]


def counting_groups(service, name):
    return {group for group, status in service.json(name)["groups"].items() if status["state"] == "counting"}


def journal(service):
    return [json.loads(line) for line in service.text("journal").splitlines()]


def assert_same_run(service, earlier, later):
    before, after = service.fields(earlier), service.fields(later)
    assert (after["ActiveState"], after["MainPID"]) == ("active", before["MainPID"])


def test_probes_and_cgroup_rows_are_added_and_removed(service):
    probes = service.json("probes")["probes"]
    assert (probes["calls"]["hits"], probes["calls"]["kept"], service.json("probe-samples")["samples"]) == (111, 56, 56)
    assert (probes["signals"]["hits"], probes["signals"]["values"]) == (2, {"41": 1})
    rows = service.group("probes", "own-units")["rows"]
    assert [row["counts"][CALLS] for row in rows if row.get("unit") == "caller.service"] == [7]
    assert service.json("no-probes")["probes"] == {} and "own-units" not in service.json("no-probes")["groups"]


def test_starts_and_counts_tracepoints(service):
    unit = service.fields("started")
    assert (unit["ActiveState"], unit["SubState"], unit["UnitFileState"]) == ("active", "running", "enabled")
    assert unit["StatusText"]
    assert total(service.json("counted"), "task", CALLS) == 1000
    # A container's CPUs are the whole machine's.
    assert total(service.json("counted"), "host", CALLS) >= 1000
    assert "sched:sched_wakeup" in {event["name"] for event in service.json("events")["events"]}
    assert service.outcome("http-socket").output == "inactive"


def test_profiles_another_users_unit_with_its_symbols_and_the_kernels(service):
    assert service.json("profile-status")["samplers"]["preset-profile"]["state"] == "sampling"
    assert_split(service.json("profile"), share=0.2)  # an emulated clock is slow to read
    kernel = [row["function"] for row in service.json("profile-all")["rows"] if row["file"] == "[kernel.kallsyms]"]
    assert "do_syscall_64" in kernel
    assert "heavy" in service.output("bus-top")


def test_default_counts_every_service(service):
    assert service.group("profile-status", "preset-units")["state"] == "counting"
    used = {row.get("unit"): row["counts"]["cpu-clock"] for row in service.group("units", "preset-units")["rows"]}
    assert used["burner.service"] == pytest.approx(1.5e9, rel=0.5) and used["perfstatd.service"] > 0


def test_daemon_has_its_own_user_and_no_capability(service):
    process = service.fields("daemon", ":")
    assert set(process["Uid"].split()) == {uid(service, "perfstatd")}
    assert {int(process[kind], 16) for kind in ("CapInh", "CapPrm", "CapEff", "CapBnd", "CapAmb")} == {0}
    assert (process["NoNewPrivs"], process["Seccomp"]) == ("1", SECCOMP_FILTER)


def test_opener_keeps_only_what_this_kernel_asks_for(service):
    process = service.fields("opener", ":")
    assert set(process["Uid"].split()) == {uid(service, "perfstatd-opener")}
    assert (process["NoNewPrivs"], process["Seccomp"]) == ("1", SECCOMP_FILTER)
    assert service.output("opener-socket") == "perfstatd 600"
    needed = FOR_SYMBOLS | CAP_PERFMON | CAP_BPF | CAP_DAC_READ_SEARCH
    if service.has_debian_kernel:
        assert service.json("paranoid") == 3
        needed |= CAP_SYS_ADMIN
    elif service.json("paranoid") > 2:
        pytest.skip("needs kernel.perf_event_paranoid of 2 or less")
    assert int(process["CapPrm"], 16) == int(process["CapEff"], 16) == needed
    assert int(process["CapAmb"], 16) & ~needed == 0


@pytest.mark.parametrize("unit, limit", [("perfstatd", 2.0), ("perfstatd-opener", 3.5)])
def test_security_score(service, unit, limit):
    score = re.search(r"Overall exposure level for \S+ ([\d.]+)", service.output(f"security-{unit}"))
    assert float(score[1]) <= limit


def test_units_verify(service):
    assert "perfstatd" not in service.output("verify")


def test_reload_takes_effect_before_it_returns(service):
    service.output("good-reload")
    assert "added" in counting_groups(service, "good-reload-status")


def test_faulty_reload_fails_and_the_old_configuration_runs_on(service):
    assert service.outcome("bad-reload").status != 0
    assert service.json("bad-reload-status")["groups"].keys() == service.json("good-reload-status")["groups"].keys()
    assert {"host", "task", "added"} <= counting_groups(service, "bad-reload-status")
    assert_same_run(service, "before-reload-unit", "bad-reload-unit")
    assert any("faulty.conf:2" in entry["MESSAGE"] for entry in journal(service))


def test_totals_outlast_reloads_and_sighup(service):
    assert_same_run(service, "before-reload-unit", "after-reload-unit")
    service.metrics("after-reload").assert_none_fell_since(service.metrics("before-reload"))
    assert service.metrics("after-reload").sum(PROCESS_CALLS_FAMILY) == 1000 + 111


@pytest.mark.parametrize("transport, refusal", [("varlink", "perfstatd-(admin|read)"), ("bus", r"Error\.AccessDenied")],
                         ids=["varlink", "bus"])
def test_access_follows_the_groups(service, transport, refusal):
    for action, permitted in (("read", {"root", ADMIN, READER}), ("change", {"root", ADMIN})):
        for user in ("root", ADMIN, READER, STRANGER):
            status, output = service.outcome(f"{transport}-{action}-{user}")
            assert (status == 0) == (user in permitted), f"{action} as {user}: {output}"
            assert status == 0 or re.search(refusal, output)


def test_bus_policy_lets_the_daemon_own_its_name_and_serve(service):
    assert f"UID={uid(service, 'perfstatd')}" in service.output("bus-owner").splitlines()
    assert service.output("bus-property") == "t 200000"
    service.output("bus-add")
    assert "from-bus" in counting_groups(service, "bus-added")


def test_token_is_for_the_read_group(service):
    assert service.output(f"token-{READER}") == service.output("token-root")
    assert "Permission denied" in service.outcome(f"token-{STRANGER}").output


def test_key_file_in_a_private_directory_is_read(service):
    service.output("keys-reload")
    assert [service.output(name) for name in ("without-token", "fleet-token", "own-token")] == ["401", "200", "200"]


def test_counting_outlasts_the_opener(service):
    before, after = service.metrics("before-death"), service.metrics("after-death")
    assert after.event_series().keys() == before.event_series().keys()
    after.assert_none_fell_since(before)
    assert after.sum(PROCESS_CALLS_FAMILY) == before.sum(PROCESS_CALLS_FAMILY) + 200
    service.output("add-after-death")
    assert {"after-death", "task"} <= counting_groups(service, "after-death-status")
    assert_same_run(service, "before-death-unit", "after-death-unit")


@pytest.mark.parametrize("reply, kept", [
    ("restarted", {"until-reboot", "for-good"}),
    ("stopped-and-started", {"until-reboot", "for-good"}),
    ("run-emptied", {"for-good"}),
], ids=["restart", "stop", "reboot"])
def test_changes_last_as_long_as_promised(service, reply, kept):
    assert counting_groups(service, reply) & {"until-reboot", "for-good", "for-a-while"} == kept


def test_token_outlasts_restarts(service):
    assert service.text("token-after") == service.text("token-before") != ""


def test_stops_cleanly(service):
    unit = service.fields("stopped-unit")
    assert (unit["ActiveState"], unit["Result"]) == ("inactive", "success")


def test_control_socket_starts_the_service(service):
    assert service.fields("before-control-unit")["ActiveState"] == "inactive"
    assert "host" in service.output("activated-by-control")


def test_http_socket_starts_the_service(service):
    assert service.fields("before-http-unit")["ActiveState"] == "inactive"
    assert "host" in counting_groups(service, "activated-by-http")


def test_http_socket_replaces_the_default_listener_and_joins_explicit_ones(service):
    assert [service.output(name) for name in ("low-port", "low-port-beside", "explicit-port")] == ["ok"] * 3
    assert service.outcome("default-port").status != 0


def test_watchdog_restarts_a_stopped_daemon(service):
    before, after = service.fields("before-watchdog-unit"), service.fields("after-watchdog-unit")
    assert (before["NRestarts"], after["NRestarts"]) == ("0", "1")
    assert after["MainPID"] != before["MainPID"]
    assert [entry["UNIT_RESULT"] for entry in journal(service)
            if entry.get("UNIT") == "perfstatd.service" and "UNIT_RESULT" in entry] == ["watchdog"]
    assert "host" in counting_groups(service, "after-watchdog")


def test_running_daemon_feeds_the_watchdog(service):
    first, second = (int(service.fields(name)["WatchdogTimestampMonotonic"]) for name in ("started", "fed-unit"))
    assert second > first
    assert_same_run(service, "started", "fed-unit")


def test_journal_records_who_changed_what(service):
    [entry] = [entry for entry in journal(service)
               if entry.get("PERFSTATD_METHOD") == "Add" and "from-bus" in entry["MESSAGE"]]
    assert entry["PERFSTATD_CALLER_UID"] == uid(service, ADMIN)
    assert int(entry["PERFSTATD_CALLER_PID"]) > 1
    assert (entry["_TRANSPORT"], entry["SYSLOG_IDENTIFIER"]) == ("journal", "perfstatd")
    reloaders = {entry.get("PERFSTATD_CALLER_UID") for entry in journal(service)
                 if entry.get("PERFSTATD_METHOD") == "Reload"}
    assert {"0", uid(service, ADMIN)} <= reloaders
