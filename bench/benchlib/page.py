"""The web page in Chromium: how soon it shows, on large inputs too, and what it costs the daemon to have it open."""

import importlib
import random
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

from support.perf_data import Recording

from .cgroups import cgroups
from .process import Process, output_of, running
from .programs import SERVING
from .report import aligned
from .sampling import daemon
from .session import Session

STACKS = 50_000
UNITS = 1000
FIRST_PAINT = "return performance.getEntriesByName('first-contentful-paint')[0].startTime"
WATCH_FRAMES = """
    window.longest = 0;
    new PerformanceObserver(list => list.getEntries().forEach(task => longest = Math.max(longest, task.duration)))
        .observe({type: 'longtask'});
    new MutationObserver(() => window.drawn ??= document.querySelector('main')?.ariaBusy === 'false' ?
        performance.now() : undefined).observe(document, {subtree: true, attributeFilter: ['aria-busy']});
"""
# No machine here has so many, so each reply's first CPU is copied.
WITH_256_CPUS = """
    const parse = Response.prototype.json;
    const copy = rows => Array.from({length: 256}, (_, cpu) => ({...rows[0], cpu, socket: cpu >> 7, core: cpu % 64}));
    Response.prototype.json = async function() {
        const reply = await parse.call(this);
        if (reply.cpus) reply.cpus = copy(reply.cpus);
        if (this.url.includes('by=cpu')) for (const interval of reply.intervals)
            for (const group of Object.values(interval.groups)) group.rows = copy(group.rows);
        return reply;
    };
"""


def write_stacks(path: Path) -> Path:
    generator, recording = random.Random(1), Recording()
    recording.mmap(7, 0x1000, 0x100000, "/app")
    stacks: set[tuple[int, ...]] = set()
    while len(stacks) < STACKS:
        depth = generator.randrange(8, 24)
        stacks.add(tuple(0x1000 + 4096 * level + 16 * int(generator.expovariate(1.2)) for level in range(depth)))
    for stack in stacks:
        recording.stack(7, stack[::-1], step=100_000)
    return recording.write(path)


def visit(session: Session, browser: Any, title: str, link: str, process: Process) -> list[str]:
    paints, draws = [], []
    for _ in range(session.rounds):
        browser.open(link)
        paints.append(browser.run(FIRST_PAINT))
        draws.append(browser.run("return drawn"))
    browser.run("longest = 0")
    spent = []
    for _ in range(2):
        start = process.cpu_ns()
        time.sleep(5 * session.seconds)
        spent.append(process.cpu_ns() - start)
        if len(spent) == 1:
            for box in browser.all(".title [aria-label^=Search]"):
                box.send_keys("0x2")
            longest = browser.run("return longest")
            browser.driver.get("about:blank")
    return [
        title, f"{median(paints):.0f} ms", f"{median(draws):.0f} ms", f"{longest:.0f} ms" if longest else "under 50 ms",
        f"{(spent[0] - spent[1]) / (5e7 * session.seconds):.2f}%"
    ]


def measure(session: Session) -> None:
    browser = importlib.import_module("support.browser").Browser()
    rows = []
    try:
        for source in (WATCH_FRAMES, WITH_256_CPUS):
            browser.driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": source})
        with cgroups(UNITS) as root, daemon(session, f"[Daemon]\nPresets=scheduler profile\n[Group units]\n"
                                            f"Events=cpu-clock cs\nCgroups=/{root.name}/*\n") as (process, control):
            time.sleep(30 * session.seconds)  # for a history
            link = output_of([*control, "web"]).strip()
            rows.append(visit(session, browser, "Overview, with 256 CPUs in the browser", link, process))
            rows.append(visit(session, browser, f"Units, {UNITS}", f"{link}&view=units", process))
        with tempfile.TemporaryDirectory() as directory, running("perfstatd", [
                session.built("perfstatd"), "--replay", str(write_stacks(Path(directory, "perf.data"))), "--socket",
                f"{directory}/control", "--listen", "127.0.0.1:0"]) as process:
            address, token = process.wait_for(SERVING)[1], Path(directory, "control.token").read_text().strip()
            rows.append(visit(session, browser, f"Profile, {STACKS} stacks",
                              f"http://{address}/#view=profile&token={token}", process))
    finally:
        browser.driver.quit()
    titles = ("view", "first paint", "drawn", "longest stall after that", "added to the daemon, of one CPU")
    print("\n".join(aligned([(title, ">") for title in titles], rows)))
