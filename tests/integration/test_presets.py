"""The plans that presets come to on other machines, held against perf's event tables and libpfm4's."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from support import machine
from support.prometheus import check_rules
from support.sampling import newer_perf
from support.sysfs import MACHINES, make_tree

CONFIG = Path(__file__).parents[2] / "config"
LEVEL_1 = {f"topdown_{name}" for name in ("retiring", "bad_speculation", "frontend_bound", "backend_bound")}
ALL = ["broadwell", *MACHINES]


@pytest.fixture
def plan_for(plan, tmp_path):
    def check(name, text):
        tree, cpu = make_tree(tmp_path / name, name)
        return plan(text, "--sysfs", tree, "--cpu", cpu)

    return check


def events_of(reply):
    return {event["name"]: event for group in reply["groups"].values() for event in group["events"]}


def metrics_of(reply):
    return {name for group in reply["groups"].values() for name in group["metrics"]}


# Each event of the preset, and its name in the vendor's tables.
VENDOR_NAMES = {
    "skylake": {"topdown-slots-issued": "UOPS_ISSUED.ANY", "topdown-slots-retired": "UOPS_RETIRED.RETIRE_SLOTS",
                "topdown-fetch-bubbles": "IDQ_UOPS_NOT_DELIVERED.CORE"},
    "icelake": {"slots": "TOPDOWN.SLOTS"},
    "sapphirerapids": {"slots": "TOPDOWN.SLOTS"},
    "zen4": {"ops_retired": "ex_ret_ops", "ops_dispatched": "de_src_op_disp.all",
             "slots_without_ops": "de_no_dispatch_per_slot.no_ops_from_frontend",
             "slots_stalled": "de_no_dispatch_per_slot.backend_stalls"},
}
VENDOR_NAMES["broadwell"] = VENDOR_NAMES["skylake"]


def perfs_encodings(tmp_path, name, event):
    """{(type, config)} that perf asks the kernel for."""
    tree, cpu = make_tree(tmp_path / name, name)
    view = tmp_path / "view"
    if not view.exists():  # perf looks in both places
        (view / "devices").mkdir(parents=True)
        (view / "bus").symlink_to(tree / "bus")
        for entry in (*(tree / "bus/event_source/devices").iterdir(), tree / "devices/system"):
            (view / "devices" / entry.name).symlink_to(entry)
    log = subprocess.run([newer_perf(), "stat", "-vv", "-a", "-e", event, "true"], capture_output=True, text=True,
                         env={**os.environ, "SYSFS_PATH": view,
                              "PERF_CPUID": cpu + "-4" * cpu.startswith("Gen")}).stderr
    found = {(int((re.search(r"^  type +(\d+)", attr, re.M) or (0, 0))[1]), (re.search(r"^  config +(\w+)", attr, re.M)
                                                                             or (0, "0x0"))[1])
             for attr in log.split("perf_event_attr:")[1:]}
    assert found, log
    return found


def our_encodings(event):
    return {(one["type"], one["config"]) for one in event.get("encodings", {"": event}).values()}


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="perf has the tables of its own architecture alone")
@pytest.mark.privileged
@pytest.mark.parametrize("name", ALL)
def test_presets_ask_for_what_perf_would(plan_for, tmp_path, name):
    reply = plan_for(name, "[Daemon]\nPresets=topdown\n")
    events = events_of(reply)
    assert LEVEL_1 <= metrics_of(reply) and not any("cause" in event for event in events.values())
    for ours, vendors in VENDOR_NAMES.get(name, {}).items():
        assert our_encodings(events[ours]) == perfs_encodings(tmp_path, name, vendors), ours
    for ours, event in events.items():
        alias = {"small_retiring": "topdown-retiring", "small_frontend": "topdown-fe-bound",
                 "small_backend": "topdown-be-bound"}.get(ours, ours)
        if event["type"] != 0 and name != "zen4":
            assert our_encodings(event) <= perfs_encodings(tmp_path, name, f"{event['pmu']}/{alias}/"), ours


@pytest.mark.parametrize("name, pairs", {
    "broadwell": VENDOR_NAMES["skylake"],
    "skylake": VENDOR_NAMES["skylake"],
    "icelake": {"slots": "TOPDOWN.SLOTS"},
    "sapphirerapids": {"slots": "TOPDOWN.SLOTS"},
    "zen4": {"ops_retired": "RETIRED_OPS", "slots_stalled": "DISPATCH_STALLS_1.BE_STALLS",
             "slots_without_ops": "DISPATCH_STALLS_1.FE_NO_OPS"},
}.items())
def test_presets_agree_with_libpfm(plan_for, name, pairs):
    ours = events_of(plan_for(name, "[Daemon]\nPresets=topdown\n"))
    theirs = events_of(plan_for(name, f"[Group g]\nEvents={' '.join(pairs.values())}\n"))
    assert {key: ours[key]["config"]
            for key in pairs} == {key: theirs[value].get("config")
                                  for key, value in pairs.items()}


def test_vendor_names(plan_for, perfstatd, write_config):
    text = "[Group g]\nEvents=MEM_LOAD_RETIRED.L3_MISS:u\n"
    [event] = events_of(plan_for("skylake", text)).values()
    assert (event["type"], event["config"], event["exclude_kernel"]) == (4, "0x20d1", True)
    assert event["metric"] == "perf_mem_load_retired_l3_miss_user_total"
    assert "for this CPU" in events_of(plan_for("zen4", text))["MEM_LOAD_RETIRED.L3_MISS:u"]["reason"]
    result = perfstatd("--check", "--config", write_config(text.replace("MISS", "MIS")))
    assert result.returncode == 1 and "for any CPU" in result.stderr


def test_libpfm_is_loaded_when_a_search_needs_it(start_daemon):
    daemon = start_daemon(None, prefix=("env", "LIBPFM_FORCE_PMU=skl"))
    daemon.json("events")
    assert "libpfm" not in Path(f"/proc/{daemon.pid}/maps").read_text()
    found = {event["name"]: event for event in daemon.json("events", match="missed L3")["events"]}
    assert any(name.startswith("MEM_LOAD") and event["kind"] == "vendor" and "missed L3" in event["description"]
               for name, event in found.items()), found


@pytest.mark.parametrize("spelling", ["uncore_imc_*/cas_count_read/", "uncore_imc/cas_count_read/", "cas_count_read"])
def test_wildcard_opens_every_box(plan_for, spelling):
    reply = plan_for("broadwell", f"[Group g]\nEvents={spelling}\n")
    [event] = events_of(reply).values()
    assert list(event["encodings"]) == [f"uncore_imc_{number}" for number in range(5)]
    assert len({one["type"] for one in event["encodings"].values()}) == 5
    assert (event["cpus"], reply["descriptors"]) == ("0,10", 10)
    assert event["metric"] == "perf_uncore_imc_cas_count_read_bytes_total"


def test_each_core_type_has_its_own_code(plan_for):
    events = events_of(plan_for("alderlake", "[Group g]\nEvents=cycles mem-loads slots\n"))
    assert events["cycles"]["encodings"] == {"atom": {"type": 0, "config": "0xa00000000"},
                                             "core": {"type": 0, "config": "0x400000000"}}
    assert events["mem-loads"]["encodings"] == {"atom": {"type": 10, "config": "0x5d0"},
                                                "core": {"type": 4, "config": "0x1cd"}}
    assert events["slots"]["cpus"] == "0-1,4-5"


@pytest.mark.parametrize("name", ALL)
def test_the_default_never_takes_turns(plan_for, name):
    reply = plan_for(name, (CONFIG / "default.conf").read_text())
    counters = reply["counters"]
    assert counters["assumed"] and counters["used"] <= counters["general"] - 1
    assert {group.get("coverage", 1) for group in reply["groups"].values()} == {1}
    assert {"ipc", "frequency_hertz"} <= set(reply["groups"]["preset-basic"]["metrics"])
    assert reply["groups"]["preset-tlb"]["cause"] == "no-room"
    assert ("dram_read_bytes_per_second" in metrics_of(reply)) == (name not in ("alderlake", "neoverse"))
    if name in ("icelake", "sapphirerapids"):
        assert LEVEL_1 <= metrics_of(reply) and "ipc" in reply["groups"]["preset-units"]["metrics"]


def test_presets_share_events_and_take_turns_only_when_they_must(plan_for):
    [group] = plan_for("icelake", "[Daemon]\nPresets=basic branch tlb\n")["groups"].values()
    assert [event["name"] for event in group["events"]].count("instructions") == 1 and group["coverage"] == 1
    narrow = "[Daemon]\nPresets=tlb cache\n[Metric m]\nExpression=MEM_LOAD_RETIRED.L3_MISS / instructions\n"
    assert [group["coverage"] < 1 for group in plan_for("icelake", narrow)["groups"].values()] == [True, True]
    groups = plan_for("skylake", "[Daemon]\nPresets=basic branch tlb cache\n")["groups"].values()
    assert len(groups) > 1 and all(0 < group["coverage"] < 1 for group in groups)
    for group in groups:
        assert {name for names in group["metrics"].values() for name in names} <= {e["name"] for e in group["events"]}


def test_reserve_and_the_users_own_groups_push_optional_presets_out(plan_for):
    def has_branches(more):
        return "branch_mpki" in metrics_of(plan_for("skylake", f"[Daemon]\nPresets=basic? branch?\n{more}\n"))

    assert has_branches("") and not has_branches("Reserve=2") and not has_branches("[Group g]\nEvents=r1")
    assert has_branches("Reserve=4\nPresets=branch") and not has_branches("Presets=-branch")


def test_a_preset_applies_to_a_target(plan_for):
    groups = plan_for("zen4", "[Group db]\nPresets=topdown cache\nCgroups=/system.slice/db.service\n")["groups"]
    assert list(groups) == ["db", "db.2", "db.3"] and LEVEL_1 <= set(groups["db"]["metrics"])
    assert all(group["target"]["cgroups"] == "/system.slice/db.service" for group in groups.values())


@pytest.mark.parametrize("preset", sorted(path.stem for path in CONFIG.glob("presets/*.conf")))
@pytest.mark.parametrize("name", ["sapphirerapids", "zen4", "neoverse"])
def test_a_copy_of_a_preset_gives_the_same(plan_for, name, preset):
    named = plan_for(name, f"[Daemon]\nPresets={preset}\n")
    copied = plan_for(name, (CONFIG / f"presets/{preset}.conf").read_text())
    assert metrics_of(copied) == metrics_of(named)
    assert set(events_of(copied)) == {event for event in events_of(named) if not event.startswith("preset-")}


@pytest.mark.parametrize("path, text", [("uncore_imc_1/cpumask", ""), ("uncore_imc_1/cpumask", "x-"),
                                        ("uncore_imc_1/type", "many"), ("uncore_imc_0/type", "")])
def test_a_broken_pmu_costs_itself_alone(plan, tmp_path, path, text):
    tree, cpu = make_tree(tmp_path, "icelake")
    (tree / "bus/event_source/devices" / path).write_text(text)
    events = events_of(plan("[Daemon]\nPresets=memory-bandwidth power\n", "--sysfs", tree, "--cpu", cpu))
    assert len(events["dram_read"]["encodings"]) == 1 and "cause" not in events["power/energy-pkg/"]


def test_a_preset_that_the_machine_lacks_is_refused_for_a_group(start_daemon, programs):
    if machine.has_hardware_pmu():
        pytest.skip("needs a machine without a PMU")
    daemon = start_daemon("")
    result = subprocess.run(
        [programs / "perfstatctl", "--socket", daemon.socket, "add", "group", "db", "Presets=topdown"],
        capture_output=True, text=True)
    assert result.returncode == 1 and "preset topdown has no events" in result.stderr


@pytest.mark.tools("promtool")
def test_node_exporters_30_names(plan_for, tmp_path):
    families = [
        event["metric"] for event in events_of(plan_for("skylake", "[Daemon]\nPresets=node-exporter\n")).values()
    ]
    rules = (CONFIG / "rules/node-exporter.yml").read_text()
    pairs = re.findall(r"record: (\w+)\n.*\((perf_\w+)\)", rules)
    assert sorted(family for _, family in pairs) == sorted(families) and len(dict(pairs)) == 30
    check_rules(tmp_path, rules, {f'{family}{{cpu="3"}}': str(number) for number, (_, family) in enumerate(pairs)},
                {f'{old}{{cpu="3"}}': number for number, (old, _) in enumerate(pairs)}, "0m")


def test_text_plan_says_what_it_assumes(perfstatd, tmp_path):
    tree, cpu = make_tree(tmp_path, "zen4")
    text = perfstatd("--check", "--sysfs", tree, "--cpu", f"{cpu}-1").stdout
    reply = json.loads(perfstatd("--check", "--json", "--sysfs", tree, "--cpu", cpu).stdout)
    assert f"{cpu}, assumed to have 5 general counters free" in text and "expected coverage: 100%" in text
    assert reply["series"] == (4 + 3 + 2) * (2 + 2) + (1 + 2 + 2) * 2  # events with their times, and metrics
    assert f"{reply['series']} series" in text and f"{reply['descriptors']} descriptors" in text
