"""Past each limit of the configuration comes a clear refusal, under a cap on memory and CPU time."""

import pytest

from support import machine

GROUP = "[Group g]\nEvents=cs\n"
PROBE = "[Probe p]\nTracepoint=sched:sched_switch\nFilter="


def repeated(pattern, count):
    return "".join(pattern.format(number, number + 1) for number in range(count))


PAST = {
    "file": ("#" * (1 << 20) + "\n", "1 MiB"),
    "sections": (repeated("[Group g{}]\nEvents=cs\n", 40000), "256"),
    "events": (GROUP + repeated("Events=software/config=3,name=e{}/\n", 25000), "64"),
    "event text": (f"[Group g]\nEvents=software/{'config=3,' * 50000}/\n", "255"),
    "samplers": (repeated("[Sampler s{}]\nEvent=cpu-clock\n", 33), "32"),
    "listeners": ("[Daemon]\n" + repeated("Listen=127.0.0.1:1{}\n", 9), "8"),
    "cpus": (GROUP + "CPUs=0-4000000000\n", "CPU"),
    "nesting": (GROUP + f"[Metric m]\nExpression={'(' * 100000}cs{')' * 100000}\n", "32"),
    "parts": (GROUP + f"[Metric m]\nExpression=cs{repeated(' + {}', 50000)}\n", "256"),
    "references": (GROUP + repeated("[Metric m{0}]\nExpression=m{1} + m{1}\n", 200) + "[Metric m200]\nExpression=cs\n",
                   "32"),
    "filter nesting": (f"{PROBE}{'(' * 500}cpu == 1{')' * 500}\n", "32"),
    "comparisons": (f"{PROBE}cpu == 1{' || cpu == 2' * 40}\n", "32"),
    "faults": ("nonsense\n" * 100000, "nonsense"),
}


@pytest.mark.parametrize("name", PAST)
def test_refusal_is_quick_and_clear(perfstatd, programs, write_config, name):
    text, mentioned = PAST[name]
    if "[Probe" in text and not machine.is_privileged():
        pytest.skip("needs root, to read a tracepoint's format")
    # ASan reserves terabytes.
    memory = () if b"__asan_init" in (programs / "perfstatd").read_bytes() else (f"--as={128 << 20}",)
    path = write_config(text)
    result = perfstatd("--check", "--config", path, prefix=("prlimit", "--cpu=5", *memory))
    assert result.returncode == 1 and mentioned in result.stderr.replace(str(path), ""), result.stderr[:1000]
    assert "memory" not in result.stderr and len(result.stderr) < 50000
