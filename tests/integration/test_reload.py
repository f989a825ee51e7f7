"""Every change is one transaction, and disturbs only what it touches."""

import concurrent.futures
import contextlib
import socket
import threading

import pytest

from support import machine, processes
from support.replies import Metrics, total
from support.varlink import VarlinkError, refused
from support.waiting import wait_for
from support.workload import CALLS, CALLS_FAMILY, PROCESS_CALLS_FAMILY

HOST = "[Group host]\nEvents=cs\n"
CALLS_GROUP = f"[Group calls]\nEvents={CALLS}\n"
LACKING = "software/config=999/"


def rewrite(daemon, text):
    daemon.config.write_text(f"[Daemon]\nInterval=20ms\n{text}\n")


def reload_by_signal(daemon):
    outcome = daemon.hang_up()
    return None if outcome.startswith("Reloaded") else outcome


def reload_by_call(daemon):
    try:
        daemon.control.call("Reload")
    except VarlinkError as error:
        return error.parameters["message"]


@pytest.fixture(params=[reload_by_signal, reload_by_call], ids=["signal", "call"])
def reload(request):
    """Gives None, or the reason for a failure."""
    return request.param


def scraped(daemon, family, **labels):
    """Not over HTTP, where scrapes may share an earlier one's text."""
    daemon.wait_for_intervals()
    return Metrics(daemon.control.call("Report", name="metrics")["text"]).sum(family, **labels)


def wait_for_events(daemon, ids):
    wait_for(lambda: processes.event_ids(daemon.pid) == ids, "the same events as before")


def refuses_connections(address):
    with socket.socket() as client:
        return client.connect_ex(address) != 0


@pytest.mark.tracepoints
def test_untouched_group_keeps_its_descriptors_and_totals(start_daemon, workload, reload):
    daemon = start_daemon(CALLS_GROUP)
    ids = processes.event_ids(daemon.pid)
    assert len(ids) == len(machine.counted_cpus())
    for text, groups in ((CALLS_GROUP, {"calls"}), (HOST + CALLS_GROUP, {"host", "calls"}), (CALLS_GROUP, {"calls"})):
        workload.do("call", 100)
        rewrite(daemon, text)
        assert reload(daemon) is None
        assert set(daemon.status()["groups"]) == groups
        assert processes.event_ids(daemon.pid) >= ids
    wait_for_events(daemon, ids)
    assert daemon.count("calls", CALLS) == daemon.metrics().sum(CALLS_FAMILY) == 300
    assert sum(total(interval, "calls", CALLS) for interval in daemon.intervals()) == 300


@pytest.mark.privileged
def test_faulty_file_leaves_the_old_configuration(start_daemon, reload):
    daemon = start_daemon(HOST)
    ids, generation = processes.event_ids(daemon.pid), daemon.status()["generation"]
    for text, reason in (("Interval=1h\n[Group new]\nEvents=faults\n[Group bad]\nEvents=cycels", "cycels"),
                         ("Interval=never\n[Group new]\nEvents=faults", "never")):
        rewrite(daemon, text)
        assert reason in reload(daemon) and reason in daemon.log()
    daemon.config.unlink()
    assert daemon.config.name in reload(daemon)
    status = daemon.status()
    assert (list(status["groups"]), status["interval"], status["generation"]) == (["host"], 0.02, generation)
    wait_for_events(daemon, ids)

    rewrite(daemon, "[Group new]\nEvents=faults")
    assert reload(daemon) is None
    assert list(daemon.status()["groups"]) == ["new"]


@pytest.mark.privileged
def test_refused_change_leaves_the_configuration_and_the_files(start_daemon):
    daemon = start_daemon(HOST)
    daemon.control.add("saved", "Events=faults", save=True)
    daemon.control.add("runtime", "Events=migrations")

    def state():
        status = daemon.status()
        files = [*daemon.socket.parent.iterdir(), *daemon.saved_drop_in.parent.iterdir()]
        return ({name: list(group["events"]) for name, group in status["groups"].items()}, status["generation"],
                status["interval"], {path: path.read_bytes() for path in files if path.is_file()})

    before, ids = state(), processes.event_ids(daemon.pid)
    for save in (False, True):
        with refused("Invalid", '"cycles"'):
            daemon.control.add("new", "Events=cs cycels", save=save)
        with refused("Invalid", "Events"):
            daemon.control.set("host", "Events=", save=save)
        with refused("Invalid", "10ms"):
            daemon.control.set_daemon("History=1min", "Interval=1ms", save=save)
        with refused("CannotCount"):
            daemon.control.add("new", f"Events={LACKING}", save=save)
        with refused("CannotCount"):
            daemon.control.set("host", f"Events={LACKING}", save=save)
    assert state() == before
    wait_for_events(daemon, ids)


@pytest.mark.privileged
def test_drop_in_that_cannot_be_written_fails_the_change(start_daemon, write_config):
    config = write_config(HOST, {"site.conf": ""})
    daemon = start_daemon(config, prefix=machine.after_mounts(f"mount --bind -o ro {config}.d {config}.d"))
    ids = processes.event_ids(daemon.pid)
    with refused("Failed", "saved.conf"):
        daemon.control.add("new", "Events=faults", save=True)
    assert list(daemon.status()["groups"]) == ["host"]
    wait_for_events(daemon, ids)
    assert daemon.control.add("new", "Events=faults") == []


@pytest.mark.privileged
def test_reload_lets_a_group_pass_that_the_machine_lacks(start_daemon):
    daemon = start_daemon(HOST)
    rewrite(daemon, f"{HOST}[Group lacking]\nEvents={LACKING}")
    [warning] = daemon.control.call("Reload")["warnings"]
    assert LACKING in warning and daemon.group("lacking")["state"] == "failed"
    daemon.control.add("new", "Events=faults")


@pytest.mark.privileged
@pytest.mark.parametrize("edit", ["[Group edited]\nEvents=cs", "[Group edi"], ids=["valid", "faulty"])
def test_edited_file_neither_blocks_a_change_nor_comes_in_with_it(start_daemon, edit):
    daemon = start_daemon(HOST)
    rewrite(daemon, edit)
    daemon.control.add("runtime", "Events=faults")
    daemon.control.add("saved", "Events=faults", save=True)
    assert set(daemon.status()["groups"]) == {"host", "runtime", "saved"}


@pytest.mark.tracepoints
def test_changed_group_keeps_the_totals_of_the_events_that_stay(start_daemon, workload):
    daemon = start_daemon(f"Interval=1h\n{CALLS_GROUP}[Group app]\nEvents={CALLS} cs\nProcess={workload.pid}")
    workload.do("call", 1000)
    daemon.control.set("calls", f"Events=cs {CALLS}")
    daemon.control.set("app", f"Events=faults {CALLS}")
    workload.do("call", 23)
    daemon.control.set_daemon("Interval=20ms")
    assert daemon.count("calls", CALLS) == daemon.count("app", CALLS) == 1023
    metrics = daemon.metrics()
    assert metrics.sum(CALLS_FAMILY) == metrics.sum(PROCESS_CALLS_FAMILY) == 1023
    assert metrics.sum("perf_process_context_switches_total") is None
    intervals = daemon.intervals()
    assert sum(total(interval, "calls", CALLS) for interval in intervals) == 1023
    assert "reconfigured" in intervals[0]["gaps"] and "reconfigured" not in intervals[-1]["gaps"]


@pytest.mark.tracepoints
def test_group_moved_to_another_task_starts_from_zero(start_daemon, start_workload):
    first, second = start_workload(), start_workload()
    daemon = start_daemon(f"[Group app]\nEvents={CALLS}\nProcess={first.pid}")
    first.do("call", 1000)
    daemon.control.set("app", f"Process={second.pid}")
    first.do("call", 200)
    second.do("call", 7)
    assert scraped(daemon, PROCESS_CALLS_FAMILY, group="app") == 7


@pytest.mark.tracepoints
def test_family_neither_falls_nor_jumps_when_its_feeder_goes(start_daemon, workload):
    daemon = start_daemon(CALLS_GROUP)
    workload.do("call", 1000)
    daemon.control.add("younger", f"Events={CALLS}")
    workload.do("call", 200)
    assert scraped(daemon, CALLS_FAMILY) == 1200
    daemon.control.remove("calls")
    assert scraped(daemon, CALLS_FAMILY) == 1200
    workload.do("call", 30)
    assert (scraped(daemon, CALLS_FAMILY), daemon.count("younger", CALLS)) == (1230, 230)

    daemon.control.add("calls", f"Events={CALLS}")
    workload.do("call", 4)
    daemon.control.set("younger", "Events=cs")
    assert (scraped(daemon, CALLS_FAMILY), daemon.count("calls", CALLS)) == (1234, 4)


@pytest.mark.tracepoints
def test_family_does_not_jump_to_an_older_total(start_daemon, workload):
    daemon = start_daemon(f"{CALLS_GROUP}[Group hidden]\nEvents={CALLS}\nPublish=no")
    daemon.control.remove("calls")
    workload.do("call", 1000)
    daemon.control.add("younger", f"Events={CALLS}")
    daemon.control.set("hidden", "Publish=yes")
    workload.do("call", 20)
    before = scraped(daemon, CALLS_FAMILY)
    daemon.control.remove("younger")
    workload.do("call", 3)
    assert scraped(daemon, CALLS_FAMILY) == before + 3


@pytest.mark.privileged
def test_new_interval_applies_at_once_and_reopens_nothing(start_daemon):
    daemon = start_daemon(f"Interval=1h\n{HOST}")
    ids = processes.event_ids(daemon.pid)
    daemon.control.set_daemon("Interval=10ms", "MetricsBy=cpu")
    daemon.wait_for_intervals(5)
    intervals = daemon.intervals()
    assert [interval["start"] for interval in intervals[1:]] == [interval["end"] for interval in intervals[:-1]]
    assert daemon.status()["interval"] == 0.01
    assert daemon.metrics().sum("perfstatd_metrics_rollup_info", by="cpu") == 1
    assert processes.event_ids(daemon.pid) == ids


@pytest.mark.tracepoints
def test_history_shrinks_and_grows_and_the_summary_stays(start_daemon, workload):
    daemon = start_daemon(CALLS_GROUP)
    workload.do("call", 55)
    daemon.wait_for_intervals(8)
    early = daemon.intervals()
    daemon.control.set_daemon("History=1h")
    assert daemon.intervals()[:len(early)] == early
    daemon.control.set_daemon("History=40ms")
    wait_for(lambda: daemon.intervals()[0]["start"] >= early[-1]["end"], "old intervals to go")
    daemon.control.set_daemon("History=")
    wait_for(lambda: len(daemon.intervals()) > 8, "the history to grow")
    assert daemon.count("calls", CALLS) == 55


def test_listeners_come_and_go_and_the_one_that_stays_keeps_its_connections(start_daemon, reload):
    daemon = start_daemon(f"Listen=127.0.0.1:0\n{HOST}", listen=())
    with daemon.open("/v1/stream") as stream:
        rewrite(daemon, f"Listen=127.0.0.1:0 127.0.0.2:0\n{HOST}")
        assert reload(daemon) is None
        [added] = [address for address in daemon.addresses() if address[0] == "127.0.0.2"]
        assert daemon.request("/healthz", address=added).status == 200
        assert all(stream.readline() for _ in range(daemon.status()["intervals"] + 2))
    rewrite(daemon, f"Listen=127.0.0.2:0\n{HOST}")
    assert reload(daemon) is None
    wait_for(lambda: refuses_connections(daemon.address), "the old listener to close")
    assert daemon.request("/healthz", address=added).status == 200


def test_port_in_use_fails_the_whole_reload(start_daemon, reload):
    daemon = start_daemon(f"Listen=127.0.0.1:0\n{HOST}", listen=())
    with socket.create_server(("127.0.0.1", 0)) as occupant:
        rewrite(daemon, f"Listen=127.0.0.1:{occupant.getsockname()[1]}\n[Group new]\nEvents=faults")
        assert "in use" in reload(daemon)
    assert list(daemon.status()["groups"]) == ["host"]


@pytest.mark.tracepoints
def test_thousand_changes_during_scrapes_leak_nothing_and_lower_nothing(start_daemon, workload):
    daemon = start_daemon(f"Interval=10ms\n[Group calls]\nEvents={CALLS} cs\n"
                          f"[Group app]\nEvents={CALLS} faults\nProcess={workload.pid}")
    control, pids, finished = daemon.control, (daemon.pid, daemon.opener_pid()), threading.Event()
    untouched = (CALLS_FAMILY, PROCESS_CALLS_FAMILY, "perf_context_switches_total")
    changes = (lambda: control.add("churn", "Events=cs migrations"),
               lambda: control.set("churn", "Events+=minor-faults"),
               lambda: control.add("task", "Events=task-clock", f"Process={workload.pid}", hold=True),
               lambda: control.call("Reload"),
               lambda: control.set("churn", f"CPUs={machine.counted_cpus()[0]}"),
               lambda: control.set_daemon("History=1min"),
               lambda: control.remove("task"),
               lambda: control.remove("churn"))

    def scrape_until_finished():
        earlier = [0] * (len(untouched) + 1)
        while not finished.wait(0.005):
            metrics = daemon.metrics()
            totals = [*map(metrics.sum, untouched), total(daemon.json("summary", fresh=True), "calls", CALLS)]
            assert all(now >= before for now, before in zip(totals, earlier)), (totals, earlier)
            earlier = totals
        return earlier

    def descriptor_counts():
        return [len(processes.descriptors(pid)) for pid in pids]

    control.call("Status")
    before, ids = descriptor_counts(), processes.event_ids(daemon.pid)
    with concurrent.futures.ThreadPoolExecutor() as pool, contextlib.ExitStack() as stack:
        stack.callback(finished.set)
        scraper = pool.submit(scrape_until_finished)
        for number in range(1000):
            changes[number % len(changes)]()
            workload.do("call", 3)
    assert all(scraper.result())
    assert daemon.count("calls", CALLS) == daemon.count("app", CALLS) == scraped(daemon, CALLS_FAMILY) == 3000
    wait_for_events(daemon, ids)
    wait_for(lambda: all(now <= then for now, then in zip(descriptor_counts(), before)), f"{before} descriptors")


def test_reload_moves_between_overlapping_addresses_of_one_port(start_daemon):
    daemon = start_daemon(f"Listen=127.0.0.1:0\n{HOST}", listen=())
    port = daemon.address[1]
    for address in ("0.0.0.0", "127.0.0.1"):
        rewrite(daemon, f"Listen={address}:{port}\n{HOST}")
        daemon.control.call("Reload")
        assert daemon.addresses()[-1] == (address, port)
        assert daemon.request("/healthz").status == 200
