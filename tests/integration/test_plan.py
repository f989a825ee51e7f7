"""--check and its plan, for this machine and for the recorded sysfs of a two-socket Xeon."""

import json
import socket

import pytest

from support import machine
from support.sysfs import make_tree


@pytest.fixture
def xeon():
    return ("--sysfs", make_tree(None, "broadwell")[0])


def test_plan_has_targets_attrs_and_descriptors(plan):
    reply = plan("[Group scheduler]\nEvents=cs page-faults:u\n")
    group = reply["groups"]["scheduler"]
    cpus = group["target"]["cpus"]
    assert sorted(machine.parse_cpu_list(cpus)) == machine.counted_cpus()
    assert reply["descriptors"] == 2 * len(machine.counted_cpus())
    assert group["events"][0] == {
        "name": "cs", "metric": "perf_context_switches_total", "pmu": "software", "type": 1, "config": "0x3",
        "config1": "0x0", "config2": "0x0", "exclude_user": False, "exclude_kernel": False, "cpus": cpus}
    assert (group["events"][1]["exclude_user"], group["events"][1]["exclude_kernel"]) == (False, True)


def test_text_plan_names_groups_and_events(perfstatd, write_config):
    result = perfstatd("--check", "--config", write_config("[Group scheduler]\nEvents=migrations\n"))
    assert result.returncode == 0
    assert all(word in result.stdout for word in ("scheduler", "migrations", "0x4"))


def test_built_in_default_is_valid(perfstatd):
    result = perfstatd("--check", "--json")
    assert result.returncode == 0 and "preset-basic" in json.loads(result.stdout)["groups"]


def test_check_needs_neither_the_port_nor_the_target(plan):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        reply = plan(f"[Daemon]\nListen=127.0.0.1:{taken.getsockname()[1]}\n[Group app]\nEvents=cs\nProcess=4194303\n")
    assert reply["groups"]["app"]["target"] == {"process": 4194303}


def test_event_that_the_machine_lacks_is_no_fault(plan):
    [event] = plan("[Group fleet]\nEvents=absent_pmu/event=1/\n")["groups"]["fleet"]["events"]
    assert event["cause"] == "not-supported" and event["reason"] and event["remedy"] and "config" not in event


@pytest.mark.parametrize("text, expected", {
    "cycles:u": {"type": 0, "config": "0x0", "exclude_kernel": True, "metric": "perf_cycles_user_total"},
    "instructions:k": {"type": 0, "config": "0x1", "exclude_user": True, "cpus": "0-39"},
    "cycles/name=clocks/": {"type": 0, "name": "clocks", "metric": "perf_clocks_total"},
    "LLC-load-misses": {"type": 3, "config": "0x10002", "metric": "perf_llc_load_misses_total"},
    "dTLB-store-misses": {"type": 3, "config": "0x10103"},
    "r20d1": {"type": 4, "config": "0x20d1"},
    "cpu/event=0xd1,umask=0x20,name=l3_misses/": {"type": 4, "config": "0x20d1", "metric": "perf_l3_misses_total"},
    "cpu/event=0xc0,inv,cmask=16/u": {"config": "0x108000c0", "exclude_kernel": True},
    "cpu/mem-loads,ldlat=30/": {"config": "0x1cd", "config1": "0x1e"},
    "tsc": {"pmu": "msr", "type": 10, "config": "0x0"},
    "uncore_qpi_0/event=0x138/": {"type": 11, "config": "0x200038", "cpus": "0,10"},
    "power/energy-pkg/": {"type": 9, "config": "0x2", "cpus": "0,10", "metric": "perf_power_energy_pkg_joules_total"},
    "uncore_imc_0/cas_count_read/": {"config": "0x304", "metric": "perf_uncore_imc_0_cas_count_read_bytes_total"},
    "cstate_core/c6-residency/": {"type": 34, "cpus": "0-19"},
}.items(), ids=lambda value: value if isinstance(value, str) else "")
def test_event_is_encoded_from_sysfs(plan, xeon, text, expected):
    [event] = plan(f"[Group xeon]\nEvents={text}\n", *xeon)["groups"]["xeon"]["events"]
    assert {key: event[key] for key in expected} == expected


def test_snapshot_event_is_a_gauge(plan, xeon):
    [event] = plan("[Group xeon]\nEvents=msr/cpu_thermal_margin/\n", *xeon)["groups"]["xeon"]["events"]
    assert event["metric"].startswith("perf_msr_cpu_thermal_margin") and not event["metric"].endswith("_total")


def test_package_events_take_one_descriptor_a_package(plan, xeon):
    reply = plan("[Group xeon]\nEvents=cycles,cpu/event=0xd1,umask=0x20/,power/energy-pkg/\n", *xeon)
    assert reply["descriptors"] == 40 + 40 + 2


@pytest.mark.parametrize("text, hint", [("power/energy-pgk/", "energy-pkg"), ("cpu/evnet=0x3c/", '"event'),
                                        ("cpu/umask=0x100/", "umask")])
def test_misspelt_alias_or_term_is_a_fault(perfstatd, write_config, xeon, text, hint):
    result = perfstatd("--check", "--config", write_config(f"[Group xeon]\nEvents={text}\n"), *xeon)
    assert result.returncode == 1 and hint in result.stderr


def test_clocks_have_no_mode_in_their_family(plan):
    [event] = plan("[Group g]\nEvents=task-clock:u")["groups"]["g"]["events"]
    assert event["metric"] == "perf_task_clock_seconds_total"


def test_alias_of_another_vendor_drops_out_alone(plan):
    events = plan("[Group g]\nEvents=cs topdown-retiring mem-loads")["groups"]["g"]["events"]
    assert [event["name"] for event in events] == ["cs", "topdown-retiring", "mem-loads"]
