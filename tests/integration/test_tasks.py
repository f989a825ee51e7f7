"""Thread= and Process= count exactly the tasks that they name."""

import os
import shutil
import subprocess

import pytest

from support import machine
from support.pid_namespace import PidNamespace
from support.replies import ROLLUPS, assert_explained, rows, total
from support.waiting import wait_for
from support.workload import CALLS, PROCESS_CALLS_FAMILY, Workload

pytestmark = pytest.mark.tracepoints


def task_group(name, key, task):
    return f"[Group {name}]\nEvents={CALLS}\n{key}={task}\n"


def test_thread_is_counted_alone(start_daemon, workload):
    worker = workload.do("start-worker", 0)
    daemon = start_daemon(task_group("main", "Thread", workload.pid) + task_group("worker", "Thread", worker))
    workload.do("call", 111)
    workload.do("start-worker", 1)
    workload.do("call-in-workers", 2000)
    workload.do("call-in-child", 30000)
    assert daemon.count("main", CALLS) == 111
    assert daemon.count("worker", CALLS) == 2000


def test_process_has_its_present_and_later_threads_and_no_children(start_daemon, workload):
    workload.do("start-worker", 0)
    workload.do("start-worker", 1)
    workload.do("call", 5)
    daemon = start_daemon(task_group("app", "Process", workload.pid))
    assert daemon.count("app", CALLS) == 0

    expected = workload.do("call", 111) + workload.do("call-in-workers", 1000)
    assert daemon.count("app", CALLS) == expected == 2111

    workload.do("start-worker", 2)
    expected += workload.do("call-in-workers", 10000)
    assert daemon.count("app", CALLS) == expected == 32111

    workload.do("call-in-child", 7777)
    workload.do("end-worker", 0)
    workload.do("end-worker", 2)
    assert daemon.count("app", CALLS) == expected
    assert daemon.group("app")["state"] == "counting"


def test_process_outlives_its_main_thread(start_daemon, workload):
    daemon = start_daemon(task_group("app", "Process", workload.pid))
    workload.do("call", 100)
    workload.do("end-main-thread")
    daemon.wait_for_intervals(5)
    workload.do("call", 23)
    assert daemon.count("app", CALLS) == 123
    assert daemon.group("app")["state"] == "counting"


@pytest.mark.parametrize("pause_us", [500, 2000, 5000])
def test_threads_born_during_the_attach_count_once(start_daemon, workload, pause_us):
    threads = workload.do("start-churn", pause_us)
    daemon = start_daemon(task_group("app", "Process", workload.pid))
    daemon.wait_for_intervals()
    workload.do("stop-churn")
    daemon.wait_for_state("app", "counting")
    workload.do("call-in-workers", 1000)
    assert daemon.count("app", CALLS) == threads * 1000


def test_task_has_one_row_in_every_rollup(start_daemon, workload):
    daemon = start_daemon(task_group("app", "Process", workload.pid) + task_group("main", "Thread", workload.pid))
    for cpu in machine.usable_cpus()[:4]:
        workload.do("pin", cpu)
        workload.do("call", 250)
    expected = 250 * len(machine.usable_cpus()[:4])
    wait_for(lambda: daemon.metrics().sum(PROCESS_CALLS_FAMILY, group="app") == expected, "the calls")
    daemon.wait_for_intervals()
    for by in ROLLUPS:
        summary = daemon.json("summary", by=by)
        for group, key in (("app", "process"), ("main", "thread")):
            [row] = rows(summary, group)
            assert (row[key], row["counts"], row["coverage"]) == (workload.pid, {CALLS: expected}, 1)
            assert daemon.metrics(by=by).series(PROCESS_CALLS_FAMILY, group=group) == [({"group": group}, expected)]


def test_idle_task_is_a_true_zero(start_daemon, workload):
    daemon = start_daemon(task_group("app", "Process", workload.pid))
    daemon.wait_for_intervals(3)
    [row] = rows(daemon.json("snapshot"), "app")
    assert (row["counts"], row["coverage"]) == ({CALLS: 0}, 1)
    assert daemon.metrics().sum(PROCESS_CALLS_FAMILY) == 0


@pytest.mark.tools("perf")
def test_counts_agree_with_perf_stat(start_daemon, start_workload, tmp_path):
    if subprocess.run(["perf", "--version"], capture_output=True).returncode != 0:
        pytest.skip("no perf for this kernel")
    report = tmp_path / "perf.csv"
    workload = start_workload((*machine.WITH_TRACEFS, "perf", "stat", "-x", ",", "-e", CALLS, "-o", report, "--"))
    daemon = start_daemon(task_group("app", "Process", workload.pid) + f"[Group host]\nEvents={CALLS}")
    workload.do("start-worker", 0)
    expected = workload.do("call", 54321) + workload.do("call-in-workers", 12345)
    workload.exit()
    [by_perf] = [int(line.split(",")[0]) for line in report.read_text().splitlines() if CALLS in line]
    assert daemon.count("app", CALLS) == daemon.count("host", CALLS) == by_perf == expected


@pytest.mark.parametrize("key", ["Process", "Thread"])
def test_target_that_exits_keeps_its_final_counts(start_daemon, workload, key):
    daemon = start_daemon(task_group("app", key, workload.pid))
    with daemon.frozen():
        workload.do("call", 4321)
        workload.exit()
    daemon.wait_for_state("app", "exited")
    assert daemon.count("app", CALLS) == 4321
    assert rows(daemon.json("snapshot"), "app") == []
    metrics = daemon.metrics()
    assert metrics.sum(PROCESS_CALLS_FAMILY, group="app") == 4321
    assert sum(total(interval, "app", CALLS) or 0 for interval in daemon.intervals()) == 4321
    wait_for(lambda: daemon.metrics().sum("perfstatd_group_state", group="app", state="exited") == 1, "the state")


def test_thread_exits_while_its_process_lives(start_daemon, workload):
    daemon = start_daemon(task_group("worker", "Thread", workload.do("start-worker", 0)))
    workload.do("call-in-workers", 77)
    workload.do("end-worker", 0)
    daemon.wait_for_state("worker", "exited")
    assert daemon.count("worker", CALLS) == 77


@pytest.mark.parametrize("key", ["Process", "Thread"])
def test_reused_pid_is_never_counted(start_daemon, start_workload, cleanup, key):
    if not PidNamespace.LAST_PID.exists():
        pytest.skip("this kernel cannot choose the next pid")
    namespace = cleanup.enter_context(PidNamespace())
    with namespace.for_children(next_pid=500):
        first = start_workload()
    with namespace.for_children(next_pid=600):
        daemon = start_daemon(task_group("app", key, first.pid), prefix=namespace.WITH_OWN_PROC)
    first.do("call", 100)
    # The daemon gets no moment in which the pid is free.
    with daemon.frozen():
        first.exit()
        with namespace.for_children(next_pid=500):
            second = start_workload()
    assert second.pid == first.pid == 500
    second.do("call", 7)
    daemon.wait_for_state("app", "exited")
    second.do("call", 7)
    assert daemon.count("app", CALLS) == 100


def test_missing_target_fails_alone(start_daemon, start_workload):
    gone, alive = start_workload(), start_workload()
    gone.exit()
    daemon = start_daemon(task_group("gone", "Process", gone.pid) + task_group("alive", "Process", alive.pid))
    alive.do("call", 9)
    assert daemon.group("gone")["state"] == "failed"
    assert_explained(daemon.group("gone"), "no-target")
    assert daemon.count("gone", CALLS) is None
    assert daemon.count("alive", CALLS) == 9
    assert daemon.metrics().sum(PROCESS_CALLS_FAMILY, group="gone") is None


def test_task_is_counted_again_after_it_executes_a_set_id_program(start_daemon, programs, cleanup, write_config):
    program = write_config(b"").with_name("set-id")
    shutil.copy(programs / "workload", program)
    os.chown(program, machine.NOBODY, machine.NOBODY)
    program.chmod(0o6755)
    workload = Workload(["sh", "-c", f'echo $$; read -r _; exec "{program}"'])
    cleanup.callback(workload.exit)
    daemon = start_daemon(task_group("app", "Process", workload.pid))
    workload.do("go")

    wait_for(lambda: workload.do("call", 100000) and daemon.count("app", CALLS) > 0, "counting to go on")
    before = daemon.count("app", CALLS)
    workload.do("call", 111)
    assert daemon.count("app", CALLS) == before + 111
