"""Each libFuzzer target, for FUZZ_SECONDS, from a fixed seed."""

import os
import shutil
import struct
import subprocess

import pytest

from support import data_sources
from support.perf_data import ANY_BRANCH, BASIC, BRANCH_STACK, Event, Recording, branch
from support.sampling import RECORDINGS
from support.varlink import encode

SECONDS = int(os.environ.get("FUZZ_SECONDS", "8"))
SEEDS = {
    "configuration": ["[Group g]\nEvents=cs msr/tsc,name=t/u,r1:k a:b software/config=3/ cpu_*/x/\nPresets=basic?\n"
                      "[Metric m]\nExpression=min(cs, -t) / _a if seconds >= 1e3 else abs(\"r1:k\")\nCheck=cs\n"
                      "[Metric _a.b]\nExpression=cpus\n[Sampler s]\nEvent=cs\n[Probe p]\nTracepoint=a:b\n"],
    "elf": [],
    "filter": ['ret < -1 && !(name ~ "a[b-c]*" || comm != x)\n\tfield:long ret;\toffset:16;\tsize:8;\tsigned:1;\n'
               "\tfield:__data_loc char[] name;\toffset:24;\tsize:4;\tsigned:0;\n"],
    "maps": ["1000-2000 r-xp 00000000 08:01 12 /a b (deleted)\n", "1000 20 f\n0x1001 1 g\n",
             "ffffffff81000000 T _text\nffffffff81001000 t f\nffffffffc0000000 t g\t[m]\n",
             "/kubepods.slice/kubepods-pod01234567_89ab_cdef_0123_456789abcdef.slice/a\\x2db@c.service"],
    "opener": [struct.pack("iiI", code, 0, len(body)) + body for code in range(20)
               for body in (b"", b"sched:sched_switch", bytes(4), bytes(152))],
    "query": ["intervals&by=cpu&group=g&from=-5min&to=1800000002.5&step=2s&pretty", "summary&fresh", "events&match=c*",
              "top&by=thread&limit=3&since=1h&pid=7&cpu=0-1", "top&from=-1h&to=-1s&diff", "profile&format=pprof",
              "timeline&step=1s", "samples&cgroup=/a&unit=b", "blocks&columns=range,dso", "branches&limit=1",
              "pgo&path=/app&format=bolt", "memory&by=object", "cachelines&limit=2", "stream&from=0"],
    "recording": [],
    "records": [],
    "varlink": [message[:-1] for message in (
        encode("Add", {"type": "group", "name": "a", "settings": ["Events=cs", "CPUs+=1"], "save": True}),
        encode("Set", {"type": "daemon", "settings": ["Interval=1s"], "duration": "5min", "hold": True}),
        encode("Remove", {"type": "sampler", "name": "s"}, oneway=True), encode("Pause", {"duration": "1s"}),
        encode("Report", {"name": "top", "query": ["by=file"]}, more=True), encode("Report", {"name": "metrics"}),
        encode("Watch", {"query": ["from=0"]}, more=True),
        encode("org.varlink.service.GetInterfaceDescription", {"interface": "io.perfstatd.Control"}))],
}


def recording_of_every_kind(path):
    recording = Recording([*data_sources.memory_events(), Event(),
                           Event("branches", BASIC | BRANCH_STACK, config=4, branch_type=ANY_BRANCH)])
    recording.mmap(7, 0x1000, 0x1000, "/app")
    for tid in (7, 8):
        recording.access(7, 0x1001, 0x1800 + tid, data_sources.HITM, 200, tid=tid)
        recording.stack(7, [0x1001, 0x1002], event=len(recording.events) - 2)
        recording.branches(7, 0x1001, [branch(0x1010, 0x1020, 3), branch(0x1030, 0x1000, 5)],
                           event=len(recording.events) - 1)
    return recording.write(path)


@pytest.mark.parametrize("target", SEEDS)
def test_target_finds_nothing(build, tmp_path, target):
    corpus, made = tmp_path / "corpus", recording_of_every_kind(tmp_path / "made.data")
    corpus.mkdir()
    for number, seed in enumerate(SEEDS[target]):
        (corpus / str(number)).write_bytes(seed.encode() if isinstance(seed, str) else seed)
    if target == "elf":
        subprocess.run(["objcopy", "--strip-debug", build / "tests/workloads/split", corpus / "split"], check=True)
    if target == "recording":
        for path in (made, *RECORDINGS.glob("*.data")):
            if path.stat().st_size < 40_000:
                shutil.copyfile(path, corpus / path.name)
    result = subprocess.run([build / f"tests/fuzz/fuzz_{target}", corpus, "-seed=1", f"-max_total_time={SECONDS}",
                             "-timeout=20", "-max_len=40000"], cwd=tmp_path, capture_output=True, text=True,
                            errors="replace", env={**os.environ, "FUZZ_RECORDING": made})
    assert result.returncode == 0 and "DONE" in result.stderr, result.stderr[-4000:]
