"""Each libFuzzer target, for FUZZ_SECONDS, from a fixed seed."""

import os
import shutil
import subprocess

import pytest

from support.perf_data import Recording
from support.sampling import RECORDINGS

SECONDS = int(os.environ.get("FUZZ_SECONDS", "8"))
SEEDS = {
    "configuration": "[Group g]\nEvents=cs msr/tsc,name=t/u,r1:k a:b software/config=3/ cpu_*/x/\nPresets=basic?\n"
                     "[Metric m]\nExpression=min(cs, -t) / _a if seconds >= 1e3 else abs(\"r1:k\")\nCheck=cs\n"
                     "[Metric _a.b]\nExpression=cpus\n[Sampler s]\nEvent=cs\n[Probe p]\nTracepoint=a:b\n",
    "filter": 'ret < -1 && !(name ~ "a[b-c]*" || comm != x)\n\tfield:long ret;\toffset:16;\tsize:8;\tsigned:1;\n'
              "\tfield:__data_loc char[] name;\toffset:24;\tsize:4;\tsigned:0;\n",
}


@pytest.mark.parametrize("target", ["configuration", "elf", "filter", "recording", "records"])
def test_target_finds_nothing(build, tmp_path, target):
    if target in SEEDS:
        (tmp_path / "seed").write_text(SEEDS[target])
    if target == "elf":
        subprocess.run(["objcopy", "--strip-debug", build / "tests/workloads/split", tmp_path / "split"], check=True)
    if target == "recording":
        recording = Recording()
        recording.mmap(7, 0x1000, 0x1000, "/app")
        recording.stack(7, [0x1001, 0x1002])
        recording.write(tmp_path / "made")
        for path in RECORDINGS.glob("*.data"):
            if path.stat().st_size < 40_000:
                shutil.copyfile(path, tmp_path / path.name)
    result = subprocess.run([build / f"tests/fuzz/fuzz_{target}", tmp_path, "-seed=1", f"-max_total_time={SECONDS}",
                             "-timeout=20", "-max_len=40000"], cwd=tmp_path, capture_output=True, text=True,
                            errors="replace")
    assert result.returncode == 0 and "DONE" in result.stderr, result.stderr[-4000:]
