"""Every path, method and verb, on a store and on one ten times its size."""

import random
import re
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from statistics import median

from support import data_sources
from support.perf_data import ANY_BRANCH, BASIC, BRANCH_STACK, Event, Recording, branch

from .cgroups import EVENTS, cgroups
from .control import elapsed_ms
from .generated import BASE, PID, map_program, write_samples
from .process import Process, running
from .programs import SERVING
from .report import aligned, number
from .sampling import daemon
from .session import Session
from .varlink import Varlink

CGROUPS = 500
SAMPLES = 100_000
INTERVALS = 600
OF_COUNTS = ("/", "/healthz", "/metrics", "/v1/status", "/v1/events", "/v1/topology", "/v1/rules", "/v1/snapshot",
             "/v1/summary", "/v1/summary?since=1h", "/v1/intervals?since=100ms", "/v1/intervals?step=1s", "status",
             "web", "events", "summary", "snapshot", "intervals --since 100ms", "metrics", "rules",
             "stat --by unit --count 1", "set daemon MaxSeries=999999", "reload", "Status", "Link", "Reload",
             "ResetSummary")
OF_SAMPLES = {
    "stacks": ("/v1/samples", "/v1/timeline", "/v1/top", "/v1/top?by=process", "/v1/profile",
               "/v1/profile?format=pprof", "samples", "top", "profile"),
    "branches": ("/v1/branches", "/v1/blocks", "/v1/pgo?path={}", "branches", "blocks", "pgo --path {}"),
    "accesses": ("/v1/memory", "/v1/memory?by=object", "/v1/cachelines", "memory", "cachelines"),
}
Timings = dict[str, float]


def time_each(session: Session, process: Process, control: list[str], requests: tuple[str, ...]) -> Timings:
    """A path begins with a slash, a method with a capital, and a verb with neither."""
    address, token = process.wait_for(SERVING)[1], Path(f"{control[-1]}.token").read_text().strip()
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(request: str) -> None:
        if request[0] == "/":
            browser.open(urllib.request.Request(f"http://{address}{request}",
                                                headers={"Authorization": f"Bearer {token}"})).read()
        elif request[0].isupper():
            with closing(Varlink(control[-1])) as connection:
                connection.call(request)
        else:
            subprocess.run([*control, *request.split()], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                           check=True)

    return {request.replace(" --path {}", "").replace("?path={}", ""): median(
        elapsed_ms(partial(ask, request.format(session.built("perfstatd")))) for _ in range(session.rounds))
        for request in requests}


def time_counts(session: Session, scale: int) -> Timings:
    with cgroups(CGROUPS * scale) as root, daemon(
            session, f"[Daemon]\nInterval=10ms\nHistory={INTERVALS * 10}ms\nMaxSeries=1000000\n[Group units]\n"
            f"Events={EVENTS}\nCgroups=/{root.name}/*\nMaxCgroups={CGROUPS * scale}\n") as (process, control):
        time.sleep(INTERVALS / 100 + 1)
        timings = time_each(session, process, control, OF_COUNTS)
        with closing(Varlink(control[-1])) as connection:
            timings["Add"] = elapsed_ms(lambda: connection.call("Add", type="group", name="a", settings=["Events=cs"]))
            timings["Remove"] = elapsed_ms(lambda: connection.call("Remove", type="group", name="a"))
            for method in ("Pause", "Resume"):
                timings[method] = elapsed_ms(partial(connection.call, method))
        return timings | {"peak MB with cgroups": peak_mb(process)}


def peak_mb(process: Process) -> float:
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.child.pid}/status").read_text())[0]) / 1000


@contextmanager
def recorded(session: Session, kind: str, count: int) -> Iterator[Path]:
    """Nearly every sample differs from all others."""
    generator = random.Random(count)
    recording = Recording({"stacks": [Event()], "accesses": data_sources.memory_events(),
                           "branches": [Event(sample_type=BASIC | BRANCH_STACK, branch_type=ANY_BRANCH)]}[kind])
    map_program(recording, session.built("perfstatd"))
    recording.mmap(PID, 1 << 32, 1 << 30, "[heap]", executable=False)

    def code() -> int:
        return BASE + 0x20000 + generator.randrange(0x30000)

    def add_branches(_: int) -> None:
        start = code()
        recording.branches(PID, start, [branch(code(), start, 3), branch(start + 16, code(), 5)], step=10_000)

    callers = [code() for _ in range(40)]
    adders: dict[str, Callable[[int], None]] = {
        "stacks": lambda _: recording.stack(PID, [code(), *generator.choices(callers, k=3), *callers[:8]], step=10_000),
        "branches": add_branches,
        "accesses": lambda index: recording.access(PID, code(), (1 << 32) + 8 * generator.randrange(count),
                                                   data_sources.HITM, 200, tid=PID + index % 8, step=10_000),
    }
    with tempfile.TemporaryDirectory() as directory:
        yield write_samples(recording, Path(directory, "perf.data"), count, adders[kind])


def time_samples(session: Session, kind: str, scale: int) -> Timings:
    with recorded(session, kind, SAMPLES * scale) as path:
        options = ["--socket", str(path.with_name("control"))]
        command = [session.built("perfstatd"), "--replay", str(path), "--listen", "127.0.0.1:0", *options]
        with running("perfstatd", command) as process:
            timings = time_each(session, process, [session.built("perfstatctl"), *options], OF_SAMPLES[kind])
            return timings | {f"peak MB with {kind}": peak_mb(process)}


def measure(session: Session) -> None:
    small: Timings = {}
    large: Timings = {}
    for timings, scale in ((small, 1), (large, 10)):
        timings |= time_counts(session, scale)
        for kind in OF_SAMPLES:
            timings |= time_samples(session, kind, scale)
    columns = [("wall time in ms", "<"), (f"{CGROUPS} cgroups, {SAMPLES} samples", ">"), ("ten times that", ">"),
               ("growth", ">")]
    print(*aligned(columns, [[name, number(small[name]), number(large[name]), f"{large[name] / small[name]:.1f}x"]
                             for name in sorted(large, key=large.__getitem__, reverse=True)]), sep="\n")
