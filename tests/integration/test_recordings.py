"""perf.data, through perfstatctl --input and perfstatd --replay."""

import os
import random
import re
import shutil
import signal
import subprocess

import pytest

from support import perf_data
from support.perf_data import BASIC, SECOND, Event, Recording, words
from support.sampling import (assert_split, build_id, by_name, expectations, folded, run, shared_recording,
                              symbol_addresses)
from support.waiting import wait_for

UNNAMED = ("arm64-lost-records.data", "x86-piped-old-multi-event.data")
BASE = 0x5500_0000_0000
with_perf = pytest.mark.tools("perf", "gcc")


def simple(samples=100):
    recording = Recording()
    recording.comm(7, "app")
    recording.mmap(7, BASE, 0x10000, "/nowhere/app", 0x1000)
    for number in range(samples):
        recording.stack(7, [BASE + number % 4, BASE + 0x100])
    return recording


def record(tmp_path, program, *options):
    path = tmp_path / "perf.data"
    run("perf", "record", "-N", "-e", "cpu-clock", "-F", "5000", "-o", path, *options, program, "300")
    return path


def perf_report(path, *options):
    text = run("perf", "report", "-i", path, "--stdio", "-q", "-g", "none", "-t", "|", *options)
    return [[cell.strip() for cell in line.split("|")] for line in text.splitlines() if "|" in line]


@pytest.mark.parametrize("name, expected", expectations().items(), ids=list(expectations()))
def test_public_recording_gives_perfs_figures(reader, name, expected):
    path = shared_recording(name)
    found = reader.json(path, "samples")
    assert (found["samples"], found["lost"], found["throttled"]) == (
        expected["samples"], expected["lost"], expected.get("throttles", 0))

    def spelt(event):
        return event.partition(":")[0] if name in UNNAMED else event

    assert {spelt(event): sums for event, sums in found["events"].items()} == {
        spelt(event): sums for event, sums in expected["events"].items()}
    for event, sums in found["events"].items():
        assert sum(folded(reader.text(path, "profile", "--event", event)).values()) == sums["period"]
    assert not re.search(r"0x[0-9a-f]{12}", reader.text(path, "profile"))


@with_perf
@pytest.mark.privileged
@pytest.mark.parametrize("options", [("-g",), ("-g", "-a"), ("--buildid-mmap", "-z"), ("--call-graph=dwarf", "-d")],
                         ids=" ".join)
def test_agrees_with_perf_function_by_function(reader, build_split, tmp_path, options):
    path = record(tmp_path, build_split(), *options)
    rows = perf_report(path, "--no-children", "-F", "period,dso,sym")
    top = reader.json(path, "top", "--limit", 0)
    for file in ("split", "[kernel.kallsyms]"):
        expected = {}
        for period, _, name in (row for row in rows if row[1] == file and "0x0" not in row[2]):
            expected[name[4:]] = expected.get(name[4:], 0) + int(period)
        assert expected == {row["function"]: row["self"] for row in top["rows"]
                            if row["self"] and os.path.basename(row["file"]) == file and "+0x" not in row["function"]}
    assert_split(reader.json(path, "top", "--process", "split"))


@with_perf
@pytest.mark.privileged
def test_totals_agree_with_perfs_children(reader, programs, tmp_path):
    path = record(tmp_path, programs / "split", "-g")
    expected = {row[2][4:]: float(row[0].rstrip("%")) for row in perf_report(path, "--children", "--sort", "sym")}
    totals = by_name(reader.json(path, "top"), "total_pct")
    for name in ("main", "repeat", "work", "heavy", "light"):
        assert totals[name] == pytest.approx(expected[name], abs=0.011)


@with_perf
@pytest.mark.privileged
def test_local_file_is_used_only_if_its_build_id_matches(reader, build_split, tmp_path):
    program = build_split()
    path, offset = record(tmp_path, program), symbol_addresses(program)["heavy"]
    moved = tmp_path / "symfs" / program.relative_to("/")
    moved.parent.mkdir(parents=True)
    shutil.move(program, moved)
    build_split("-DHEAVY=another_one")
    first = reader.json(path, "top")["rows"][0]["function"]
    assert 0 <= int(first.removeprefix("split+"), 16) - offset < 128
    assert_split(reader.json(path, "top", "--symfs", tmp_path / "symfs"))


def test_another_machines_kernel_gets_no_names_from_this_one(reader):
    top = reader.json(shared_recording("intel-sandybridge-callchain.data"), "top", "--limit", 0)
    assert all("+0x" in row["function"] or row["function"] == row["file"] for row in top["rows"])


@with_perf
@pytest.mark.privileged
@pytest.mark.parametrize("compression", [(), ("-z",)])
def test_pipe_from_perf(reader, programs, compression):
    data = subprocess.run(["perf", "record", "--buildid-mmap", "-e", "cpu-clock,page-faults", "-o", "-", *compression,
                           programs / "split", "300"], capture_output=True, check=True).stdout
    assert set(reader.json("-", "samples", input=data)["events"]) == {"cpu-clock", "page-faults"}
    assert_split(reader.json("-", "top", input=data))


def test_file_through_a_pipe(reader, tmp_path):
    assert reader.json("-", "samples", input=simple().write(tmp_path / "a").read_bytes())["samples"] == 100


@with_perf
@pytest.mark.privileged
def test_recording_that_perf_was_killed_writing(reader, programs, tmp_path):
    path = tmp_path / "perf.data"
    with subprocess.Popen(["perf", "record", "-e", "cpu-clock", "-F", "5000", "-m", "4", "-o", path, programs / "split",
                           "60000"], start_new_session=True) as perf:
        wait_for(lambda: path.exists() and path.stat().st_size > 60_000, "samples")
        os.killpg(perf.pid, signal.SIGKILL)
    os.truncate(path, path.stat().st_size - 3)
    assert reader.json(path, "samples")["events"]["cpu-clock"]["samples"] > 500


def test_cut_recording_gives_what_came_before_and_the_offset(reader, tmp_path):
    data = simple().write(tmp_path / "whole").read_bytes()
    last = data.rindex(words(BASE + 0x100)) + 8 - 88
    for size, samples, offset in ((last + 30, 99, last), (last, 99, last), (len(data) - 10, 100, None)):
        (tmp_path / "cut").write_bytes(data[:size])
        result = reader.run(tmp_path / "cut", "--json", "samples", status=1)
        assert f'"samples":{samples},'.encode() in result.stdout and f"at offset {offset or ''}" in result.stderr


def test_corrupt_record_is_named_by_its_offset(reader, tmp_path):
    data = bytearray(simple().write(tmp_path / "whole").read_bytes())
    last = data.rindex(words(BASE + 0x100)) + 8 - 88
    for at, damage, samples in ((last - 88 + 6, b"\3\0", 98), (last - 88 + 56, words(2**61), 99)):
        (tmp_path / "bad").write_bytes(data[:at] + damage + data[at + len(damage):])
        result = reader.run(tmp_path / "bad", "--json", "samples", status=1)
        assert f'"samples":{samples},'.encode() in result.stdout and f"at offset {last - 88}" in result.stderr


@pytest.mark.parametrize("content, message", [(b"", "empty"), (b"hello, world, and more", "no perf.data"),
                                              (b"2ELIFREP" + bytes(200), "byte order"),
                                              (b"PERFILE2" + words(104, 5), "cut off")])
def test_what_is_no_recording_is_named(reader, perfstatd, tmp_path, content, message):
    (tmp_path / "bad").write_bytes(content)
    assert message in reader.run(tmp_path / "bad", "top", status=1).stderr
    result = perfstatd("--replay", tmp_path / "bad", "--listen", "127.0.0.1:0")
    assert result.returncode == 1 and message in result.stderr


@pytest.mark.parametrize("name", ["intel-skylake-group.data", "amd-zen2-zstd.data", "intel-skylake-piped.data"])
def test_random_damage_never_crashes(reader, tmp_path, name):
    generator, data = random.Random(4), shared_recording(name).read_bytes()
    for _ in range(25):
        damaged = bytearray(data)
        for _ in range(generator.choice((1, 5, 50))):
            damaged[generator.randrange(len(data))] = generator.choice((0, 255, generator.randrange(256)))
        (tmp_path / "bad").write_bytes(damaged)
        assert reader.run(tmp_path / "bad", "profile", status=None).returncode in (0, 1)


def test_every_sample_field(reader, tmp_path):
    everything = (2**25 - 1) & ~(perf_data.WEIGHT | perf_data.READ | perf_data.ID | perf_data.STREAM_ID)
    counters, index = 1 << 19, 1 << 17
    recording = Recording([Event(sample_type=everything, registers=0b1011, branch_type=8 | index | counters)])
    recording.note(19, words(77) + perf_data.padded("/system.slice/db.service"), 7)
    chain, raw, branches = words(2, perf_data.CONTEXT_USER, BASE), words(12, 0), words(1, 0, 1, 2, 3, 4)
    registers, stack = words(2, 1, 2, 3), words(16, 0, 0, 16)
    rest = chain + raw + branches + registers + stack + words(5, 6, 7) + registers + words(8, 77, 4096, 4096, 8, 9)
    recording.sample(7, BASE, rest, period=123)
    assert by_name(reader.json(recording.write(tmp_path / "all"), "top", "--by", "unit")) == {"db.service": 123}
    recording.sample(7, BASE, rest[:-8])
    assert "do not fit" in reader.run(recording.write(tmp_path / "short"), "top", status=1).stderr


def test_records_are_taken_in_order_of_time_across_fork_and_exec(reader, tmp_path):
    recording = simple(0)
    recording.fork(8, 7)
    recording.time += 500
    recording.stack(8, [BASE + 1], step=0)
    recording.stack(8, [BASE + 2], step=1000)
    recording.end_round()
    recording.time -= 500
    recording.comm(8, "next", by_exec=True)
    recording.mmap(8, BASE, 0x1000, "/nowhere/next")
    recording.time += 1000
    recording.mmap(7, BASE + 0x1000, 0x1000, "/nowhere/plugin")
    for pid, address in ((7, 0x1004), (7, 0x2005), (8, 0x2005)):
        recording.stack(pid, [BASE + address])
    assert set(folded(reader.text(recording.write(tmp_path / "a"), "profile"))) == {
        ("app", "app+0x1001"), ("next", "next+0x2"), ("app", "plugin+0x4"), ("app", "app+0x3005"),
        ("next", "[unknown]")}


@pytest.mark.tools("gcc")
def test_call_at_the_end_of_a_function_is_named_by_that_function(reader, build_split, tmp_path):
    program = build_split()
    addresses = symbol_addresses(program)
    [size] = re.findall(r"^\w+ (\w+) T work$", run("nm", "-S", program), re.MULTILINE)
    recording = Recording(build_ids={str(program): build_id(program)})
    recording.mmap(7, BASE, 0x10000, str(program))
    recording.stack(7, [BASE + addresses["light"], BASE + addresses["work"] + int(size, 16)])
    assert [stack[1:] for stack in folded(reader.text(recording.write(tmp_path / "a"), "profile"))] == [
        ("work", "light")]


def test_window_counts_back_from_the_recordings_end(reader, tmp_path):
    recording = simple(0)
    for second in range(10):
        recording.stack(7, [BASE + second], step=SECOND)
    top = reader.json(recording.write(tmp_path / "a"), "top", "--since", "1s", "--diff")
    assert by_name(top, "self_change_pct") == {"app+0x1008": 50, "app+0x1009": 50, "app+0x1007": -50,
                                               "app+0x1006": -50}


def test_event_is_chosen_and_never_mixed(reader, tmp_path):
    recording = Recording([Event("idle", BASIC), Event("first", BASIC), Event("second:pp", BASIC)])
    recording.sample(7, BASE, event=2, period=5)
    recording.sample(7, BASE, event=1, period=3)
    path = recording.write(tmp_path / "a")
    assert (reader.json(path, "top")["period"], reader.json(path, "top", "-e", "second")["period"]) == (3, 5)
    assert "second:pp" in reader.run(path, "top", "-e", "third", status=1).stderr

    recording = Recording([Event("clock:u", BASIC), Event("clock", BASIC), Event("clock", BASIC)])
    for event in range(3):
        recording.sample(7, BASE, event=event, period=10**event)
    assert reader.json(recording.write(path), "top", "-e", "clock")["period"] == 10


@with_perf
@pytest.mark.privileged
@pytest.mark.parametrize("arguments, remedy", [("--cpu 0", "--sample-cpu"), ("--unit a", "--all-cgroups"),
                                               ("--by pod", "--all-cgroups")])
def test_what_a_recording_cannot_answer_is_refused(reader, programs, tmp_path, arguments, remedy):
    assert remedy in reader.run(record(tmp_path, programs / "split"), "top", *arguments.split(), status=1).stderr


@with_perf
@pytest.mark.privileged
def test_replay_serves_what_input_prints(start_daemon, reader, build_split, tmp_path):
    path = record(tmp_path, build_split(), "-g")
    daemon = start_daemon("", arguments=("--replay", path))
    assert_split(daemon.analysis("top"))
    assert daemon.analysis("top", limit=0)["rows"] == reader.json(path, "top", "--limit", 0)["rows"]
    assert daemon.json("samples")["events"] == reader.json(path, "samples")["events"]
    assert daemon.request("/debug/pprof/profile", headers=daemon.authorization()).body[:2] == b"\x1f\x8b"


def test_replay_of_a_cut_recording_says_so_and_fails_at_its_end(start_daemon, programs, tmp_path):
    path = simple().write(tmp_path / "a")
    os.truncate(path, 4000)
    daemon = start_daemon(None, arguments=("--replay", path))
    daemon.expected_status = 1
    samples = daemon.json("samples")
    assert samples["samples"] > 30 and samples["damage"] in daemon.log() and daemon.status()["groups"] == {}
    for verb in ("top", "samples", "profile"):
        result = subprocess.run([programs / "perfstatctl", "--socket", daemon.socket, verb], capture_output=True)
        assert result.returncode == 1 and samples["damage"] in result.stderr.decode()
    assert daemon.request("/v1/top?seconds=1", headers=daemon.authorization()).status == 400
