"""Branch records: recordings of real LBRs, a true trace, and made-up corners."""

import os
import re
from collections import Counter

import pytest

from support import perf_data
from support.perf_data import ANY_BRANCH, BASIC, BRANCH_STACK, TYPE_SAVE, Event, Recording, branch
from support.sampling import (WORKLOADS, build_id, expectations, folded, newer_perf, run, shared_recording,
                              symbol_addresses, versioned)
from support.tracing import Trace

WITH_BRANCHES = {name: figures for name, figures in expectations().items() if not figures or "branches" in figures}
SIX = ["total_cycles_pct", "lbr_cycles", "cycles_pct", "avg_cycles", "range", "dso"]
BASE = 0x5500_0000_0000
COMPILE = ("-O1", "-gdwarf-4", "-fdebug-info-for-profiling", "-Wl,--build-id,--emit-relocs", WORKLOADS / "branchy.c")


@pytest.fixture(scope="module", params=["-pie", "-no-pie"])
def trace(request, build, tmp_path_factory):
    if os.uname().machine != "x86_64":
        pytest.skip("the trace is decoded for x86-64")
    program = tmp_path_factory.mktemp("trace") / "branchy"
    run(versioned("clang"), *COMPILE, request.param, "-o", program)
    trace = Trace(build / "tests/workloads/single-step", program)
    trace.path = trace.write(program.with_name("perf.data"))
    return trace


@pytest.fixture
def made(tmp_path):
    """A recording of samples, each a list of records, in two files."""

    def make(*samples, branch_type=ANY_BRANCH | TYPE_SAVE):
        recording = Recording([Event(sample_type=BASIC | BRANCH_STACK, branch_type=branch_type)])
        recording.comm(7, "app")
        recording.mmap(7, BASE, 0x800000, "/nowhere/app")
        recording.mmap(7, BASE + 0x800000, 0x1000, "/nowhere/lib")
        for sample in samples:
            recording.branches(7, BASE + 1, [branch(BASE + source, BASE + target, *rest) if source else branch(0, 0)
                                             for source, target, *rest in sample])
        return recording.write(tmp_path / "made.data")

    return make


@pytest.mark.parametrize("name, expected", WITH_BRANCHES.items(), ids=list(WITH_BRANCHES))
def test_public_recording_gives_perfs_counts(reader, name, expected):
    found = reader.json(shared_recording(name), "branches")
    assert (found["branches"], found["mispredicted"], found["cycles"]) == (
        expected["branches"] - expected["branches_empty"], expected["mispredicted"], expected["branch_cycles"])
    assert found["types"] == {"unknown": found["branches"]} and found["indirect_calls"] == []
    blocks = reader.json(shared_recording(name), "blocks", "--limit", 0)
    assert blocks["has_cycles"] == (expected["branch_cycles"] > 0)
    assert bool(blocks["rows"]) == ("callstack" not in name)
    if blocks["has_cycles"]:
        assert sum(row["cycles_pct"] or 0 for row in blocks["rows"]) == pytest.approx(100)


@pytest.mark.tools("perf")
@pytest.mark.parametrize("name", [name for name in WITH_BRANCHES if "attr136" not in name])
def test_public_recording_has_perfs_top_pairs(reader, name, tmp_path):
    text = run("perf", "report", "-f", "-b", "--no-itrace", "--stdio", "-q", "-g", "none", "-t", "|", "--symfs",
               tmp_path, "-F", "sample,dso_from,dso_to,symbol_from,symbol_to", "-i", shared_recording(name))
    rows = [[cell.strip() for cell in line.split("|")] for line in text.splitlines() if line.count("|") == 4]
    # perf has the kernel's addresses where we have offsets, and tells unmapped addresses apart.
    expected = Counter()
    for count, source_file, target_file, source, target in rows:
        if "[" not in source_file + target_file:
            expected[source_file[:20], int(source[4:], 16), int(target[4:], 16)] += int(count)
    found = Counter()
    for edge in reader.json(shared_recording(name), "branches", "--limit", 0)["hottest"]:
        if "[" not in edge["from"]["file"] + edge["to"]["file"]:
            name = os.path.basename(edge["from"]["file"])[:20]
            found[name, edge["from"]["offset"], edge["to"]["offset"]] += edge["count"]
    assert {pair: found[pair] for pair, _ in expected.most_common(20)} == dict(expected.most_common(20))
    assert sorted(found.values())[-20:] == sorted(expected.values())[-20:]


def test_what_the_records_do_not_tell_is_not_made_up(reader, made):
    found = reader.json(made([(0x10, 0x20, 0, 0, 0), (0x900000, 0x20, 0, 0, 0), (0x900100, 0x20, 0, 0, 0)]), "branches")
    assert [edge["mispredicted_pct"] for edge in found["hottest"]] == [None] and "mispredictions" in found["note"]
    assert (found["branches"], found["unplaced"]) == (3, 2)


def test_filters_apply_to_the_count_of_samples(reader):
    path = shared_recording("intel-sandybridge-lbr-callchain.data")
    counts = [reader.json(path, verb, "--process", "chrome")["samples"] for verb in ("top", "branches", "blocks")]
    assert len(set(counts)) == 1 and 0 < counts[0] < reader.json(path, "branches")["samples"]


def test_call_stack_records_are_stacks_and_nothing_else(reader, made):
    path = made([(0x100, 0x200), (0x210, 0x300)], branch_type=perf_data.CALL_STACK | 1)
    assert folded(reader.text(path, "profile")) == {("app", "app+0x101", "app+0x211", "app+0x1"): 1000}
    blocks = reader.json(path, "blocks")
    assert blocks["rows"] == [] and "Branches=any" in blocks["note"]
    real = folded(reader.text(shared_recording("intel-coffeelake-lbr-callstack.data"), "profile"))
    assert max(sum("vector_static" in frame for frame in stack[1:]) for stack in real) > 3


@pytest.mark.tools("perf")
def test_true_trace_has_perfs_types(reader, trace):
    # perf gives each row of its table one type.
    text = run("perf", "report", "--stdio", "--sort", "addr_from,addr_to", "-i", trace.path)
    shares = {name: float(share) for name, share in re.findall(r"^ *(\w+): +([\d.]+)%", text, re.M)}
    found = reader.json(trace.path, "branches")
    names = {"COND_FWD": "conditional_forward", "COND_BWD": "conditional_backward", "UNCOND": "unconditional",
             "CALL": "call", "IND_CALL": "indirect_call", "RET": "return"}
    assert found["branches"] == len(trace.branches) and len(found["types"]) >= 5
    assert {name: 100 * count / found["branches"] for name, count in found["types"].items()} == pytest.approx(
        {ours: shares[perfs] for perfs, ours in names.items() if perfs in shares}, abs=0.051)
    assert found["mispredicted_by_type"] == {"indirect_call": sum(entry.mispredicted for entry in trace.branches)}


def test_true_trace_has_perfs_cycles_by_block_end(reader, trace):
    addresses, ours, true = symbol_addresses(trace.program), Counter(), Counter()
    blocks = reader.json(trace.path, "blocks", "--limit", 0)
    for row in blocks["rows"]:
        function, inside = row["range"].rpartition(" ")[2].split("+")
        ours[addresses[function] + int(inside)] += row["lbr_cycles"]
    for entry in trace.branches:
        true[entry.source - trace.bias] += entry.cycles
    assert ours == +true and blocks["columns"] == SIX and set(blocks["dropped"].values()) == {0}

    text = run(newer_perf(), "report", "--total-cycles", "--stdio", "-i", trace.path)
    shares = [float(share) for share in re.findall(r"^ +([\d.]+)% +\S+ +[\d.]+%", text, re.M)]
    assert sorted(shares) == pytest.approx(sorted(100 * cycles / ours.total() for cycles in ours.values()), abs=0.006)


def test_places_have_lines_and_indirect_calls_their_targets(reader, trace):
    found = reader.json(trace.path, "branches")
    [call] = found["indirect_calls"]
    source, _, number = call["from"]["line"].rpartition(":")
    assert source.endswith("branchy.c") and call["from"]["function"] == "hot"
    assert "the indirect call" in (WORKLOADS / "branchy.c").read_text().splitlines()[int(number) - 1]
    often, seldom = call["targets"]
    assert (often["to"]["place"], seldom["to"]["place"]) == ("often+0", "seldom+0")
    assert often["count"] / seldom["count"] == pytest.approx(3, abs=0.2)
    assert found["most_mispredicted"][0]["from"] == call["from"]
    assert re.search(r"Indirect calls\n.*\n.* hot\+\d+ +often\+0 +branchy.c:", reader.text(trace.path, "branches"))


def export(reader, trace, name, *choice):
    path = trace.program.with_name(name)
    path.write_text(reader.text(trace.path, "pgo", "--format", name, *(choice or ("--path", trace.program))))
    return path


def assert_clang_builds_with(trace, profile):
    totals = {name: int(total) for name, total in re.findall(r"^(\w+):(\d+):\d+$", profile.read_text(), re.M)}
    assert max(totals, key=totals.get) == "hot" and totals["often"] > totals["seldom"] > 0
    code = run(versioned("clang"), "-O2", "-g", "-S", "-emit-llvm", f"-fprofile-sample-use={profile}",
               WORKLOADS / "branchy.c", "-o", "-")
    assert "branch_weights" in code
    run(versioned("clang"), *COMPILE, f"-fprofile-sample-use={profile}", "-o", trace.program.with_name("tuned"))
    run(trace.program.with_name("tuned"))


@pytest.mark.tools("create_llvm_prof")
def test_autofdo_reads_the_export(reader, trace, tmp_path):
    run("create_llvm_prof", "--profiler=text", f"--profile={export(reader, trace, 'autofdo')}", "--format=text",
        f"--binary={trace.program}", f"--out={tmp_path}/profile")
    assert_clang_builds_with(trace, tmp_path / "profile")


def test_llvm_profgen_reads_the_export(reader, trace, tmp_path):
    profile = export(reader, trace, "llvm-profgen", "--build-id", build_id(trace.program))
    run(versioned("llvm-profgen"), f"--unsymbolized-profile={profile}", "--format=text", f"--binary={trace.program}",
        f"--output={tmp_path}/profile")
    assert_clang_builds_with(trace, tmp_path / "profile")


def test_bolt_reads_the_export(reader, trace, tmp_path):
    # It goes by the name under which it is called.
    (tmp_path / "perf2bolt").symlink_to(versioned("perf2bolt"))
    run(tmp_path / "perf2bolt", "--pa", "-p", export(reader, trace, "bolt"), "-o", tmp_path / "fdata", trace.program)
    [count] = re.findall(r"^1 hot \w+ 1 often 0 \d+ (\d+)$", (tmp_path / "fdata").read_text(), re.M)
    often = symbol_addresses(trace.program)["often"] + trace.bias
    assert int(count) == sum(entry.target == often for entry in trace.branches)


def test_export_adds_up_restarts_and_refuses_to_guess(reader, trace, made, tmp_path):
    recording = Recording([Event(sample_type=BASIC | BRANCH_STACK, branch_type=ANY_BRANCH)],
                          build_ids={str(trace.program): build_id(trace.program)})
    for pid in (1, 2):
        start = BASE * pid
        recording.mmap(pid, start, 0x1000, str(trace.program), trace.offset, inode=pid)
        recording.branches(pid, start, [branch(start + 0x30, start + 0x10)] * 2)
    lines = reader.text(recording.write(tmp_path / "a"), "pgo", "--path", "branchy", "--format", "llvm-profgen")
    assert lines.split() == ["1", "10-30:2", "1", "30->10:4"]
    for arguments, message in (((), "name the binary"), (("--path", "other"), "no branch records in other")):
        assert message in reader.run(trace.path, "pgo", *arguments, status=1).stderr
    assert "need the file" in reader.run(made([(9, 1), (9, 1)]), "pgo", "--path", "app", status=1).stderr


def test_blocks_with_one_end_are_told_apart_and_columns_are_picked(reader, made):
    path = made([(0x90, 0x10, 20), (0x50, 0x20, 30), (0x50, 0x20, 10), (0x50, 0x20, 10), (0x50, 0x20, 30)])
    assert reader.json(path, "blocks")["rows"] == [
        dict(zip(SIX, (50, 50, pytest.approx(100 * 50 / 140), 16.6667, "app+0x20 -> app+0x50", "app"))),
        dict(zip(SIX, (30, 30, pytest.approx(100 * 90 / 140), 30, "app+0x10 -> app+0x50", "app")))]
    picked = reader.json(path, "blocks", "--columns", "avg_cycles,executions")
    assert picked["columns"] == ["avg_cycles", "executions"]
    assert picked["rows"] == [{"avg_cycles": 30, "executions": 1}, {"avg_cycles": 16.6667, "executions": 3}]
    assert list(reader.json(path, "blocks", "--columns", ",".join(reversed(SIX)))["rows"][0]) == SIX[::-1]
    for columns in ("range,cycles", "dso,range,dso"):
        assert ", ".join(SIX) in reader.run(path, "blocks", "--columns", columns, status=1).stderr


def test_impossible_runs_are_dropped_and_counted(reader, made):
    wrong_path = 1 << 24
    path = made([(1, 0x50), (0x40, 0x60), (0x800010, 0x70), (0, 0), (0x80, 0x90), (0x300000, 0x10)],
                [(1, 0x10), (0x18, 0x99, 0, 0, wrong_path), (0x20, 0x10)])
    blocks = reader.json(path, "blocks")
    assert blocks["dropped"] == {"backwards": 1, "across_files": 1, "across_gaps": 2}
    assert blocks["rows"] == [{"executions": 1, "range": "app+0x10 -> app+0x20", "dso": "app"}]
    assert "no cycles" in blocks["note"]
    assert reader.json(made([(1, 0x10), (0x20, 0x10)], branch_type=perf_data.ANY_CALL), "blocks")["rows"] == []


def test_every_type_and_both_boundaries(reader, made):
    old = [(0x10, 0x20, 0, kind) for kind in range(15)]
    new = [(0x10, 0x20, 0, 15, kind << 26) for kind in range(9)]
    far = [(0xfff, 0x1000, 0, 2), (0x200000, 0x1fffff, 0, 1, 1)]
    found = reader.json(made(old + new + far), "branches")
    assert len(found["types"]) == 24 and (found["cross_4k"], found["cross_2m"]) == (1, 1)
    assert {name: count for name, count in found["types"].items() if count > 1} == {"unknown": 2, "unconditional": 2}
    assert found["mispredicted_by_type"] == {"conditional_backward": 1}
    assert reader.json(made(old, branch_type=ANY_BRANCH), "branches")["types"] == {"unknown": 15}


@pytest.mark.tools("promtool")
def test_replay_serves_branches_over_http_and_in_metrics(start_daemon, reader, trace):
    daemon = start_daemon("", arguments=("--replay", trace.path))
    found = daemon.analysis("branches", process="branchy")
    assert found["hottest"] == reader.json(trace.path, "branches")["hottest"]
    assert daemon.analysis("branches", process="other")["branches"] == 0
    assert daemon.metrics().sum("perf_sampled_branches_total") == found["branches"]
    assert daemon.metrics().sum("perf_sampled_branches_mispredicted_total") == found["mispredicted"]
    run("promtool", "check", "metrics", input=daemon.get("/metrics"))
    assert daemon.get("/v1/pgo", private=True, path_=trace.program) == export(reader, trace, "autofdo").read_text()
    assert daemon.request("/v1/blocks?columns=x", headers=daemon.authorization()).status == 400


@pytest.mark.privileged
def test_status_names_the_missing_facility(start_daemon):
    daemon = start_daemon("[Sampler clock]\nEvent=cpu-clock\nBranches=any user")
    branches = daemon.sampler("clock")["branches"]
    assert daemon.sampler("clock")["state"] == "sampling" and branches["state"] == "unavailable"
    assert "LBR" in branches["reason"] and "status" in daemon.analysis("blocks")["note"]
    assert "branches" in start_daemon(None).sampler("preset-profile")


@pytest.mark.parametrize("value", ["calls", "call-stack any", "call-stack kernel"])
def test_bad_filter_is_a_fault(perfstatd, write_config, value):
    result = perfstatd("--check", "--config", write_config(f"[Sampler s]\nBranches={value}\n"))
    assert result.returncode == 1 and "conditional or call-stack" in result.stderr
