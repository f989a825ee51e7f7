"""Memory samples: a recording of real PEBS, generated ones beside perf, and live page faults."""

import json
import os
import random
import re
from collections import Counter
from dataclasses import replace

import pytest

from support.data_sources import (HITM, L1_LOAD, L1_STORE, LOCKED, NO_ACCESS, STORE, TLB_MISS, memory_events, source)
from support.perf_data import BASIC, WEIGHT, WEIGHT_STRUCT, Event, Recording
from support.prometheus import Prometheus
from support.sampling import WORKLOADS, build_id, expectations, run, shared_recording, symbol_addresses
from support.waiting import wait_for

CODE, HEAP, SHARED = 0x5500_0000_0000, 0x5600_0000_0000, 0x7f00_0000_0000
with_perf = pytest.mark.tools("perf")

# What arch/x86/events/intel/ds.c and amd/ibs.c give for a load, with our level and a word of perf's name for it.
INTEL = [
    ("miss l3 L3", "unknown", "L3 miss"), ("hit l1 L1 none", "l1", "L1"), ("hit lfb LFB none", "lfb", "LFB"),
    ("hit l2 L2 none", "l2", "L2"), ("hit l3 L3 none", "l3", "L3"), ("hit l3 L3 absent", "l3", "L3"),
    ("hit l3 L3 clean", "l3", "L3"), ("hit l3 L3 hitm", "peer_cache", "L3"),
    ("hit cache1 remote L3 clean", "remote_cache", "Remote"), ("hit cache1 remote L3 hitm", "remote_cache", "Remote"),
    ("hit ram RAM clean", "local_dram", "RAM"), ("hit ram1 remote L3 clean", "remote_dram", "Remote"),
    ("hit ram RAM none absent", "local_dram", "RAM"), ("hit ram1 RAM remote none absent", "remote_dram", "Remote"),
    ("hit io NA none", "uncached", "I/O"), ("hit unc NA none", "uncached", "Uncached")]
SKYLAKE_ON = [
    ("hit L4 clean", "l4", "L4"), ("hit L4 remote clean", "remote_cache", "Remote"), ("hit PMEM clean", "cxl", "PMEM"),
    ("hit PMEM remote clean", "cxl", "PMEM"), ("hit RAM remote none", "remote_dram", "Remote"),
    ("hit ANY remote fwd", "remote_cache", "Remote"), ("hit ANY remote hitm", "remote_cache", "Remote"),
    ("hit l3 L3 fwd", "peer_cache", "L3"), ("hit RAM none", "local_dram", "RAM"),
    ("hit RAM remote fwd", "remote_dram", "Remote"), ("hit RAM remote hitm", "remote_dram", "Remote"),
    ("hit MHB none", "lfb", ""), ("hit MSC none", "l4", ""), ("hit unc UNC none", "uncached", "")]
AMD = [
    ("hit l3 cache1 ANY node", "l3", "Any cache"), ("hit l3 L3", "l3", "L3"), ("hit l3 L3 hitm", "peer_cache", "L3"),
    ("hit cache1 ANY remote node hitm", "peer_cache", "same node"),
    ("hit cache2 ANY remote socket", "remote_cache", "same socket"), ("hit ram RAM", "local_dram", "RAM"),
    ("hit ram1 RAM remote socket", "remote_dram", "RAM"), ("PMEM", "cxl", "PMEM"), ("CXL", "cxl", "CXL"),
    ("CXL remote socket", "cxl", "CXL"), ("hit io IO", "uncached", "I/O"), ("na NA", "unknown", "N/A")]
BEFORE_NUMBERS = [(" ".join(word for word in text.split() if word.islower() and word != "remote"), level, name)
                  for text, level, name in INTEL]


def new_recording(weight=WEIGHT, pids=(7,), **fields):
    recording = Recording(memory_events(weight), **fields)
    for pid in pids:
        recording.comm(pid, "app")
        recording.mmap(pid, CODE, 0x1000, "/nowhere/app", inode=3)
        recording.mmap(pid, HEAP, 1 << 30, "[heap]", HEAP, executable=False)
        recording.mmap(pid, SHARED + pid * 0x1000, 0x1000, "/dev/shm/table", inode=9, executable=False, shared=True)
    return recording


def test_public_recording_gives_perfs_figures(reader):
    name = "intel-skylake-sp-pebs-latency-struct.data"
    found, expected = reader.json(shared_recording(name), "memory"), expectations()[name]
    assert (found["samples"], found["latency_cycles"]) == (expected["samples"], expected["weight_sum"])
    assert {level: {"samples": sums["samples"], "weight": sums["latency_cycles"]}
            for level, sums in found["levels"].items()} == {
        re.match(r"\w+", label)[0].lower(): sums for label, sums in expected["mem_levels"].items()}
    assert (found["min_latency"], found["locked"], found["tlb_misses"], found["latency_of"]) == (64, 2, 1, "use")


@with_perf
@pytest.mark.parametrize("weight", [WEIGHT, WEIGHT_STRUCT], ids=["plain", "struct"])
@pytest.mark.parametrize("table", [INTEL, SKYLAKE_ON, AMD, BEFORE_NUMBERS], ids=["intel", "skylake", "amd", "old"])
def test_every_data_source_beside_perf(reader, tmp_path, weight, table):
    recording, instruction_latency = new_recording(weight), (999 << 32) * (weight == WEIGHT_STRUCT)
    for index, (text, _, _) in enumerate(table):
        for _ in range(index + 1):
            recording.access(7, CODE, HEAP + index, source(text), instruction_latency + 31 + 50 * index)
    for text in ("hit l1", "miss l1", "na", "hit L2", "miss l3 L3"):
        recording.access(7, CODE, HEAP + 999, source(text, STORE), event=1)
    path = recording.write(tmp_path / "a")

    expected = {}
    for line in run("perf", "script", "-i", path, "-F", "addr,data_src,weight").splitlines():
        if "OP LOAD" in line:
            _, level, name = table[int(line.split()[0], 16) - HEAP]
            assert name in line
            expected.setdefault(level, Counter()).update(samples=1, latency_cycles=int(line.split()[-1]),
                                                         hitm="HitM" in line)
    found = reader.json(path, "memory")
    assert {level: {key: sums[key] for key in ("samples", "latency_cycles", "hitm")}
            for level, sums in found["levels"].items()} == {level: dict(sums) for level, sums in expected.items()}
    assert (found["stores"], found["samples"]) == (5, found["loads"] + 5)


def test_percentiles_nodes_and_flags(reader, tmp_path):
    recording, chance = new_recording(nodes=2), random.Random(1)
    latencies = sorted(int(chance.lognormvariate(5, 1)) for _ in range(3000))
    for latency in latencies:
        recording.access(7, CODE, HEAP, source("hit ram RAM") | TLB_MISS, latency)
    recording.access(7, CODE + 1, HEAP, source("hit RAM remote") | LOCKED, 900, cpu=3)
    recording.access(7, CODE, 0, NO_ACCESS)
    path = recording.write(tmp_path / "a")
    found = reader.json(path, "memory")
    dram = found["levels"]["local_dram"]
    assert [dram["p50"], dram["p90"], dram["p99"]] == pytest.approx([latencies[i] for i in (1499, 2699, 2969)], 0.07)
    assert (found["samples"], dram["tlb_misses"], dram["locked"], found["locked"]) == (3001, 3000, 0, 1)
    assert [(node["node"], node["local_dram"]["samples"], node["remote"]) for node in found["nodes"]] == [
        (0, 3000, {"samples": 0, "mean": None}), (1, 0, {"samples": 1, "mean": 900})]
    assert reader.json(path, "memory", "--cpu", 3)["latency_cycles"] == 900
    assert [(row["process"], row["samples"]) for row in reader.json(path, "memory", "--by", "process")["rows"]] == [
        ("app", 3001)]


@pytest.mark.tools("gcc")
def test_globals_and_lines_are_named(reader, tmp_path):
    program = tmp_path / "touch"
    run("gcc", "-g", "-no-pie", "-Wl,--build-id", WORKLOADS / "touch.c", "-o", program)
    symbols = symbol_addresses(program)
    recording = Recording(memory_events(), build_ids={str(program): build_id(program)})
    for *numbers, flags in re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ (...)", run("readelf", "-lW", program)):
        offset, address, size = (int(number, 16) for number in numbers)
        end = address + size + 4095 & -4096
        recording.mmap(7, address & -4096, end - (address & -4096), str(program), offset & -4096, inode=3,
                       executable="E" in flags)
    recording.mmap(7, end, 1 << 20, "//anon", end, executable=False)
    recording.access(7, symbols["touch"], symbols["known_global"] + 0x10008, HITM, 300)
    recording.access(7, symbols["main"], end + 0xfff00, L1_LOAD, 100)
    path = recording.write(tmp_path / "a")

    def rows(subject, *members):
        return [tuple(row[name] for name in members) for row in reader.json(path, "memory", "--by", subject)["rows"]]

    assert rows("object", "object", "kind", "latency_pct") == [("known_global", "global", 75),
                                                               ("[anon]", "anonymous", 25)]
    assert rows("function", "function") == [("touch",), ("main",)]
    source_lines = (WORKLOADS / "touch.c").read_text().splitlines()
    assert "void touch(" in source_lines[int(rows("line", "line")[0][0].rpartition(":")[2]) - 1]
    assert reader.json(path, "cachelines")["lines"][0]["data"] == f"known_global+{0x10008}"


def plant(recording, address, offsets, rounds, pids=(7, 7), with_stores=True):
    for _ in range(rounds):
        for index, (pid, offset) in enumerate(zip(pids, offsets)):
            at = (address(pid) if callable(address) else address) + offset
            fields = {"tid": pid + 100 * index, "cpu": index}
            if with_stores:
                recording.access(pid, CODE + 16 * index, at, L1_STORE, event=1, **fields)
            recording.access(pid, CODE + 16 * index + 4, at, HITM, 200, **fields)


@with_perf
def test_planted_sharing_gets_its_verdict_and_perf_names_the_same_lines(reader, tmp_path):
    recording = new_recording()
    plant(recording, HEAP + 0x1000, (0, 8), 300)
    plant(recording, HEAP + 0x2040, (16, 16), 200)
    plant(recording, HEAP + 0x3000, (0, 8), 100, with_stores=False)
    for index in range(2000):
        recording.access(7, CODE, HEAP + 0x9000 + 64 * (index % 2), L1_STORE, event=1, tid=7 + index % 2)
        recording.access(7, CODE, HEAP + 0x9000 + 64 * (index % 2), L1_LOAD, 35, tid=7 + index % 2)
    path = recording.write(tmp_path / "a")

    found = reader.json(path, "cachelines")
    assert [(line["data"], line["verdict"]) for line in found["lines"]] == [
        ("[heap]+0x1000", "false_sharing"), ("[heap]+0x2050", "true_sharing"), ("[heap]+0x3000", "unknown")]
    assert [(offset["offset"], offset["hitm"], offset["stores"], [thread["tid"] for thread in offset["writers"]])
            for offset in found["lines"][0]["offsets"]] == [(0, 300, 300, [7]), (8, 300, 300, [107])]
    assert found["max_undercount"] == 0 and f"{HEAP >> 16:x}" not in json.dumps(found)
    assert "[heap]+0x1000, false_sharing" in reader.text(path, "cachelines")

    table = run("perf", "c2c", "report", "--stdio", "--no-source", "-i", path)
    perfs = re.findall(r"^ +\d+ +0x(\w+) .*?% +(\d+) ", table.partition("Distribution Pareto")[0], re.M)
    assert [(int(address, 16) - HEAP, int(count)) for address, count in perfs] == [
        (int(line["data"][7:], 16) & -64, line["hitm"]) for line in found["lines"]]


def test_events_are_joined_by_threshold_and_stores_known_by_their_code(reader, tmp_path):
    recording = new_recording()
    loads, stores = recording.events
    recording.events = [replace(stores, config=0x6d0), loads, replace(loads, name="slow", config1=500)]
    for event, latency in enumerate((5, 40, 600)):
        recording.access(7, CODE, HEAP, L1_LOAD, latency, event=event)
    found = reader.json(recording.write(tmp_path / "a"), "memory")
    assert (found["min_latency"], found["latency_cycles"], found["stores"]) == (30, 40, 1)
    assert reader.json(tmp_path / "a", "memory", "-e", "slow")["latency_cycles"] == 600


def test_no_sharing(reader, tmp_path):
    recording = new_recording()
    for tid in (7, 8):
        recording.access(7, CODE, HEAP, L1_LOAD, 35, tid=tid)
    assert reader.json(recording.write(tmp_path / "a"), "cachelines")["lines"] == []


def test_private_lines_of_processes_differ_and_a_shared_mapping_is_one(reader, tmp_path):
    recording = new_recording(pids=(7, 8))
    plant(recording, lambda pid: SHARED + pid * 0x1000, (0x80, 0x88), 30, pids=(7, 8))
    plant(recording, HEAP, (0, 8), 10, pids=(7, 8))
    lines = reader.json(recording.write(tmp_path / "a"), "cachelines")["lines"]
    filtered = reader.json(tmp_path / "a", "cachelines", "--process", 7)["lines"]
    assert [(line["data"], line["verdict"]) for line in filtered] == [("table+0x80", "false_sharing"),
                                                                      ("[heap]+0x0", "unknown")]
    assert sorted((line["data"], line["hitm"], line.get("pid"), line["verdict"]) for line in lines) == [
        ("[heap]+0x0", 10, 7, "unknown"), ("[heap]+0x8", 10, 8, "unknown"), ("table+0x80", 60, None, "false_sharing")]


def test_heavy_line_survives_a_flood_within_the_stated_bound(reader, tmp_path):
    recording = new_recording()
    for index in range(150_000):
        recording.access(7, CODE, HEAP + 0x1000 + 64 * index, HITM, 100)
        if index % 1000 == 0:
            plant(recording, HEAP, (0, 8), 1)
            recording.end_round()
    found = reader.json(recording.write(tmp_path / "a"), "cachelines", "--limit", 1)
    assert 0 < found["max_undercount"] < 10 and found["lines_left_out"] < 70_000
    assert 300 - found["max_undercount"] <= found["lines"][0]["hitm"] <= 300
    assert found["lines"][0]["verdict"] == "false_sharing"


@pytest.mark.tools("prometheus", "promtool")
def test_prometheus_has_the_quantiles_to_within_a_bucket(start_daemon, cleanup, tmp_path):
    recording, chance = new_recording(), random.Random(2)
    for _ in range(2000):
        recording.access(7, CODE, HEAP, source("hit RAM remote"), int(chance.lognormvariate(5.7, 0.5)))
        recording.access(7, CODE, HEAP, HITM, chance.randint(65, 128))
    daemon = start_daemon("", arguments=("--replay", recording.write(tmp_path / "a")))
    prometheus = Prometheus("%s:%d" % daemon.address, tmp_path, cleanup)
    assert wait_for(lambda: prometheus.query("sum(perf_load_latency_cycles_count)"), "a scrape") == 4000
    for level, sums in daemon.analysis("memory")["levels"].items():
        for percent in (50, 90, 99):
            buckets = f'perf_load_latency_cycles_bucket{{level="{level}"}}'
            quantile = prometheus.query(f"histogram_quantile(0.{percent}, {buckets})")
            assert (int(quantile) - 1).bit_length() == (int(sums[f"p{percent}"]) - 1).bit_length()
        assert prometheus.query(f'perf_load_latency_cycles_sum{{level="{level}"}}') == sums["latency_cycles"]
    assert [prometheus.query(f"perf_{name}") for name in (
        "sampled_loads_remote_total", "sampled_loads_contended_total", "load_latency_threshold_cycles",
        "load_sample_period")] == [2000, 2000, 30, 1000]
    run("promtool", "check", "metrics", input=daemon.get("/metrics"))


def test_ibs_is_labelled_and_spe_refused(reader, tmp_path):
    recording = new_recording()
    recording.events = [Event("ibs_op//", recording.events[0].sample_type, type=11)]
    recording.access(7, CODE, HEAP, L1_LOAD)
    assert reader.json(recording.write(tmp_path / "a"), "memory")["latency_of"] == "l1_miss"
    recording = Recording([Event("arm_spe_0/load_filter=1/", BASIC, type=8)])
    recording.comm(7, "app")
    for verb in ("memory", "cachelines"):
        assert "SPE, which is not supported" in reader.run(recording.write(tmp_path / "a"), verb, status=1).stderr


@pytest.mark.privileged
def test_live_page_faults_name_a_global_and_a_mapping(start_daemon, build, tmp_path):
    daemon = start_daemon("[Sampler faults]\nEvent=page-faults\nPeriod=1\nMemory=loads\nBudget=100%")
    run(build / "tests/workloads/touch", tmp_path / "known.bin")
    found = daemon.analysis("memory", process="touch", by="object")
    assert found["page_faults"] == found["samples"] and found["lost"] == 0
    samples = {(row["object"], row["kind"]): row["samples"] for row in found["rows"]}
    pages = 100 * 4096 // os.sysconf("SC_PAGE_SIZE")
    for name in (("known_global", "global"), ("known.bin", "file"), ("[heap]", "heap"), ("[anon]", "anonymous")):
        assert pages - 1 <= samples[name] <= pages + 15, samples
    assert daemon.analysis("memory", process="touch")["rows"][0]["function"] == "touch"
    assert daemon.request("/v1/memory").status == daemon.request("/v1/cachelines").status == 401


@pytest.mark.privileged
def test_default_samples_memory_or_names_the_missing_facility(start_daemon):
    sampler = start_daemon(None).sampler("preset-memory")
    assert sampler["state"] == "sampling" or sampler["state"] == "disabled" and re.search("PEBS|SPE", sampler["reason"])


@pytest.mark.parametrize("keys, message", [("Memory=load", "loads, stores, both"), ("MinLatency=1", "MinLatency"),
                                           ("Memory=loads\nEvent=cpu-clock", "no data addresses")])
def test_bad_keys_are_faults(perfstatd, write_config, keys, message):
    result = perfstatd("--check", "--config", write_config(f"[Sampler s]\n{keys}\n"))
    assert result.returncode == 1 and message in result.stderr
