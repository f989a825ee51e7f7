"""The web page in Chromium, on a live daemon and on recordings."""

import os
import shutil
import subprocess
import time
import urllib.parse
from pathlib import Path

import pytest

from support import data_sources, perf_data
from support.browser import Browser
from support.perf_data import Recording
from support.replies import total
from support.sampling import FAST_SAMPLER, run, shared_recording
from support.waiting import wait_for

VIEWS = ("Overview", "Units", "Profile", "Branches", "Memory", "Status")
WEB = Path(__file__).parents[2] / "web"
HOSTILE = "<script>x()"


@pytest.fixture(scope="module")
def chromium():
    pytest.importorskip("selenium")
    if not shutil.which("chromedriver"):
        pytest.skip("needs chromedriver")
    browser = Browser()
    yield browser
    browser.driver.quit()


@pytest.fixture
def visit(chromium, programs, start_daemon):
    """Opens the link of `perfstatctl web`. Afterwards the console must be clean, and no other host asked."""
    hosts = set()
    chromium.take_logs()
    chromium.resize(1280, 900)

    def open_page(daemon, with_token=True, **state):
        if daemon.request("/libraries.js").body == b"":
            pytest.skip("the daemon was built without npm")
        link = run(programs / "perfstatctl", "--socket", daemon.socket, "web").strip()
        hosts.add(urllib.parse.urlsplit(link).netloc)
        chromium.open(f"{link if with_token else link.partition('token')[0]}&{urllib.parse.urlencode(state)}")
        return chromium

    yield open_page
    logs = chromium.take_logs()
    chromium.driver.get("about:blank")
    assert logs == ([], hosts)


@pytest.fixture
def replay(start_daemon):
    return lambda path, *more: start_daemon("", arguments=("--replay", path, *more))


def frames(page):
    return page.run("return [...document.querySelectorAll('.flame g')].map(node => node.getAttribute('name'))")


def hottest(page):
    return page.texts("td button")[0]


def tour(page):
    """Each view's text. None may be wider than a phone."""
    texts = {}
    for width in (360, 1280):
        page.resize(width, 900)
        for view in VIEWS:
            page.press(view, "nav a")
            texts[view] = page.text()
            assert page.texts("nav [aria-current]") == [view] and "cannot be shown" not in texts[view], texts[view]
            wait_for(lambda: page.run("return document.documentElement.scrollWidth") <= width, f"{view} to fit")
    return texts


@pytest.mark.privileged
def test_every_view_of_the_default_is_filled_or_says_why(visit, start_daemon):
    daemon = start_daemon(None)
    daemon.wait_for_intervals()
    page = visit(daemon)
    assert "token" not in page.driver.current_url
    texts = tour(page)
    assert all(title in texts["Overview"] for title in ("context-switches", "CPUs", "Top-down"))
    assert "preset-scheduler" in texts["Status"] and "idle" in texts["Units"]
    if daemon.status()["pmu"] == "none":
        assert all("without a hardware PMU" in texts[view] and "Remedy" in texts[view]
                   for view in ("Branches", "Memory"))


@pytest.mark.privileged
def test_a_drag_across_a_spike_gives_its_function(visit, start_daemon, programs, tmp_path):
    daemon = start_daemon(f"Interval=250ms\n[Group g]\nEvents=cs\n{FAST_SAMPLER}")
    time.sleep(2)
    (tmp_path / HOSTILE).symlink_to(programs / "split")
    run(tmp_path / HOSTILE, "2000")
    ended = time.time()
    page = visit(daemon)
    for chart in ("cs", "CPUs"):
        page.press("Overview")
        page.drag(chart, 0.3, 0.95)
        assert daemon.status()["started"] < float(page.state()["from"]) < ended and page.state()["view"] == "profile"
        assert page.texts("h2")[1] == "Flame graph" and {HOSTILE, "heavy", "light"} <= set(frames(page))
    assert "heavy" in page.texts("td button")[:3] and len(page.all("script")) == 1


@pytest.fixture
def spiky(new_socket):
    """Ten seconds, in the seventh and eighth of which `spike` takes most."""
    recording, directory = Recording(), new_socket().parent  # which the daemon's user may read
    recording.comm(7, HOSTILE)
    recording.mmap(7, 0x1000, 0x3000, "//anon")
    (directory / "tmp").mkdir()
    (directory / "tmp/perf-7.map").write_text("1000 1000 main\n2000 1000 steady\n3000 1000 spike\n")
    for tick in range(1000):
        recording.stack(7, [0x2001, 0x1001], step=perf_data.SECOND // 100 - 3000)
        for _ in range(3 if 600 <= tick < 800 else 0):
            recording.stack(7, [0x3001, 0x1001])
    return recording.write(directory / "perf.data"), "--symfs", directory


def test_window_search_zoom_and_difference_in_a_recording(visit, replay, spiky):
    page = visit(replay(*spiky))
    assert "no counters" in tour(page)["Overview"]
    page.press("Profile")
    assert hottest(page) == "steady"
    page.press("Overview")
    page.drag("Samples", 0.62, 0.78)
    assert hottest(page) == "spike" and frames(page) == ["all", HOSTILE, "main", "spike", "steady"]

    page.all("[type=search]")[0].send_keys("SPI")
    assert "75.0% match" in page.text()
    page.press("Compare")
    assert sorted(page.texts("tbody td:nth-child(2)")) == ["+75.0%", "-75.0%"]
    page.all(".flame g[name=spike] rect")[0].click()
    assert "steady" not in frames(page)

    page.open(page.driver.current_url)
    assert "steady" not in frames(page) and "75.0% match" in page.text() and "What changed most" in page.text()
    page.press("Reset zoom")
    assert "steady" in frames(page)
    page.press("peak")
    assert hottest(page) in ("spike", "steady") and float(page.state()["to"]) - float(page.state()["from"]) < 1.1


def test_branches_with_a_column_picker(visit, replay):
    page = visit(replay(shared_recording("intel-skylake-sp-lbr-cycles.data")), view="branches")
    assert page.texts("h2") == ["Types", "Most mispredicted", "Blocks", "Hottest branches"]
    page.press("Runs", "label")
    page.press("Cycles a run", "th button")
    page.press("File", "label")
    assert page.state()["columns"] == "avg_cycles,total_cycles_pct,lbr_cycles,cycles_pct,range,executions"
    tour(page)


def test_memory_by_level_and_by_byte(visit, replay, tmp_path):
    recording = Recording(data_sources.memory_events())
    recording.comm(7, HOSTILE)
    recording.mmap(7, 0x1000, 0x1000, "/app")
    recording.mmap(7, 0x8000, 0x1000, "[heap]", executable=False)
    for tid, offset in [(7, 0), (8, 16)] * 50:
        recording.access(7, 0x1010, 0x8040 + offset, data_sources.HITM, 200, tid=tid)
        recording.access(7, 0x1020, 0x8040 + offset, data_sources.L1_STORE, tid=tid, event=1)
    page = visit(replay(recording.write(tmp_path / "perf.data")), view="memory")
    assert "peer cache" in page.text() and "false sharing" in page.text() and f"{HOSTILE}/7" in page.text()
    kinds = [cell.get_attribute("class") for cell in page.all(".bytes span")]
    assert len(kinds) == 64 and [byte for byte, kind in enumerate(kinds) if kind == "contended"] == [0, 16]
    tour(page)


@pytest.mark.privileged
def test_units_sort_and_narrow_the_other_views(tree, visit, start_daemon, programs, start_workload, cleanup):
    daemon = start_daemon(f"[Group units]\nEvents=cpu-clock cs\nCgroups={tree.name}/*\n{FAST_SAMPLER}")
    start_workload(tree.inside("sleeper.service")).do("start-steady-calls", 1000)
    burner = subprocess.Popen([*tree.inside("burner.service"), programs / "split", "60000"])
    cleanup.callback(burner.wait)
    cleanup.callback(burner.kill)
    time.sleep(1)
    page = visit(daemon, view="units", find=".service")
    assert page.texts("tbody a") == ["burner.service", "sleeper.service"] and len(page.all(".spark")) == 2
    page.press("cs")
    assert page.texts("tbody a")[0] == "sleeper.service"
    page.press("burner.service")
    assert page.state()["cgroup"] == f"{tree.name}/burner.service" and "cpu-clock" in page.text()
    page.press("Profile")
    assert hottest(page) == "heavy" and "workload" not in frames(page)


def test_a_pause_is_drawn_as_a_gap_and_the_token_is_asked_for(visit, start_daemon, workload, programs):
    daemon = start_daemon(f"[Group g]\nEvents=page-faults:u\nProcess={workload.pid}")
    page = visit(daemon, with_token=False)
    run(programs / "perfstatctl", "--socket", daemon.socket, "pause")
    wait_for(lambda: any("paused" in text and "–" in text for text in page.texts(".reading")), "the gap")
    assert page.run("""const canvas = [...document.querySelectorAll('.chart canvas')].at(-1);
                       const row = canvas.getContext('2d').getImageData(0, 12, canvas.width, 1).data;
                       return row.filter((value, index) => index % 4 == 3 && value > 60).length""") > 5
    page.press("Profile")
    page.all("[aria-label=Token]")[0].send_keys(daemon.token_path.read_text())
    wait_for(lambda: "No sampler runs" in page.text(), "the token to be taken")


def test_policy_forbids_all_but_the_pages_own_files(start_daemon):
    reply = start_daemon("").request("/")
    assert "default-src 'none'; script-src 'self';" in reply.headers["Content-Security-Policy"]
    assert "unsafe" not in reply.headers["Content-Security-Policy"]


def test_steps_sum_to_the_intervals_and_the_timeline_to_the_samples(start_daemon, workload, replay, spiky):
    daemon = start_daemon(f"[Group g]\nEvents=page-faults:u\nProcess={workload.pid}")
    workload.do("touch-pages", 100)
    daemon.wait_for_intervals(12)
    fine = daemon.intervals()
    coarse = daemon.intervals(step="100ms", to=fine[-1]["end"])
    assert 2 <= len(coarse) < len(fine) and all(one["end"] - one["start"] > 0.094 for one in coarse[:-1])
    assert sum(total(one, "g", "page-faults:u")
               for one in coarse) == sum(total(one, "g", "page-faults:u") for one in fine)

    recorded = replay(*spiky)
    for filters in ({}, {"process": 7}):
        slices = recorded.json("timeline", **filters)["slices"]
        assert sum(one["samples"] for one in slices) == 1600 and max(one["samples"] for one in slices) >= 396


def test_without_npm_the_build_takes_the_tarballs_copy_or_goes_on(tmp_path):
    web, out, tools = shutil.copytree(WEB, tmp_path / "web",
                                      ignore=lambda *_: ["node_modules", "bundled"]), tmp_path / "out", tmp_path / "bin"
    tools.mkdir()
    (tools / "npm").symlink_to(shutil.which("false"))
    environment = {**os.environ, "PATH": f"{tools}:{os.environ['PATH']}"}
    run(web / "bundle", "--for-build", out, env=environment)
    assert (out / "libraries.js").read_text() == ""
    (web / "bundled").mkdir()
    for name in ("libraries.js", "libraries.css", "LICENSES.txt"):
        (web / "bundled" / name).write_text(name)
    run(web / "bundle", "--for-build", out, env=environment)
    assert [(out / name).read_text()
            for name in ("libraries.js", "page-licenses.txt")] == ["libraries.js", "LICENSES.txt"]


@pytest.mark.privileged
def test_a_pause_shows_in_units_and_samples_over_a_whole_day(tree, visit, start_daemon):
    daemon = start_daemon(f"Interval=250ms\n[Group units]\nEvents=cs\nCgroups={tree.name}\n{FAST_SAMPLER}")
    time.sleep(1.5)
    daemon.control.call("Pause")
    page = visit(daemon, view="units", range=86400)
    wait_for(lambda: page.texts("p.doubt:not([hidden])") == ["Counting was paused in the last interval."], "the note")
    time.sleep(2.5)  # a slice may end a second after its last sample
    page.press("Overview")
    assert "no samples" in page.texts(".reading")[0]


def test_drag_in_a_recording_of_a_millisecond(visit, replay):
    page = visit(replay(shared_recording("intel-raptorlake-hybrid.data")))
    page.drag("Samples", 0.2, 0.8)
    assert float(page.state()["from"]) < float(page.state()["to"]) and "all" in frames(page)
